/* How lite_run and lite_test time their runs, and the flags that they share for it. */
#pragma once

#include "tools/common/common.h"

enum { MAX_REPEATS = 1000000 };

typedef struct {
    int64_t power_mode, warmup, repeats, timeout;
    number_list cores;
} timing_settings;

/* clang-format off */
#define TIMING_FLAGS(t) \
    {"power_mode", FLAG_MODE, &t.power_mode, "0 to 5, or a mode's name."}, \
    {"cores", FLAG_LIST, &t.cores, "One thread on each of these.", 0, LITE_MAX_CPUS}, \
    {"warmup", FLAG_NUMBER, &t.warmup, "Untimed runs.", 0, MAX_REPEATS}, \
    {"repeats", FLAG_NUMBER, &t.repeats, "Timed runs.", 1, MAX_REPEATS}, \
    {"timeout", FLAG_NUMBER, &t.timeout, "End by SIGALRM after so many seconds.", 0, INT32_MAX}
/* clang-format on */

/* Follows --cores if it lists any, and otherwise --power_mode and `threads`. */
lite_context *make_context(const timing_settings *timing, int threads);

typedef struct {
    int64_t count, current; /* which is negative while warming up */
    uint64_t start_ns;
    double *ms;                                           /* the caller frees it */
    double min_ms, median_ms, max_ms, mean_ms, spread_ms; /* the last is between the quartiles */
} lap_times;

/* `while (next_lap(&laps)) work();` times the work. The statistics are set when it ends. */
lap_times begin_laps(const timing_settings *timing);
bool next_lap(lap_times *laps);
