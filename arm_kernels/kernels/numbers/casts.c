/* Conversions between all types. Compiled once per instruction set.
 * Compilers vectorise these loops of constant length, widening and narrowing in as many stages as
 * the instruction set needs. */
#include "kernels/numbers/casts.h"

#include "kernels/numbers/numbers.h"
#include "simd/halves.h"

#include <math.h>

enum { BLOCK = LITE_CAST_BLOCK, STAGED_BLOCKS = 8 };

/* ---- One block ---- */

/* Looks only at the bits, so that subnormals are true in any mode. */
LITE_INLINE void to_truths(lite_dtype from, uint8_t *restrict dst, const void *restrict src) {
    const size_t width = lite_width_of(from);
    const uint64_t counted = lite_is_real(from) ? lite_sign_bit(width) - 1 : UINT64_MAX;
    for (size_t i = 0; i < BLOCK; i++) dst[i] = (lite_unsigned_at(src, i, width) & counted) != 0;
}

/* Whether all lie within the range of int32, to and from which every set converts vectors. */
LITE_INLINE bool are_small(lite_dtype type, const void *src) {
    const size_t width = lite_width_of(type);
    const uint64_t sign = lite_sign_bit(width), headroom = sign - lite_bits_of(0x1p31, type);
    uint64_t wide = 0;
    uint32_t narrow = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        const uint64_t bits = lite_unsigned_at(src, i, width);
        if (type == LITE_FLOAT32) narrow |= (uint32_t)(bits & (sign - 1)) + (uint32_t)headroom;
        if (type == LITE_FLOAT64) wide |= (bits & (sign - 1)) + headroom;
        if (type == LITE_INT64) wide |= bits + 0x80000000u;
        if (type == LITE_UINT64) wide |= bits;
    }
    if (lite_is_real(type)) return !((wide | narrow) & sign);
    return !(wide >> (type == LITE_INT64 ? 32 : 31));
}

LITE_INLINE uint64_t truncated(double x) {
    if (fabs(x) < 0x1p63) return (uint64_t)(int64_t)x;
    if (x > 0) return x < 0x1p64 ? (uint64_t)x : INT64_MAX;
    return x < 0 ? (uint64_t)INT64_MIN : 0;
}

LITE_INLINE void reals_to_integers(size_t width, lite_dtype from, void *restrict dst,
                                   const void *restrict src) {
    if (are_small(from, src))
        for (size_t i = 0; i < BLOCK; i++)
            lite_set_bits(dst, i, width, (uint64_t)(int32_t)lite_real_at(src, i, from));
    else
        for (size_t i = 0; i < BLOCK; i++)
            lite_set_bits(dst, i, width, truncated(lite_real_at(src, i, from)));
}

/* By way of a double, a long integer would be rounded twice. */
LITE_INLINE double rounded(lite_dtype to, lite_dtype from, int64_t x) {
    if (to == LITE_FLOAT32) return from == LITE_UINT64 ? (float)(uint64_t)x : (float)x;
    return from == LITE_UINT64 ? (double)(uint64_t)x : (double)x;
}

LITE_INLINE void integers_to_reals(lite_dtype to, lite_dtype from, void *restrict dst,
                                   const void *restrict src) {
    /* Naming the narrow type keeps the compiler from converting by way of doubles. */
    if (from == LITE_UINT32)
        for (size_t i = 0; i < BLOCK; i++) {
            const uint32_t x = ((const uint32_t *)src)[i];
            lite_set_real(dst, i, to, to == LITE_FLOAT32 ? (float)x : (double)x);
        }
    else if (lite_width_of(from) < sizeof(int64_t) || are_small(from, src))
        for (size_t i = 0; i < BLOCK; i++) {
            const int32_t x = (int32_t)lite_integer_at(src, i, from);
            lite_set_real(dst, i, to, to == LITE_FLOAT32 ? (float)x : (double)x);
        }
    else
        for (size_t i = 0; i < BLOCK; i++)
            lite_set_real(dst, i, to, rounded(to, from, lite_integer_at(src, i, from)));
}

LITE_INLINE void from_halves(lite_dtype from, float *restrict dst, const uint16_t *restrict src) {
    if (from == LITE_BFLOAT16) {
        for (size_t i = 0; i < BLOCK; i++)
            lite_set_bits(dst, i, sizeof *dst, (uint32_t)src[i] << 16);
        return;
    }
    LITE_UNROLL
    for (size_t i = 0; i < BLOCK; i += 2 * VF32_COUNT) widen_two_vectors(dst + i, src + i);
}

