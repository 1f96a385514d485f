/* The first `count` floats of a vector, for the ends of rows. */
#pragma once

#include "simd/vec.h"

/* Copies fewer than VF32_COUNT floats in pieces of constant size, which need no call. */
LITE_INLINE void copy_few(float *dst, const float *src, size_t count) {
    LITE_UNROLL
    for (int bit = 3; bit >= 0; bit--) {
        const size_t piece = (size_t)1 << bit;
        if (piece >= VF32_COUNT || !(count & piece)) continue;
        memcpy(dst, src, piece * sizeof(float));
        dst += piece, src += piece;
    }
}

/* The other lanes are `fill`. */
LITE_INLINE vf32 vf32_load_first(const float *p, size_t count, float fill) {
    if (count >= VF32_COUNT) return vf32_load(p);
    float lanes[VF32_COUNT];
    vf32_store(lanes, vf32_splat(fill));
    copy_few(lanes, p, count);
    return vf32_load(lanes);
}

LITE_INLINE void vf32_store_first(float *p, vf32 v, size_t count) {
    if (count >= VF32_COUNT) {
        vf32_store(p, v);
        return;
    }
    float lanes[VF32_COUNT];
    vf32_store(lanes, v);
    copy_few(p, lanes, count);
}
