/* A few reals of one row of A, in a form from which each is quickly multiplied by a vector. Their
 * count is a constant power of two, up to MOST_FACTORS. */
#pragma once

#include "simd/reals.h"

enum { MOST_FACTORS = REAL_IS_HALF && VREAL_COUNT >= 8 ? 8 : 4 };

typedef struct {
    const real *a;
    int count, index;
} factor_place;

#if VREAL_IS_HALF

/* One load serves them all, as a multiply can take a single lane of the first 16 registers. */
typedef vreal factors;
enum { FACTORS_GO_AHEAD = false };

LITE_INLINE void load_factors(factors *f, const real *a, int count) {
    if (count == 8) __asm__("ldr %q0, %1" : "=x"(*f) : "m"(*(const real(*)[8])a));
    if (count == 4) __asm__("ldr %d0, %1" : "=x"(*f) : "m"(*(const real(*)[4])a));
    if (count == 2) __asm__("ldr %s0, %1" : "=x"(*f) : "m"(*(const real(*)[2])a));
    if (count == 1) __asm__("ldr %h0, %1" : "=x"(*f) : "m"(*a));
}

/* In assembly, as gcc would move each half to a register of its own first. */
#define BY_LANE(lane)                                                                              \
    case lane: __asm__("fmla %0.8h, %1.8h, %2.h[" #lane "]" : "+w"(*sum) : "w"(x), "x"(f)); break

LITE_INLINE void add_by_lane(vreal *sum, vreal x, factors f, int lane) {
    switch (lane) {
        BY_LANE(0);
        BY_LANE(1);
        BY_LANE(2);
        BY_LANE(3);
        BY_LANE(4);
        BY_LANE(5);
        BY_LANE(6);
        BY_LANE(7);
    }
}

#elif defined(VF32_HAS_LANE_FMA)

/* One load serves them all, as a multiply can take a single lane. */
typedef vf32 factors;
enum { FACTORS_GO_AHEAD = false };

LITE_INLINE void load_factors(factors *f, const real *a, int count) {
    if (REAL_IS_HALF)
        *f = vf32_load_reals(a, (size_t)count);
    else
        *f = count == 4   ? vf32_load((const float *)a)
             : count == 2 ? (vf32)vec_load_half_lanes((const uint8_t *)a, NULL)
                          : vf32_splat(*(const float *)a);
}

LITE_INLINE vreal factor_at(const factors *f, factor_place at) {
    return vf32_splat((*f)[at.index]);
}

#else

/* Halves are widened together, into memory, from where a broadcast costs only a load. One or two
 * would not repay the wait for that. */
typedef float factors[MOST_FACTORS];
enum { FACTORS_GO_AHEAD = REAL_IS_HALF }; /* by one round, which hides that wait */

LITE_INLINE bool are_widened(int count) { return REAL_IS_HALF && count > 2; }

LITE_INLINE void load_factors(factors *f, const real *a, int count) {
    if (!are_widened(count)) return;
    widen_few_halves(*f, (const uint16_t *)a, count);
    __asm__("" : "+m"(*f));
}

LITE_INLINE vreal factor_at(const factors *f, factor_place at) {
    return are_widened(at.count) ? vf32_splat((*f)[at.index]) : vreal_splat_real(at.a[at.index]);
}

#endif

/* Adds a row of B, times one of the factors, to a row of sums. */
LITE_INLINE void add_multiple(vreal *sums, const vreal *row, int vectors, const factors *f,
                              factor_place at) {
#if VREAL_IS_HALF
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) add_by_lane(&sums[v], row[v], *f, at.index);
#else
    const vreal factor = factor_at(f, at);
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) sums[v] = vf32_accumulate(row[v], factor, sums[v]);
#endif
}
