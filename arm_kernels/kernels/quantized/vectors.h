/* Moves vectors of quantised values in and out of memory, for the kernels of this family. */
#pragma once

#include "kernels/quantized/levels.h"
#include "simd/integer.h"

/* The distances of `count` values from their zero point. */
LITE_INLINE vwords load_centred(const uint8_t *p, size_t count, lite_levels levels) {
    return vwords_of(vlevels_load(p, count) ^ levels.flip) - (int16_t)levels.zero;
}

typedef struct {
    vlimits limits;
    vlevels flip;
    bool spans_int8; /* constant in the loops */
} rounding;

LITE_INLINE rounding rounding_to(lite_levels levels) {
    return (rounding){vlimits_of(levels.zero, levels.low, levels.high), (vlevels){0} + levels.flip};
}

/* For results that may be any int8. Only some sets have a quicker way for those. */
LITE_INLINE rounding rounding_to_any_int8(lite_levels levels) {
#if defined(HAS_INT8_ROUNDING)
    return (rounding){vlimits_of((int8_t)(levels.zero ^ 0x80), 0, 0), .spans_int8 = true};
#else
    return rounding_to(levels);
#endif
}

LITE_INLINE void store_rounded(uint8_t *p, vf32 first, vf32 second, size_t count,
                               const rounding *how) {
#if defined(HAS_INT8_ROUNDING)
    if (how->spans_int8) {
        vlevels_store(p, vlevels_rounded_to_int8(first, second, &how->limits), count);
        return;
    }
#endif
    vlevels_store(p, vlevels_rounded(first, second, &how->limits) ^ how->flip, count);
}

/* Those past `count` are 0. */
LITE_INLINE void load_floats(vf32 values[2], const void *p, size_t count) {
    if (count < LEVEL_COUNT) {
        vf32 few[2] = {vf32_splat(0), vf32_splat(0)};
        memcpy(few, p, count * sizeof(float));
        memcpy(values, few, sizeof few);
    } else {
        values[0] = vf32_load(p);
        values[1] = vf32_load((const float *)p + VF32_COUNT);
    }
}

/* So that it gives the lowest level. */
LITE_INLINE vf32 without_nan(vf32 x) {
    return vf32_select(vf32_equal(x, x), x, vf32_splat(-__builtin_inff()));
}

LITE_INLINE void round_products(uint8_t *dst, const float *src, size_t count, vf32 factor,
                                const rounding *how) {
    vf32 values[2];
    load_floats(values, src, count);
    store_rounded(dst, without_nan(vf32_mul(values[0], factor)),
                  without_nan(vf32_mul(values[1], factor)), count, how);
}

/* The levels of src[i] * factor. */
LITE_INLINE void round_row(uint8_t *dst, const float *src, size_t count, float factor,
                           lite_levels levels) {
    const rounding how = rounding_to(levels);
    size_t at = 0;
    for (; at + LEVEL_COUNT <= count; at += LEVEL_COUNT)
        round_products(dst + at, src + at, LEVEL_COUNT, vf32_splat(factor), &how);
    if (at < count)
        round_products(dst + at, src + at, count % LEVEL_COUNT, vf32_splat(factor), &how);
}
