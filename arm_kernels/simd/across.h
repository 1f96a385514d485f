/* Work across the lanes of a vector. */
#pragma once

#include "simd/vec.h"

/* Lane i becomes lane i ^ distance, which is a constant power of two. */
LITE_INLINE vf32 vf32_swap_lanes(vf32 v, int distance) {
#if defined(LITE_ISA_AVX2)
    if (distance == 4) return _mm256_permute2f128_ps(v, v, 1);
    return distance == 2 ? _mm256_permute_ps(v, 0x4e) : _mm256_permute_ps(v, 0xb1);
#else
    return distance == 2 ? (vf32){v[2], v[3], v[0], v[1]} : (vf32){v[1], v[0], v[3], v[2]};
#endif
}

/* Puts the fold of all lanes in each. */
LITE_INLINE vf32 vf32_fold_lanes(vf32 v, vf32 (*combine)(vf32, vf32)) {
    if (VF32_COUNT > 4) v = combine(v, vf32_swap_lanes(v, 4));
    v = combine(v, vf32_swap_lanes(v, 2));
    return combine(v, vf32_swap_lanes(v, 1));
}

/* Zeroes all but the last `count` lanes, of which there may be none or all. */
LITE_INLINE vf32 vf32_keep_last(vf32 v, size_t count) {
    static const int32_t masks[16] = {[8] = -1, -1, -1, -1, -1, -1, -1, -1};
    vi32 mask;
    memcpy(&mask, masks + 8 - VF32_COUNT + count, sizeof mask);
    return (vf32)((vi32)v & mask);
}

/* `stride` is in floats. */
LITE_INLINE vf32 vf32_load_strided(const float *p, ptrdiff_t stride) {
#if defined(LITE_ISA_AVX2)
    return (vf32){p[0],          p[stride],     p[2 * stride], p[3 * stride],
                  p[4 * stride], p[5 * stride], p[6 * stride], p[7 * stride]};
#else
    return (vf32){p[0], p[stride], p[2 * stride], p[3 * stride]};
#endif
}

LITE_INLINE void vf32_store_strided(float *p, ptrdiff_t stride, vf32 v) {
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) p[i * stride] = v[i];
}
