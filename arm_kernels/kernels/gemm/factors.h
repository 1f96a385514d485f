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

#define LANE_PRODUCT(lane) "fmla %0.8h, %1.8h, %2.h[" #lane "]" : "+w"(*sum) : "w"(x), "x"(f)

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

#define LANE_PRODUCT(lane) "fmla %0.4s, %1.4s, %2.s[" #lane "]" : "+w"(*sum) : "w"(x), "w"(f)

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

#if defined(LANE_PRODUCT)

/* In assembly, as gcc would move sums and halves from register to register. */
LITE_INLINE void add_by_lane(vreal *sum, vreal x, factors f, int lane) {
    switch (lane) {
    case 0: __asm__(LANE_PRODUCT(0)); break;
    case 1: __asm__(LANE_PRODUCT(1)); break;
    case 2: __asm__(LANE_PRODUCT(2)); break;
    case 3: __asm__(LANE_PRODUCT(3)); break;
#if VREAL_IS_HALF
    case 4: __asm__(LANE_PRODUCT(4)); break;
    case 5: __asm__(LANE_PRODUCT(5)); break;
    case 6: __asm__(LANE_PRODUCT(6)); break;
    case 7: __asm__(LANE_PRODUCT(7)); break;
#endif
    }
}

#endif

/* Adds a row of B, times one of the factors, to a row of sums. */
LITE_INLINE void add_multiple(vreal *sums, const vreal *row, int vectors, const factors *f,
                              factor_place at) {
#if defined(LANE_PRODUCT)
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) add_by_lane(&sums[v], row[v], *f, at.index);
#else
    const vreal factor = factor_at(f, at);
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) sums[v] = vf32_accumulate(row[v], factor, sums[v]);
#endif
}
