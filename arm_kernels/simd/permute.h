/* Moves elements between the lanes of one vector. */
#pragma once

#include "simd/vec.h"

/* Lane i becomes lane lanes[i], which is below VF32_COUNT. */
LITE_INLINE vf32 vf32_permute(vf32 v, vu32 lanes) {
#if defined(LITE_ISA_AVX2)
    return _mm256_permutevar8x32_ps(v, (__m256i)lanes);
#elif defined(LITE_ISA_NEON) && defined(__aarch64__)
    return (vf32)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)(lanes * 0x04040404 + 0x03020100));
#else
    vf32 moved = v;
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) moved[i] = v[lanes[i] % VF32_COUNT];
    return moved;
#endif
}

/* Each lane gets one of VF32_COUNT bytes. */
LITE_INLINE vu32 vu32_from_bytes(const uint8_t *bytes) {
#if defined(LITE_ISA_AVX2)
    return (vu32)_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes));
#elif defined(LITE_ISA_NEON)
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return (vu32)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(word))));
#else
    return (vu32){bytes[0], bytes[1], bytes[2], bytes[3]};
#endif
}

/* Stores the low byte of each lane. */
LITE_INLINE void vu32_store_bytes(uint8_t *bytes, vu32 v) {
#if defined(LITE_ISA_AVX2)
    const vec low = vec_shuffle((vec)v, (lane_pattern){0, 4, 8, 12});
    _mm_storeu_si64(bytes,
                    _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(low, (vec)(vi32){0, 4})));
#elif defined(LITE_ISA_NEON)
    const uint16x4_t halves = vmovn_u32((uint32x4_t)v);
    const uint8x8_t low = vmovn_u16(vcombine_u16(halves, halves));
    memcpy(bytes, &low, VF32_COUNT);
#else
    for (int i = 0; i < VF32_COUNT; i++) bytes[i] = (uint8_t)v[i];
#endif
}
