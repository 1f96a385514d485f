/* Operations between a vector and its single lanes. */
#pragma once

#include "simd/vec.h"

LITE_INLINE uint32_t load_word(const uint8_t *p, size_t bytes) {
    uint32_t word;
    if (bytes == 1) return *p;
    memcpy(&word, p, sizeof word);
    return word;
}

/* Lane i gets the 1 or 4 bytes at base + offsets[i]. */
LITE_INLINE vu32 vu32_gather(const uint8_t *base, const uint32_t *offsets, size_t bytes) {
#if defined(LITE_ISA_AVX2)
    /* Broadcasts and blends need no shuffle port, and beat vpgatherdd on most CPUs. */
    __m256i v[VF32_COUNT];
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++)
        v[i] = _mm256_set1_epi32((int)load_word(base + offsets[i], bytes));
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i += 2) v[i] = _mm256_blend_epi32(v[i], v[i + 1], 0xaa);
    return (vu32)_mm256_blend_epi32(_mm256_blend_epi32(v[0], v[2], 0xcc),
                                    _mm256_blend_epi32(v[4], v[6], 0xcc), 0xf0);
#else
    return (vu32){load_word(base + offsets[0], bytes), load_word(base + offsets[1], bytes),
                  load_word(base + offsets[2], bytes), load_word(base + offsets[3], bytes)};
#endif
}

/* Bit i is set if lane i of a comparison's result is. */
LITE_INLINE unsigned vf32_mask_bits(vf32 mask) {
#if defined(LITE_ISA_AVX2)
    return (unsigned)_mm256_movemask_ps(mask);
#else
    const vu32 bits = (vu32)mask & (vu32){1, 2, 4, 8};
#if defined(LITE_ISA_NEON) && defined(__aarch64__)
    return vaddvq_u32((uint32x4_t)bits);
#else
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
#endif
}
