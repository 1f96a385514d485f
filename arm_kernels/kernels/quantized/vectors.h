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
} rounding;

LITE_INLINE rounding rounding_to(lite_levels levels) {
    return (rounding){vlimits_of(levels.zero, levels.low, levels.high), (vlevels){0} + levels.flip};
}

LITE_INLINE void store_rounded(uint8_t *p, vf32 first, vf32 second, size_t count,
                               const rounding *how) {
    vlevels_store(p, vlevels_rounded(first, second, &how->limits) ^ how->flip, count);
}
