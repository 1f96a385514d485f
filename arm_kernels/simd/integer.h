/* Vectors for quantised arithmetic. Every set gives the same bits.
 *
 * A level is a quantised value as an unsigned byte: an int8 becomes one when its top bit is
 * flipped. `vlevels` and `vwords` hold LEVEL_COUNT elements, as two `vsum` or two `vf32` do, and
 * `vbytes` holds twice as many. integer_portable.h describes each operation.
 *
 * Widening and narrowing within 16-byte lanes is quickest, but leaves the elements of the wide
 * vectors in an order of the set's own.
 *
 * A set with HAS_LOOK_UP has look_up_vectors(), which replaces bytes by their entries in a table of
 * 256, as far as vectors help, and returns how many it did.
 *
 * With HAS_WORD_PAIRS, vsum_add_pairs() adds to each sum the two products of a pair of words.
 *
 * *Plain* rounding is shorter, and is for the whole range of a byte. With ROUNDS_TO_INT8 it takes
 * that type's zero point and gives its bytes. Otherwise the values must fit an int32. */
#pragma once

#include "simd/vec.h"

enum { LEVEL_COUNT = 2 * VF32_COUNT, BYTE_COUNT = 4 * VF32_COUNT };

typedef uint8_t vlevels __attribute__((vector_size(LEVEL_COUNT)));
typedef uint8_t vbytes __attribute__((vector_size(BYTE_COUNT)));
typedef int16_t vwords __attribute__((vector_size(sizeof(vf32))));
/* Sums are signed, but held unsigned because they may wrap. */
typedef uint32_t vsum __attribute__((vector_size(sizeof(vf32))));

/* Added to a float below 2^22, this leaves the nearest integer in the low bits, ties to even. */
#define LITE_ROUNDING_MAGIC 12582912.0f

#if defined(LITE_ISA_AVX2)
#include "simd/integer_avx2.h"
#elif defined(__AVX512BW__) && defined(LITE_ISA_AVX512)
#include "simd/integer_avx512.h"
#elif defined(LITE_ISA_NEON)
#include "simd/integer_neon.h"
#else
#include "simd/integer_portable.h"
#endif

#if defined(LITE_ISA_AVX2) || defined(LITE_ISA_NEON) || defined(HAS_BYTE_MASKS)
LITE_INLINE void vbytes_pair(vbytes a, vbytes b, vwords pairs[2]) {
    pairs[0] = (vwords)vec_zip_low((vec)a, (vec)b, 1);
    pairs[1] = (vwords)vec_zip_high((vec)a, (vec)b, 1);
}

LITE_INLINE void vwords_pair(vwords a, vwords b, vwords pairs[2]) {
    pairs[0] = (vwords)vec_zip_low((vec)a, (vec)b, 2);
    pairs[1] = (vwords)vec_zip_high((vec)a, (vec)b, 2);
}
#endif

/* For LEVEL_COUNT values in the order of the elements. */
LITE_INLINE vlevels vlevels_rounded(vf32 first, vf32 second, const vlimits *limits) {
    const vbytes twice = vbytes_rounded((vf32[]){first, second, first, second}, limits, false);
    vlevels halves[2];
    vbytes_halves(vbytes_in_order(twice), halves);
    return halves[0];
}

/* Each word of `quads` has one element of a, b, c and d, from its lowest byte up. */
LITE_INLINE void vbytes_stack(vbytes a, vbytes b, vbytes c, vbytes d, vsum quads[4]) {
    vwords low[2], high[2], words[4];
    vbytes_pair(a, b, low);
    vbytes_pair(c, d, high);
    vwords_pair(low[0], high[0], words);
    vwords_pair(low[1], high[1], words + 2);
    LITE_UNROLL
    for (int i = 0; i < 4; i++) quads[i] = (vsum)words[i];
}

#if defined(HAS_WORD_PAIRS)
LITE_INLINE void vsum_add_products(vsum sums[2], vwords x, vwords w) {
    vwords values[2], weights[2];
    vwords_pair(x, (vwords){0}, values);
    vwords_pair(w, (vwords){0}, weights);
    sums[0] = vsum_add_pairs(sums[0], values[0], weights[0]);
    sums[1] = vsum_add_pairs(sums[1], values[1], weights[1]);
}
#endif

