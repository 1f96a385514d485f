/* Operations between a vector and its single lanes. */
#pragma once

#include "simd/vec.h"

LITE_INLINE uint32_t load_word(const uint8_t *p, size_t bytes) {
    uint32_t word;
    if (bytes == 1) return *p;
    memcpy(&word, p, sizeof word);
    return word;
}

LITE_INLINE vu32 vu32_from_words(const uint32_t words[VF32_COUNT]) {
#if defined(LITE_ISA_AVX2)
    /* Broadcasts and blends need no shuffle port, and beat vpgatherdd on most CPUs. */
    __m256i v[VF32_COUNT];
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) v[i] = _mm256_set1_epi32((int)words[i]);
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i += 2) v[i] = _mm256_blend_epi32(v[i], v[i + 1], 0xaa);
    return (vu32)_mm256_blend_epi32(_mm256_blend_epi32(v[0], v[2], 0xcc),
                                    _mm256_blend_epi32(v[4], v[6], 0xcc), 0xf0);
#elif defined(LITE_ISA_AVX512)
    vu32 v = {0};
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) v[i] = words[i];
    return v;
#else
    return (vu32){words[0], words[1], words[2], words[3]};
#endif
}

#if defined(VF32_HAS_MASKS)
/* Reads no more than `count` bytes, which is not 0. */
LITE_INLINE vec vec_load_first(const uint8_t *p, size_t count) {
    return _mm512_maskz_loadu_epi8(UINT64_MAX >> (sizeof(vec) - lite_min(count, sizeof(vec))), p);
}

/* The words at `offsets` among `count` bytes, which fit two vectors. */
LITE_INLINE vu32 vu32_pick(const uint8_t *p, size_t count, vu32 offsets) {
    const vec low = vec_load_first(p, count),
              high =
                  count > sizeof(vec) ? vec_load_first(p + sizeof(vec), count - sizeof(vec)) : low;
    const vu32 index = offsets / 4, shift = offsets % 4 * 8;
    return (vu32)_mm512_permutex2var_epi32(low, (vec)index, high) >> shift |
           (vu32)_mm512_sllv_epi32(_mm512_permutex2var_epi32(low, (vec)(index + 1), high),
                                   (vec)(32 - shift));
}
#endif

/* Lane i gets the 1 or 4 bytes at base + offsets[i]. The offsets rise or fall, within one buffer.
 */
LITE_INLINE vu32 vu32_gather(const uint8_t *base, const uint32_t *offsets, size_t bytes) {
#if defined(VF32_HAS_MASKS)
    const size_t first = lite_min(offsets[0], offsets[VF32_COUNT - 1]),
                 span = lite_max(offsets[0], offsets[VF32_COUNT - 1]) - first + bytes;
    if (bytes == 4 && span <= 2 * sizeof(vec))
        return vu32_pick(base + first, span,
                         (vu32)vec_load((const uint8_t *)offsets) - (uint32_t)first);
#endif
    uint32_t words[VF32_COUNT];
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) words[i] = load_word(base + offsets[i], bytes);
    return vu32_from_words(words);
}

/* `stride` is in floats. */
LITE_INLINE vf32 vf32_load_strided(const float *p, ptrdiff_t stride) {
    uint32_t words[VF32_COUNT];
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) memcpy(&words[i], p + i * stride, sizeof *words);
    return (vf32)vu32_from_words(words);
}

LITE_INLINE void vf32_store_strided(float *p, ptrdiff_t stride, vf32 v) {
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) p[i * stride] = v[i];
}

/* Lane i becomes lane i ^ distance, which is a constant power of two. */
LITE_INLINE vf32 vf32_swap_lanes(vf32 v, int distance) {
#if defined(LITE_ISA_AVX2)
    if (distance == 4) return _mm256_permute2f128_ps(v, v, 1);
    return distance == 2 ? _mm256_permute_ps(v, 0x4e) : _mm256_permute_ps(v, 0xb1);
#elif defined(VF32_HAS_MASKS)
    const vi32 lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return _mm512_permutexvar_ps((__m512i)(lanes ^ distance), v);
#elif defined(LITE_ISA_AVX512)
    vf32 swapped;
    for (int i = 0; i < VF32_COUNT; i++) swapped[i] = v[i ^ distance];
    return swapped;
#else
    return distance == 2 ? (vf32){v[2], v[3], v[0], v[1]} : (vf32){v[1], v[0], v[3], v[2]};
#endif
}

/* Puts the fold of all lanes in each. */
LITE_INLINE vf32 vf32_fold_lanes(vf32 v, vf32 (*combine)(vf32, vf32)) {
    if (VF32_COUNT > 8) v = combine(v, vf32_swap_lanes(v, 8));
    if (VF32_COUNT > 4) v = combine(v, vf32_swap_lanes(v, 4));
    v = combine(v, vf32_swap_lanes(v, 2));
    return combine(v, vf32_swap_lanes(v, 1));
}

/* Zeroes all but the last `count` lanes, of which there may be none or all. */
LITE_INLINE vf32 vf32_keep_last(vf32 v, size_t count) {
    static const int32_t masks[32] = {[16] = -1, -1, -1, -1, -1, -1, -1, -1,
                                      -1,        -1, -1, -1, -1, -1, -1, -1};
    vi32 mask;
    memcpy(&mask, masks + 16 - VF32_COUNT + count, sizeof mask);
    return (vf32)((vi32)v & mask);
}

#if !defined(LITE_ISA_AVX512)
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
#endif
