/* A few reals of one row of A, in a form from which each is quickly multiplied by a vector. */
#pragma once

#include "simd/reals.h"

#if defined(VF32_HAS_LANE_FMA)

/* One load serves them all, as a multiply can take a single lane. */
typedef vreal factors;
typedef float unaligned_float __attribute__((may_alias, aligned(sizeof(real))));

LITE_INLINE void load_factors(factors *f, const real *a, int count) {
    const size_t bytes = (size_t)count * sizeof(real);
    vec raw;
    if (bytes == 16)
        raw = vec_load((const uint8_t *)a);
    else if (bytes == 8)
        raw = vec_load_half_lanes((const uint8_t *)a, NULL);
    else if (bytes == 4)
        raw = (vec)vf32_splat(*(const unaligned_float *)a);
    else
        raw = (vec)vdupq_n_u16(*(const uint16_t *)a);
    const bool widens = REAL_IS_HALF && !VREAL_IS_HALF;
    *f = widens ? (vreal)vf32_from_halves((vhalves)vget_low_u8(raw)) : (vreal)raw;
}

LITE_INLINE vreal factor_at(const factors *f, int index) {
#if VREAL_IS_HALF
    return vdupq_n_f16((*f)[index]);
#else
    return vf32_splat((*f)[index]);
#endif
}

#elif defined(LITE_HALF)

/* They are widened together, into memory, from where a broadcast costs only a load. */
typedef float factors[4];

LITE_INLINE void load_factors(factors *f, const real *a, int count) {
    uint64_t halves = 0;
    memcpy(&halves, a, (size_t)count * sizeof(real));
    widen_four_halves(*f, halves);
    __asm__("" : "+m"(*f));
}

LITE_INLINE vreal factor_at(const factors *f, int index) { return vreal_splat((*f)[index]); }

#else

typedef const float *factors;

LITE_INLINE void load_factors(factors *f, const real *a, int count) {
    (void)count;
    *f = a;
}

LITE_INLINE vreal factor_at(const factors *f, int index) { return vreal_splat((*f)[index]); }

#endif