LITE_INLINE vwords vwords_load(const void *p) {
    vwords v;
    memcpy(&v, p, sizeof v);
    return v;
}

LITE_INLINE vsum vsum_load(const void *p) {
    vsum v;
    memcpy(&v, p, sizeof v);
    return v;
}

LITE_INLINE void vwords_store(void *p, vwords v) { memcpy(p, &v, sizeof v); }
LITE_INLINE void vsum_store(void *p, vsum v) { memcpy(p, &v, sizeof v); }

/* Keeps a running sum in its register. Left alone, gcc holds it once for each type it is cast to.
 */
LITE_INLINE void vsum_pin(vsum *sum) {
#if defined(LITE_ISA_NEON)
    __asm__("" : "+w"(*sum));
#elif defined(LITE_ISA_AVX2) || defined(__AVX512F__)
    __asm__ volatile("" : "+v"(*sum));
#else
    (void)sum;
#endif
}

#if defined(LITE_ISA_AVX512VNNI) || defined(LITE_ISA_AVXVNNI)
/* vpdpbusd: adds to each sum four products of an unsigned byte of x and a signed one of w. */
LITE_INLINE vsum vsum_add_quads(vsum sum, vsum x, vsum w) {
#if defined(LITE_EMULATE_AVX512)
    for (int shift = 0; shift < 32; shift += 8)
        sum += (vsum)((vi32)(w << (24 - shift)) >> 24) * (x >> shift & 0xff);
#elif defined(LITE_ISA_AVX512)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "vm"(w)); /* or gcc moves the sums about */
#else
    sum = (vsum)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)x, (__m256i)w);
    vsum_pin(&sum);
#endif
    return sum;
}
#endif

#if !defined(HAS_BYTE_MASKS)
enum { HAS_MASKED_STORES = false };

/* Moves `count` bytes of a vector's `size`, or all. */
LITE_INLINE void copy_first(void *to, const void *from, size_t count, size_t size) {
    if (count >= size)
        memcpy(to, from, size);
    else if (size > 32)
        memcpy(to, from, count);
    else
        copy_few(to, from, count, size, 1);
}

LITE_INLINE vlevels vlevels_load(const uint8_t *p, size_t count) {
    vlevels v = {0};
    copy_first(&v, p, count, sizeof v);
    return v;
}

LITE_INLINE void vlevels_store(uint8_t *p, vlevels v, size_t count) {
    copy_first(p, &v, count, sizeof v);
}

/* Each of 1, 2 or 4 equal parts takes the first `count` bytes from a place of its own, or all. */
LITE_INLINE vbytes vbytes_load_parts(const uint8_t *const *places, int parts, size_t count) {
    const size_t size = BYTE_COUNT / (size_t)parts;
    vbytes v = {0};
    LITE_UNROLL
    for (int i = 0; i < parts; i++) copy_first((uint8_t *)&v + i * size, places[i], count, size);
    return v;
}

LITE_INLINE void vbytes_store_part(uint8_t *p, vbytes v, int part, int parts, size_t count) {
    vlevels halves[2];
    vbytes_halves(v, halves);
    if (parts == 1)
        copy_first(p, &v, count, sizeof v);
    else if (parts == 2)
        vlevels_store(p, halves[part], count);
    else
        copy_first(p, (uint8_t *)&halves[part / 2] + part % 2 * VF32_COUNT, count, VF32_COUNT);
}
#endif

LITE_INLINE vbytes vbytes_load(const uint8_t *p, size_t count) {
    typedef uint64_t eights __attribute__((vector_size(BYTE_COUNT)));
    if (HAS_MASKED_STORES || count != LEVEL_COUNT) return vbytes_load_parts(&p, 1, count);
    eights half = {0}; /* by way of memory, the whole vector would wait for the smaller store */
    LITE_UNROLL
    for (size_t i = 0; i < LEVEL_COUNT / sizeof(uint64_t); i++) {
        uint64_t eight;
        memcpy(&eight, p + i * sizeof eight, sizeof eight);
        half[i] = eight;
    }
    return (vbytes)half;
}

LITE_INLINE void vbytes_store(uint8_t *p, vbytes v, size_t count) {
    vbytes_store_part(p, v, 0, 1, count);
}
