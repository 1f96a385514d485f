/* The calling thread's overflow flag. Any float or half that overflows sets it, and it stays set.
 * The pool hands its workers' flags on to the thread that started the loop. */
#pragma once

#include "runtime/floats.h"

#if defined(__x86_64__) || defined(__aarch64__) || (defined(__arm__) && defined(__ARM_FP))

#if defined(__aarch64__)
static inline lite_float_state lite_float_flags_read(void) {
    lite_float_state flags;
    __asm__ volatile("mrs %0, fpsr" : "=r"(flags) : : "memory");
    return flags;
}

static inline void lite_float_flags_write(lite_float_state flags) {
    __asm__ volatile("msr fpsr, %0" : : "r"(flags) : "memory");
}
#else
/* One register holds the mode and the flags. */
#define lite_float_flags_read lite_floats_read
#define lite_float_flags_write lite_floats_write
#endif

#if defined(__x86_64__)
enum { LITE_OVERFLOW_BIT = 1 << 3 };
#else
enum { LITE_OVERFLOW_BIT = 1 << 2 };
#endif

static inline bool lite_has_overflowed(void) { return lite_float_flags_read() & LITE_OVERFLOW_BIT; }
static inline void lite_flip_overflow(void) {
    lite_float_flags_write(lite_float_flags_read() ^ LITE_OVERFLOW_BIT);
}

#else

#include <fenv.h>

static inline bool lite_has_overflowed(void) { return fetestexcept(FE_OVERFLOW); }
static inline void lite_flip_overflow(void) {
    (lite_has_overflowed() ? feclearexcept : feraiseexcept)(FE_OVERFLOW);
}

#endif

/* Returns what the flag was. A write can stall the core, so it is made only if needed. */
static inline bool lite_exchange_overflow(bool is_set) {
    const bool was_set = lite_has_overflowed();
    if (was_set != is_set) lite_flip_overflow();
    return was_set;
}
