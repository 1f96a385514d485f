/* Vectors of floats from and to float16, rounded to the nearest. Subnormal halves are normal
 * floats, so no mode of the CPU flushes them. A finite float that is too large sets the CPU's
 * overflow flag. The x86 instructions are F16C's, which came before
 * AVX2 and FMA and is in every CPU that has those. */
#pragma once

#include "simd/vec.h"

/* On ARMv7 the instructions come with VFPv4, which only the kernels for halves ask for. */
#if defined(LITE_HALF) && defined(LITE_ISA_NEON) && defined(__arm__)
#define HALVES_NEED_VFPV4
#define HALVES_NEED "vfpv4"
#else
#define HALVES_NEED NULL
#endif

typedef uint16_t vhalves __attribute__((vector_size(sizeof(vf32) / 2)));

LITE_INLINE vf32 vf32_from_halves(vhalves halves) {
#if defined(LITE_ISA_AVX2)
    return _mm256_cvtph_ps((__m128i)halves);
#elif defined(VF32_HAS_MASKS)
    return _mm512_cvtph_ps((__m256i)halves);
#elif defined(LITE_ISA_NEON) && defined(__aarch64__)
    return vcvt_f32_f16((float16x4_t)halves);
#elif defined(HALVES_NEED_VFPV4)
    vf32 x;
    __asm__(".fpu neon-vfpv4\n vcvt.f32.f16 %q0, %P1" : "=w"(x) : "w"(halves));
    return x;
#else
    enum { REBIAS = (127 - 15) << 23 };
    const vu32 bits = __builtin_convertvector(halves, vu32), magnitude = bits & 0x7fff;
    const vu32 normal = (magnitude << 13) + REBIAS + ((vu32)((vi32)magnitude >= 0x7c00) & REBIAS);
    const vf32 subnormal =
        vf32_mul(__builtin_convertvector((vi32)magnitude, vf32), vf32_splat(0x1p-24f));
    const vf32 positive = vf32_select((vf32)((vi32)magnitude < 0x400), subnormal, (vf32)normal);
    return (vf32)((vu32)positive | (bits & 0x8000) << 16);
#endif
}

LITE_INLINE vhalves vf32_to_halves(vf32 x) {
#if defined(LITE_ISA_AVX2)
    return (vhalves)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(VF32_HAS_MASKS)
    return (vhalves)_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(LITE_ISA_NEON) && defined(__aarch64__)
    return (vhalves)vcvt_f16_f32(x);
#elif defined(HALVES_NEED_VFPV4)
    vhalves halves;
    __asm__(".fpu neon-vfpv4\n vcvt.f16.f32 %P0, %q1" : "=w"(halves) : "w"(x));
    return halves;
#else
    enum { REBIAS = (127 - 15) << 23, LEAST_NORMAL = (127 - 14) << 23 };
    enum { TOO_BIG = 0x477ff000, INFINITE = 0x7f800000 }; /* 65,520 rounds up */
    const vi32 magnitude = (vi32)x & INT32_MAX;
    const vu32 normal = ((vu32)magnitude - REBIAS + 0xfff + ((vu32)magnitude >> 13 & 1)) >> 13;
    /* The last place of a float near 1/2 is worth that of a subnormal half. */
    const vf32 half = vf32_splat(0.5f);
    const vi32 subnormal = (vi32)vf32_add((vf32)magnitude, half) - (vi32)half;
    /* The square is infinite, and sets the flag, where a finite float is too big. */
    const vi32 is_too_big = magnitude >= TOO_BIG;
    const vf32 huge = (vf32)(is_too_big & (magnitude < INFINITE) & (vi32)vf32_splat(0x1p100f));
    const vi32 special = ((magnitude | (vi32)vf32_mul(huge, huge)) >> 16 & 0x7c00) |
                         ((magnitude > INFINITE) & 0x200);
    const vf32 finite =
        vf32_select((vf32)(magnitude < LEAST_NORMAL), (vf32)subnormal, (vf32)normal);
    const vf32 positive = vf32_select((vf32)is_too_big, (vf32)special, finite);
    return __builtin_convertvector((vu32)positive | ((vu32)x >> 16 & 0x8000), vhalves);
#endif
}

