/* AVX-512, as far as its tiles need it. vec.h describes the types and avx2.h each operation.
 * It is written in the compiler's own vectors, so that CPUs without it can test the same tiles. */
#pragma once

#include <immintrin.h>

enum { VF32_COUNT = 16 };

typedef float vf32 __attribute__((vector_size(VF32_COUNT * sizeof(float))));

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
LITE_INLINE vf32 vf32_mul(vf32 a, vf32 b) { return a * b; }

/* Where the CPU lacks them, these go lane by lane, in calls so that they compile quickly. */
#if defined(LITE_EMULATE_AVX512)
#define STAND_IN static __attribute__((noinline, unused))

STAND_IN vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return a * b + c; }
STAND_IN vf32 vf32_less(vf32 a, vf32 b) { return (vf32)(a < b); }

STAND_IN vf32 vf32_select(vf32 mask, vf32 a, vf32 b) {
    for (int i = 0; i < VF32_COUNT; i++) b[i] = mask[i] != 0 ? a[i] : b[i];
    return b;
}

STAND_IN vf32 vf32_at_least(vf32 x, vf32 low) { return vf32_select(vf32_less(x, low), low, x); }
STAND_IN vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) {
    return vf32_select(vf32_less(high, vf32_at_least(x, low)), high, vf32_at_least(x, low));
}

STAND_IN void vf32_stream(float *p, vf32 v) {
    if ((uintptr_t)p % sizeof v) __builtin_trap();
    vf32_store(p, v);
}

STAND_IN vf32 vf32_load_halves(const void *low, const void *high) {
    vf32 v;
    memcpy(&v, low, sizeof v / 2), memcpy((char *)&v + sizeof v / 2, high, sizeof v / 2);
    return v;
}

STAND_IN vf32 vf32_zip_lanes(vf32 a, vf32 b, bool high) {
    vf32 v;
    for (int i = 0; i < VF32_COUNT; i++) v[i] = (i % 2 ? b : a)[i / 4 * 4 + 2 * high + i % 4 / 2];
    return v;
}

STAND_IN vf32 vf32_join_lanes(vf32 a, vf32 b, bool odd) {
    vf32 v;
    for (int i = 0; i < VF32_COUNT; i++) v[i] = (i / 4 % 2 ? b : a)[i / 8 * 8 + 4 * odd + i % 4];
    return v;
}
#else
LITE_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
LITE_INLINE vf32 vf32_less(vf32 a, vf32 b) { return (vf32)(a < b); }

LITE_INLINE vf32 vf32_select(vf32 mask, vf32 a, vf32 b) {
    typedef int32_t bits __attribute__((vector_size(sizeof(vf32))));
    return (vf32)(((bits)mask & (bits)a) | (~(bits)mask & (bits)b));
}

LITE_INLINE vf32 vf32_at_least(vf32 x, vf32 low) { return _mm512_max_ps(low, x); }
LITE_INLINE vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) {
    return _mm512_min_ps(high, vf32_at_least(x, low));
}

LITE_INLINE void vf32_stream(float *p, vf32 v) { _mm512_stream_ps(p, v); }

LITE_INLINE vf32 vf32_load_halves(const void *low, const void *high) {
    return (vf32)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(low)),
                                    _mm256_loadu_si256(high), 1);
}

/* a0 b0 a1 b1 from the low or the high half of each 16-byte lane. */
LITE_INLINE vf32 vf32_zip_lanes(vf32 a, vf32 b, bool high) {
    return high ? _mm512_unpackhi_ps(a, b) : _mm512_unpacklo_ps(a, b);
}

/* The even or the odd lanes of `a` and `b`, by turns. */
LITE_INLINE vf32 vf32_join_lanes(vf32 a, vf32 b, bool odd) {
    const __m512i order = (__m512i){0, 1, 8, 9, 4, 5, 12, 13} + 2 * odd;
    return (vf32)_mm512_permutex2var_epi64((__m512i)a, order, (__m512i)b);
}
#endif
