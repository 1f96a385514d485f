/* Indices that are checked as they are used, by any number of threads. */
#pragma once

#include "program/step.h"

#include <inttypes.h>

typedef struct {
    const lite_call *call;
    _Atomic int64_t *bad_index; /* 0 is in range unless the axis is empty, which is refused first */
} lite_indexed_call;

/* An index that is out of range is recorded, and gives 0. */
LITE_INLINE size_t lite_checked_place(const lite_indexed_call *work, int64_t index, size_t length,
                                      bool may_count_back) {
    if (__builtin_expect((uint64_t)index < length, 1)) return (size_t)index;
    if (may_count_back && index < 0 && (uint64_t)index + length < length)
        return (size_t)index + length;
    atomic_store(work->bad_index, index);
    return 0;
}

/* A negative index counts from the end. */
LITE_INLINE size_t lite_place_of(const lite_indexed_call *work, int64_t index, size_t length) {
    return lite_checked_place(work, index, length, true);
}

/* Shares `count` items among the job's threads. `body` gets a lite_indexed_call as its argument. */
static inline lite_status lite_indexed_loop(const lite_call *call, size_t count,
                                            lite_loop_body body, size_t length) {
    _Atomic int64_t bad_index = 0;
    const lite_indexed_call work = {call, &bad_index};
    lite_job_loop(call->job, count, call->step->work, body, &work);
    if (!bad_index) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT,
                     "index %" PRId64 " is out of range for an axis of length %zu",
                     (int64_t)bad_index, length);
}