/* `count` is 4, or 8 if a vector has that many. */
LITE_INLINE void widen_few_halves(float *floats, const uint16_t *p, int count) {
#if defined(LITE_ISA_AVX2) || defined(VF32_HAS_MASKS)
    if (count == 8)
        _mm256_storeu_ps(floats, _mm256_cvtph_ps(_mm_loadu_si128((const void *)p)));
    else
        _mm_storeu_ps(floats, _mm_cvtph_ps(_mm_loadu_si64(p)));
#else
    vhalves halves = {0};
    memcpy(&halves, p, (size_t)count * sizeof *p);
    const vf32 wide = vf32_from_halves(halves);
    memcpy(floats, &wide, (size_t)count * sizeof *floats);
#endif
}

/* With a `count` of less than a vector, the other lanes are 0. */
LITE_INLINE vf32 vf32_load_halves(const uint16_t *p, size_t count) {
    vhalves halves = {0};
    if (count >= VF32_COUNT) {
        memcpy(&halves, p, sizeof halves);
        return vf32_from_halves(halves);
    }
#if defined(VF32_HAS_MASKS)
    halves = (vhalves)_mm256_maskz_loadu_epi16((__mmask16)((1u << count) - 1), p);
#else
    LITE_UNROLL
    for (size_t i = 0; i < VF32_COUNT - 1; i++)
        if (i < count) halves[i] = p[i];
#endif
    return vf32_from_halves(halves);
}

LITE_INLINE void vf32_store_halves(uint16_t *p, vf32 v, size_t count) {
    const vhalves halves = vf32_to_halves(v);
    if (count >= VF32_COUNT)
        memcpy(p, &halves, sizeof halves);
    else
        copy_few(p, &halves, count, VF32_COUNT, sizeof *p);
}

/* AArch64 has instructions for the upper half of a register, and for pairs of registers. */
LITE_INLINE void widen_two_vectors(float *floats, const uint16_t *halves) {
#if defined(LITE_ISA_NEON) && defined(__aarch64__)
    const float16x8_t both = (float16x8_t)vld1q_u16(halves);
    vf32_store(floats, vcvt_f32_f16(vget_low_f16(both)));
    vf32_store(floats + VF32_COUNT, vcvt_high_f32_f16(both));
#else
    vf32_store(floats, vf32_load_halves(halves, VF32_COUNT));
    vf32_store(floats + VF32_COUNT, vf32_load_halves(halves + VF32_COUNT, VF32_COUNT));
#endif
}

LITE_INLINE void narrow_two_vectors(uint16_t *halves, const float *floats) {
    const vf32 low = vf32_load(floats), high = vf32_load(floats + VF32_COUNT);
#if defined(LITE_ISA_NEON) && defined(__aarch64__)
    vst1q_u16(halves, (uint16x8_t)vcvt_high_f16_f32(vcvt_f16_f32(low), high));
#else
    vf32_store_halves(halves, low, VF32_COUNT);
    vf32_store_halves(halves + VF32_COUNT, high, VF32_COUNT);
#endif
}

/* Sets the overflow flag if a lane is too large for a half, and does nothing else. */
LITE_INLINE void vf32_flag_overflow(vf32 x) {
#if defined(LITE_ISA_AVX2)
    __asm__ volatile("" : : "v"(vf32_to_halves(x))); /* which leaves the multipliers free */
#elif defined(VF32_HAS_MASKS)
    __asm__ volatile("" : : "v"(vf32_mul(x, vf32_splat(0x1p112f))));
#elif defined(LITE_ISA_NEON)
    __asm__ volatile("" : : "w"(vf32_mul(x, vf32_splat(0x1p112f))));
#else
    const vf32 scaled = vf32_mul(x, vf32_splat(0x1p112f));
    __asm__ volatile("" : : "m"(scaled));
#endif
}
