/* Fetching ahead in long ranges that are read once, and so come from memory. */
#pragma once

#include "runtime/isa.h"
#include "simd/vec.h"

/* How many pages to ask for by turns. One core of a Xeon reads a quarter more from eight. */
LITE_INLINE size_t pages_at_once(void) {
#if defined(__x86_64__)
    return lite_cpu_is_xeon ? 8 : 1;
#else
    return 1;
#endif
}

/* To be called for each line of the range, in about their order. */
LITE_INLINE void prefetch_stream(const void *line) {
    enum { NEAR = 2048, PAGE = 4096 };
    const size_t pages = pages_at_once(), window = pages * PAGE;
    if (pages == 1) {
        prefetch(line, NEAR);
        return;
    }
    const size_t within = (uintptr_t)line % window, turn = within / LITE_CACHE_LINE;
    prefetch(line,
             (ptrdiff_t)(window - within + turn % pages * PAGE + turn / pages * LITE_CACHE_LINE));
}
