/* Vectors for quantised arithmetic. Every set gives the same bits.
 *
 * A level is a quantised value as an unsigned byte: an int8 becomes one when its top bit is
 * flipped. `vlevels` and `vwords` hold LEVEL_COUNT elements, as two `vsum` or two `vf32` do.
 * integer_portable.h describes each operation.
 *
 * A set with HAS_LOOK_UP has look_up_vectors(), which replaces bytes by their entries in a table of
 * 256, as far as vectors help, and returns how many it did.
 *
 * With HAS_WORD_PAIRS, vwords_pair() puts the elements of two vectors side by side, in the order of
 * vsum_add_products(), and vsum_add_pairs() adds to each sum the two products of such a pair.
 *
 * With HAS_INT8_ROUNDING, vlevels_rounded_to_int8() is a shorter vlevels_rounded() for the whole
 * range of int8. It takes that type's zero point and gives its bytes. */
#pragma once

#include "simd/vec.h"

enum { LEVEL_COUNT = 2 * VF32_COUNT };

typedef uint8_t vlevels __attribute__((vector_size(LEVEL_COUNT)));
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

/* These two move the first `count` levels, or all. */
LITE_INLINE vlevels vlevels_load(const uint8_t *p, size_t count) {
    vlevels v;
    if (count >= LEVEL_COUNT) {
        memcpy(&v, p, sizeof v);
    } else {
        uint8_t lanes[LEVEL_COUNT] = {0};
        copy_few(lanes, p, count, LEVEL_COUNT, 1);
        memcpy(&v, lanes, sizeof v);
    }
    return v;
}

#if defined(LITE_ISA_AVX512VNNI) && !defined(LITE_EMULATE_AVX512)
enum { HAS_MASKED_STORES = true };

LITE_INLINE void vlevels_store(uint8_t *p, vlevels v, size_t count) {
    const uint32_t mask = count >= LEVEL_COUNT ? UINT32_MAX : (1u << count) - 1;
#if defined(LITE_ISA_AVX512)
    _mm256_mask_storeu_epi8(p, mask, (__m256i)v);
#else
    _mm_mask_storeu_epi8(p, (uint16_t)mask, (__m128i)v);
#endif
}
#else
enum { HAS_MASKED_STORES = false };

LITE_INLINE void vlevels_store(uint8_t *p, vlevels v, size_t count) {
    if (count >= LEVEL_COUNT) {
        memcpy(p, &v, sizeof v);
    } else {
        uint8_t lanes[LEVEL_COUNT];
        memcpy(lanes, &v, sizeof v);
        copy_few(p, lanes, count, LEVEL_COUNT, 1);
    }
}
#endif
