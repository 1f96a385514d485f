/* result[i] = source[i, index[i]], for elements of any width.
 *
 * Views: the result; the source, of that shape with one more axis, last, to pick along; and 32- or
 * 64-bit indices of the result's shape. Negative ones count from the end. */
#include "program/step.h"

#include <inttypes.h>
#include <string.h>

enum { RESULT, SOURCE, INDEX };

typedef struct {
    const lite_call *call;
    _Atomic int64_t *bad_index; /* 0 is in range unless the axis is empty, which is refused first */
} gather_work;

LITE_INLINE void gather_row(const gather_work *work, uint8_t *const *at, size_t count,
                            size_t bytes) {
    const lite_program_step *step = work->call->step;
    const lite_loops *loops = step->state;
    const lite_view *source = &step->views[SOURCE];
    const int64_t length = (int64_t)source->shape[source->rank - 1];
    const ptrdiff_t stride = source->strides[source->rank - 1],
                    result_step = loops->strides[RESULT][0];
    const ptrdiff_t source_step = loops->strides[SOURCE][0], index_step = loops->strides[INDEX][0];
    const bool is_wide = step->views[INDEX].element_bytes == sizeof(int64_t);
    uint8_t *const result = at[RESULT], *const values = at[SOURCE], *const indices = at[INDEX];
    for (size_t i = 0; i < count; i++) {
        const void *place = indices + lite_step(i, index_step);
        const int64_t index = is_wide ? *(const int64_t *)place : *(const int32_t *)place;
        if (index < -length || index >= length)
            atomic_store(work->bad_index, index);
        else
            memcpy(result + lite_step(i, result_step),
                   values + lite_step(i, source_step) +
                       (ptrdiff_t)(index < 0 ? index + length : index) * stride,
                   bytes);
    }
}

static void gather_rows(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const gather_work *work = argument;
    const lite_loops *loops = work->call->step->state;
    const size_t width = work->call->step->views[RESULT].element_bytes, count = loops->shape[0];
    const bool whole_rows = !loops->strides[INDEX][0] &&
                            loops->strides[RESULT][0] == (ptrdiff_t)width &&
                            loops->strides[SOURCE][0] == (ptrdiff_t)width;
    for (size_t row = begin; row < end; row++) {
        uint8_t *at[LITE_STEP_MAX_VIEWS];
        lite_loops_seek(loops, 1, row, work->call->data, at);
        if (whole_rows)
            gather_row(work, at, 1, count * width);
        else if (width == sizeof(float))
            gather_row(work, at, count, sizeof(float));
        else
            gather_row(work, at, count, width);
    }
}

static lite_status run(const lite_call *call) {
    _Atomic int64_t bad_index = 0;
    const gather_work work = {call, &bad_index};
    lite_job_loop(call->job, lite_loops_count(call->step->state, 1), call->step->work, gather_rows,
                  &work);
    const lite_view *source = &call->step->views[SOURCE];
    if (!bad_index) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT,
                     "index %" PRId64 " is out of range for an axis of length %zu",
                     (int64_t)bad_index, source->shape[source->rank - 1]);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    lite_view views[3] = {step->views[RESULT], step->views[SOURCE], step->views[INDEX]};
    const bool has_choices = views[SOURCE].rank && views[SOURCE].shape[--views[SOURCE].rank];
    if (step->view_count != 3 || !has_choices || !lite_same_shape(views, &views[SOURCE]) ||
        !lite_same_shape(views, &views[INDEX]) ||
        views[SOURCE].element_bytes != views->element_bytes ||
        (views[INDEX].element_bytes != 4 && views[INDEX].element_bytes != 8))
        return lite_malformed("a gather has the wrong views");
    lite_loops *loops = lite_new_state(step, sizeof *loops);
    if (!loops) return lite_no_memory();
    lite_loops_init(loops, views, 3);
    step->kernel = "gather";
    step->work = lite_view_count(views) * views->element_bytes;
    return LITE_OK;
}

const lite_step_functions lite_gather_step = {prepare, run};
