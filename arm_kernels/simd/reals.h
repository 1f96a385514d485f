/* For kernels that serve both fp32 and fp16. A `real` is an element in memory, and a `vreal` the
 * vector that computes on them. One source is compiled in three ways:
 *
 *                             real    vreal
 *   plainly                   fp32    vf32
 *   with LITE_HALF            fp16    vf32, widened on load and narrowed on store
 *   for the set "fp16" too    fp16    eight halves, and VREAL_IS_HALF is 1
 *
 * + - * and / work on a vreal. A half that overflows sets the CPU's overflow flag. */
#pragma once

#include "simd/halves.h"
#include "simd/partial.h"

#if defined(LITE_HALF)
typedef uint16_t real;
#define REAL_NAME "fp16"
#else
typedef float real;
#define REAL_NAME "fp32"
#endif
enum { REAL_IS_HALF = sizeof(real) == 2 };

#define LITE_REAL_KERNEL(name, operation, layout, functions)                                       \
    {{name "_" REAL_NAME "_" LITE_ISA_NAME, operation, REAL_NAME, layout, LITE_ISA_NAME},          \
     functions,                                                                                    \
     VREAL_COUNT,                                                                                  \
     REAL_IS_HALF,                                                                                 \
     HALVES_NEED}

/* ---- Reals as floats. A `count` of less than a vector loads zeros into the other lanes. ---- */

#if defined(LITE_HALF)

LITE_INLINE vf32 vf32_load_reals(const real *p, size_t count) { return vf32_load_halves(p, count); }
LITE_INLINE void vf32_store_reals(real *p, vf32 v, size_t count) { vf32_store_halves(p, v, count); }
LITE_INLINE float float_of(real x) { return vf32_from_halves((vhalves){x})[0]; }
LITE_INLINE real real_of(float x) { return vf32_to_halves((vf32){x})[0]; }

#else

LITE_INLINE vf32 vf32_load_reals(const real *p, size_t count) {
    return vf32_load_first(p, count, 0);
}
LITE_INLINE void vf32_store_reals(real *p, vf32 v, size_t count) { vf32_store_first(p, v, count); }
LITE_INLINE float float_of(real x) { return x; }
LITE_INLINE real real_of(float x) { return x; }

#endif

/* ---- Vectors of reals. vec.h and avx2.h describe the operations. ---- */

#if defined(LITE_ISA_FP16)
#include "simd/neon_halves.h"
#else

#define VREAL_IS_HALF 0
enum { VREAL_COUNT = VF32_COUNT };
typedef vf32 vreal;

#define vreal_load_first vf32_load_reals
#define vreal_store_first vf32_store_reals
#define vreal_splat vf32_splat
#define vreal_fma vf32_fma
#define vreal_at_least vf32_at_least
#define vreal_at_most vf32_at_most
#define vreal_max vf32_max
#define vreal_min vf32_min
#define vreal_less vf32_less
#define vreal_select vf32_select

LITE_INLINE vreal vreal_splat_real(real x) {
#if defined(LITE_HALF)
    return vf32_from_halves((vhalves){0} + x);
#else
    return vf32_splat(x);
#endif
}

/* The floats whose sum is that of its lanes. */
LITE_INLINE vf32 vreal_as_terms(vreal v) { return v; }

#endif

LITE_INLINE vreal vreal_load(const real *p) { return vreal_load_first(p, VREAL_COUNT); }
LITE_INLINE void vreal_store(real *p, vreal v) { vreal_store_first(p, v, VREAL_COUNT); }

/* For two whole vectors. Given the intrinsic, gcc moves AArch64's sums between registers. */
LITE_INLINE vreal vreal_accumulate(vreal a, vreal b, vreal sum) {
#if defined(__clang__) && defined(VF32_HAS_LANE_FMA)
    sum = vreal_fma(a, b, sum);
#elif VREAL_IS_HALF
    __asm__("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
#elif defined(VF32_HAS_LANE_FMA)
    __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
#else
    sum = vf32_accumulate(a, b, sum);
#endif
    return sum;
}

LITE_INLINE vreal vreal_clamp(vreal x, vreal low, vreal high) {
    return vreal_at_most(vreal_at_least(x, low), high);
}

/* For a sum that a clamp may hide. It overflows here if it would on a CPU that sums in halves, so
 * that a model which passes on a desktop does on a phone too. */
LITE_INLINE void vreal_require_range(vreal x) {
#if defined(LITE_HALF) && !VREAL_IS_HALF
    vf32_flag_overflow(x);
#else
    (void)x;
#endif
}
