/* AVX-512, with only as much of `vec` as transposition needs.
 * vec.h describes the types and avx2.h each operation. */
#pragma once

#include <immintrin.h>

#define VEC_CAN_STREAM 1
enum { VEC_LANES = 4, VF32_COUNT = 16 };

typedef long long vec __attribute__((vector_size(VEC_LANES * LANE_BYTES)));
typedef float vf32 __attribute__((vector_size(VF32_COUNT * sizeof(float))));

LITE_INLINE vec vec_load(const uint8_t *p) {
    vec v;
    memcpy(&v, p, sizeof v);
    return v;
}

LITE_INLINE void vec_store(uint8_t *p, vec v) { memcpy(p, &v, sizeof v); }

LITE_INLINE vf32 vf32_splat(float x) {
    return (vf32){x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x};
}
LITE_INLINE void vf32_store(void *p, vf32 v) { memcpy(p, &v, sizeof v); }

LITE_INLINE vf32 vf32_load(const float *p) {
    vf32 v;
    memcpy(&v, p, sizeof v);
    return v;
}

LITE_INLINE vf32 vf32_add(vf32 a, vf32 b) { return a + b; }
LITE_INLINE vf32 vf32_sub(vf32 a, vf32 b) { return a - b; }
LITE_INLINE vf32 vf32_mul(vf32 a, vf32 b) { return a * b; }
LITE_INLINE vf32 vf32_div(vf32 a, vf32 b) { return a / b; }

LITE_INLINE vf32 vf32_select(vf32 mask, vf32 a, vf32 b) {
    typedef int32_t bits __attribute__((vector_size(sizeof(vf32))));
    return (vf32)(((bits)mask & (bits)a) | (~(bits)mask & (bits)b));
}

#if defined(LITE_EMULATE_AVX512)
#include "simd/avx512_stand_ins.h"
#else
#define VF32_HAS_MASKS

LITE_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
LITE_INLINE vf32 vf32_sqrt(vf32 a) { return _mm512_sqrt_ps(a); }
LITE_INLINE vf32 vf32_floor(vf32 a) { return _mm512_floor_ps(a); }
LITE_INLINE vf32 vf32_less(vf32 a, vf32 b) { return (vf32)(a < b); }
LITE_INLINE vf32 vf32_less_equal(vf32 a, vf32 b) { return (vf32)(a <= b); }
LITE_INLINE vf32 vf32_equal(vf32 a, vf32 b) { return (vf32)(a == b); }

/* Where `a` is NaN, it is kept; where `b` is, the instruction gives that. */
LITE_INLINE vf32 vf32_max(vf32 a, vf32 b) {
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

LITE_INLINE vf32 vf32_min(vf32 a, vf32 b) {
    return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

LITE_INLINE vf32 vf32_at_least(vf32 x, vf32 low) { return _mm512_max_ps(low, x); }
LITE_INLINE vf32 vf32_at_most(vf32 x, vf32 high) { return _mm512_min_ps(high, x); }
LITE_INLINE void vf32_stream(float *p, vf32 v) { _mm512_stream_ps(p, v); }

LITE_INLINE vf32 vf32_load_u8(const uint8_t *p) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)p)));
}

LITE_INLINE vf32 vf32_repeat_quad(const float *p) {
    return _mm512_broadcast_f32x4(_mm_loadu_ps(p));
}

/* The sum of each two lanes: those of `a`, and then those of `b`. */
LITE_INLINE vf32 vf32_add_neighbours(vf32 a, vf32 b) {
    const __m512i even =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    return _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, odd, b);
}

LITE_INLINE vec vec_load_halves(const void *low, const void *high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(low)),
                              _mm256_loadu_si256(high), 1);
}

LITE_INLINE void vec_store_halves(void *low, void *high, vec v) {
    _mm256_storeu_si256(low, _mm512_castsi512_si256(v));
    _mm256_storeu_si256(high, _mm512_extracti64x4_epi64(v, 1));
}

LITE_INLINE vec vec_zip_low(vec a, vec b, int width) {
    return width == 1   ? _mm512_unpacklo_epi8(a, b)
           : width == 2 ? _mm512_unpacklo_epi16(a, b)
                        : _mm512_unpacklo_epi32(a, b);
}

LITE_INLINE vec vec_zip_high(vec a, vec b, int width) {
    return width == 1   ? _mm512_unpackhi_epi8(a, b)
           : width == 2 ? _mm512_unpackhi_epi16(a, b)
                        : _mm512_unpackhi_epi32(a, b);
}

/* The even or the odd lanes of `a` and `b`, by turns. */
LITE_INLINE vec vec_join_lanes(vec a, vec b, bool odd) {
    return _mm512_permutex2var_epi64(a, (vec){0, 1, 8, 9, 4, 5, 12, 13} + 2 * odd, b);
}
#endif

LITE_INLINE void vf32_load_u8x4(const uint8_t *p, vf32 v[4]) {
    LITE_UNROLL
    for (int i = 0; i < 4; i++) v[i] = vf32_load_u8(p + i * VF32_COUNT);
}