LITE_INLINE uint16_t to_bfloat16(uint32_t bits) {
    const bool is_nan = (int32_t)(bits & INT32_MAX) > 0x7f800000;
    return (uint16_t)((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

LITE_INLINE void to_halves(lite_dtype to, uint16_t *restrict dst, const float *restrict src) {
    if (to == LITE_BFLOAT16) {
        for (size_t i = 0; i < BLOCK; i++)
            dst[i] = to_bfloat16((uint32_t)lite_unsigned_at(src, i, sizeof *src));
        return;
    }
    LITE_UNROLL
    for (size_t i = 0; i < BLOCK; i += 2 * VF32_COUNT) narrow_two_vectors(dst + i, src + i);
}

/* Cuts doubles to a float's digits, of which the last is set if any was lost. Rounding those to
 * float16 is then the same as rounding the doubles. */
LITE_INLINE void doubles_to_float16(uint16_t *restrict dst, const void *restrict src) {
    const uint64_t lost = ((uint64_t)1 << 29) - 1;
    double cut[BLOCK];
    float floats[BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        const uint64_t bits = lite_unsigned_at(src, i, sizeof bits);
        lite_set_bits(cut, i, sizeof bits, (bits | ((bits & lost) + lost)) & ~lost);
    }
    for (size_t i = 0; i < BLOCK; i++) floats[i] = (float)cut[i];
    to_halves(LITE_FLOAT16, dst, floats);
}

LITE_INLINE void cast_block(lite_dtype to, lite_dtype from, void *restrict dst,
                            const void *restrict src) {
    if (to == LITE_BOOL)
        to_truths(from, dst, src);
    else if (lite_is_half(from))
        from_halves(from, dst, src);
    else if (lite_is_half(to) && from == LITE_FLOAT64)
        doubles_to_float16(dst, src);
    else if (lite_is_half(to))
        to_halves(to, dst, src);
    else if (lite_is_real(to) && lite_is_real(from))
        for (size_t i = 0; i < BLOCK; i++) lite_set_real(dst, i, to, lite_real_at(src, i, from));
    else if (lite_is_real(to))
        integers_to_reals(to, from, dst, src);
    else if (lite_is_real(from))
        reals_to_integers(lite_width_of(to), from, dst, src);
    else
        for (size_t i = 0; i < BLOCK; i++)
            lite_set_bits(dst, i, lite_width_of(to), (uint64_t)lite_integer_at(src, i, from));
}

/* ---- Choosing the loop ---- */

/* The type that a cast goes by, or `to` if it has a loop of its own. */
LITE_INLINE lite_dtype next_stop(lite_dtype to, lite_dtype from) {
    if (to == LITE_BOOL || (to == LITE_FLOAT16 && from == LITE_FLOAT64)) return to;
    if (from == LITE_BOOL) return lite_width_of(to) == 1 ? to : LITE_INT8;
    const bool has_half = lite_is_half(to) || lite_is_half(from);
    return has_half && from != LITE_FLOAT32 ? LITE_FLOAT32 : to;
}

LITE_INLINE void loop(lite_dtype to, lite_dtype from, uint8_t *dst, const uint8_t *src,
                      size_t blocks) {
    if (next_stop(to, from) != to) return;
    const size_t dst_bytes = BLOCK * lite_width_of(to), src_bytes = BLOCK * lite_width_of(from);
    const bool are_integers = !lite_is_real(to) && !lite_is_real(from);
    const bool has_bool = to == LITE_BOOL || from == LITE_BOOL;
    if (!has_bool && (to == from || (are_integers && dst_bytes == src_bytes)))
        memmove(dst, src, blocks * dst_bytes);
    else
        for (size_t i = 0; i < blocks; i++)
            cast_block(to, from, dst + i * dst_bytes, src + i * src_bytes);
}

/* Unsigned results have the bits of signed ones. */
LITE_INLINE void loop_from(lite_dtype to, lite_dtype from, void *dst, const void *src,
                           size_t blocks) {
    switch (to) {
    case LITE_BOOL: loop(LITE_BOOL, from, dst, src, blocks); break;
    case LITE_INT8:
    case LITE_UINT8: loop(LITE_INT8, from, dst, src, blocks); break;
    case LITE_INT16:
    case LITE_UINT16: loop(LITE_INT16, from, dst, src, blocks); break;
    case LITE_INT32:
    case LITE_UINT32: loop(LITE_INT32, from, dst, src, blocks); break;
    case LITE_FLOAT16: loop(LITE_FLOAT16, from, dst, src, blocks); break;
    case LITE_BFLOAT16: loop(LITE_BFLOAT16, from, dst, src, blocks); break;
    case LITE_FLOAT32: loop(LITE_FLOAT32, from, dst, src, blocks); break;
    case LITE_FLOAT64: loop(LITE_FLOAT64, from, dst, src, blocks); break;
    default: loop(LITE_INT64, from, dst, src, blocks);
    }
}

LITE_NOINLINE void cast_directly(lite_dtype to, lite_dtype from, void *dst, const void *src,
                                 size_t blocks) {
    switch (from) {
    case LITE_BOOL: loop_from(to, LITE_BOOL, dst, src, blocks); break;
    case LITE_INT8: loop_from(to, LITE_INT8, dst, src, blocks); break;
    case LITE_UINT8: loop_from(to, LITE_UINT8, dst, src, blocks); break;
    case LITE_INT16: loop_from(to, LITE_INT16, dst, src, blocks); break;
    case LITE_UINT16: loop_from(to, LITE_UINT16, dst, src, blocks); break;
    case LITE_INT32: loop_from(to, LITE_INT32, dst, src, blocks); break;
    case LITE_UINT32: loop_from(to, LITE_UINT32, dst, src, blocks); break;
    case LITE_INT64: loop_from(to, LITE_INT64, dst, src, blocks); break;
    case LITE_UINT64: loop_from(to, LITE_UINT64, dst, src, blocks); break;
    case LITE_FLOAT16: loop_from(to, LITE_FLOAT16, dst, src, blocks); break;
    case LITE_BFLOAT16: loop_from(to, LITE_BFLOAT16, dst, src, blocks); break;
    case LITE_FLOAT32: loop_from(to, LITE_FLOAT32, dst, src, blocks); break;
    default: loop_from(to, LITE_FLOAT64, dst, src, blocks);
    }
}

static void cast_blocks(lite_dtype to, lite_dtype from, uint8_t *dst, const uint8_t *src,
                        size_t blocks) {
    const lite_dtype stop = next_stop(to, from);
    if (stop == to) {
        cast_directly(to, from, dst, src, blocks);
        return;
    }
    _Alignas(LITE_CACHE_LINE) float staged[STAGED_BLOCKS * BLOCK];
    for (size_t first = 0; first < blocks; first += STAGED_BLOCKS) {
        const size_t count = lite_min(STAGED_BLOCKS, blocks - first);
        cast_directly(stop, from, staged, src + first * BLOCK * lite_width_of(from), count);
        cast_blocks(to, stop, dst + first * BLOCK * lite_width_of(to), (uint8_t *)staged, count);
    }
}

/* The first and the last block overlap their neighbours, so that the rest fill whole lines. Less
 * than a block goes by way of copies. */
static void cast(lite_dtype to, lite_dtype from, void *dst, const void *src, size_t count) {
    const size_t dst_width = lite_width_of(to), src_width = lite_width_of(from);
    if (count < BLOCK) {
        _Alignas(double) uint8_t given[BLOCK * sizeof(double)], results[sizeof given];
        memset(given, 0, BLOCK * src_width);
        memcpy(given, src, count * src_width);
        cast_blocks(to, from, results, given, 1);
        memcpy(dst, results, count * dst_width);
        return;
    }
    const size_t head = count > 4 * BLOCK ? (0 - (uintptr_t)dst) % LITE_CACHE_LINE / dst_width : 0;
    if (head) cast_blocks(to, from, dst, src, 1);
    cast_blocks(to, from, (uint8_t *)dst + head * dst_width,
                (const uint8_t *)src + head * src_width, (count - head) / BLOCK);
    if ((count - head) % BLOCK)
        cast_blocks(to, from, (uint8_t *)dst + (count - BLOCK) * dst_width,
                    (const uint8_t *)src + (count - BLOCK) * src_width, 1);
}

static const lite_cast_functions functions = {cast};

const lite_kernel LITE_FOR_ISA(lite_cast_kernels)[] = {
    LITE_KERNEL("cast", "cast", "any", "any", &functions),
    {{0}, NULL},
};
