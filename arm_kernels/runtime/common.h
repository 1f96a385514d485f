/* Small helpers that all of lite's C shares. */
#pragma once

#include "lite_internal.h"

#include <assert.h>
#include <stdbool.h>

/* LITE_INLINE is for functions whose constant arguments must shape the code, such as tile sizes.
 * LITE_UNROLL fully unrolls a loop of constant length, so that arrays of vectors stay in registers.
 * LITE_PLAIN_LOOPS turns both off, for sanitizers, which would take minutes to instrument the
 * result, and for spare kernels. Halves that are converted in software get plain loops too, as
 * their unrolled tiles would outweigh all the others. */
#if defined(LITE_PLAIN_LOOPS) ||                                                                   \
    (defined(LITE_HALF) &&                                                                         \
     (defined(LITE_ISA_PORTABLE) || (defined(LITE_EMULATE_AVX512) && defined(LITE_ISA_AVX512))))
#define LITE_INLINE static inline
#define LITE_UNROLL
#elif defined(__clang__)
#define LITE_INLINE static inline __attribute__((always_inline))
#define LITE_UNROLL _Pragma("clang loop unroll(full)")
#else
#define LITE_INLINE static inline __attribute__((always_inline))
#define LITE_UNROLL _Pragma("GCC unroll 32")
#endif
#define LITE_NOINLINE static __attribute__((noinline))
#define LITE_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { LITE_CACHE_LINE = 64 };

/* Records the message for lite_last_error() and returns `status`. */
lite_status lite_fail(lite_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
lite_status lite_refuse_null(void);

static inline size_t lite_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t lite_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t lite_abs(ptrdiff_t x) { return x < 0 ? 0 - (size_t)x : (size_t)x; }
static inline size_t lite_divide_up(size_t a, size_t b) { return (a + b - 1) / b; }
static inline size_t lite_round_up(size_t a, size_t b) { return lite_divide_up(a, b) * b; }
/* How far element `index` lies from the first, when neighbours are `stride` apart. */
static inline ptrdiff_t lite_offset(size_t index, ptrdiff_t stride) {
    return (ptrdiff_t)index * stride;
}
