/* Moves vectors of quantised values in and out of memory, for the kernels of this family. */
#pragma once

#include "kernels/quantized/levels.h"
#include "simd/integer.h"
#include "simd/partial.h"

/* The distances of `count` values from their zero point. */
LITE_INLINE vwords load_centred(const uint8_t *p, size_t count, lite_levels levels) {
    return vwords_of(vlevels_load(p, count) ^ levels.flip) - (int16_t)levels.zero;
}

/* The same as floats, for BYTE_COUNT values, in the set's own order. Below the top bits of 2^23, a
 * level is that much more. */
LITE_INLINE void load_distances(vf32 values[4], const uint8_t *p, size_t count,
                                lite_levels levels) {
    vwords words[2], floats[4];
    vbytes_pair(vbytes_load(p, count) ^ levels.flip, (vbytes){0}, words);
    vwords_pair(words[0], (vwords){0} + 0x4b00, floats);
    vwords_pair(words[1], (vwords){0} + 0x4b00, floats + 2);
    LITE_UNROLL
    for (int i = 0; i < 4; i++)
        values[i] = vf32_sub((vf32)floats[i], vf32_splat(0x1p23f + levels.zero));
}

typedef struct {
    vlimits limits;
    vbytes flip;
    bool is_plain; /* as integer.h says; constant in the loops */
} rounding;

LITE_INLINE rounding rounding_to(lite_levels levels) {
    return (rounding){vlimits_of(levels.zero, levels.low, levels.high), (vbytes){0} + levels.flip};
}

LITE_INLINE rounding plain_rounding_to(lite_levels levels) {
#if defined(ROUNDS_TO_INT8)
    return (rounding){vlimits_of((int8_t)(levels.zero ^ 0x80), 0, 0), .is_plain = true};
#else
    rounding how = rounding_to(levels);
    how.is_plain = true;
    return how;
#endif
}

/* The bytes to store, of values in the set's own order. */
LITE_INLINE vbytes rounded(const vf32 values[4], const rounding *how) {
    return vbytes_rounded(values, &how->limits, how->is_plain) ^ how->flip;
}

/* Those past `count` are 0. */
LITE_INLINE void load_floats(vf32 values[4], const float *p, size_t count) {
    LITE_UNROLL
    for (size_t i = 0, at = 0; i < 4; i++, at += VF32_COUNT)
        values[i] = at < count ? vf32_load_first(p + at, count - at, 0) : vf32_splat(0);
}

/* So that it gives the lowest level. */
LITE_INLINE vf32 without_nan(vf32 x) {
    return vf32_select(vf32_equal(x, x), x, vf32_splat(-__builtin_inff()));
}

LITE_INLINE void round_floats(uint8_t *dst, const float *src, size_t count, vf32 scale,
                              bool divides, const rounding *how) {
    vf32 values[4];
    load_floats(values, src, count);
    LITE_UNROLL
    for (int i = 0; i < 4; i++)
        values[i] = without_nan(divides ? vf32_div(values[i], scale) : vf32_mul(values[i], scale));
    vbytes_store(dst, vbytes_in_order(rounded(values, how)), count);
}

/* The levels of src[i] / scale, or else of src[i] * scale. */
LITE_INLINE void round_row(uint8_t *dst, const float *src, size_t count, float scale, bool divides,
                           lite_levels levels) {
    enum { NEXT_FLOATS = 2048 }; /* in bytes */
    const rounding how = rounding_to(levels);
    size_t at = 0;
    for (; at + BYTE_COUNT <= count; at += BYTE_COUNT) {
        LITE_UNROLL /* few quotients are under way at once, and so few loads */
        for (size_t i = 0; divides && i < sizeof(vf32[4]); i += LITE_CACHE_LINE)
            prefetch(src + at, (ptrdiff_t)(NEXT_FLOATS + i));
        round_floats(dst + at, src + at, BYTE_COUNT, vf32_splat(scale), divides, &how);
    }
    if (at < count)
        round_floats(dst + at, src + at, count % BYTE_COUNT, vf32_splat(scale), divides, &how);
}
