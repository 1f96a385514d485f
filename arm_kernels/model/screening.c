/* What no step of a file may do, besides breaking the contract of its kind. */
#include "model/part.h"

#include <inttypes.h>

/* A step's work counts bytes written, each of which takes as long as this many multiplications. */
enum { MULTIPLIES_PER_BYTE = 2 };

static const size_t MAX_STRIDE = sizeof(size_t) > 4 ? (size_t)UINT32_MAX << 4 : 1 << 29;

lite_status lite_refuse_work(uint64_t limit) {
    return lite_fail(LITE_BAD_FILE,
                     "a run would take more than the limit of %" PRIu64 " operations", limit);
}

/* Whoever reads elements as numbers needs them aligned. */
static size_t alignment_of(const lite_program_step *step, const lite_view *view) {
    const bool is_moved = view->dtype == LITE_OPAQUE || step->kind->traits & LITE_KIND_MOVES_BYTES;
    return is_moved ? 1 : view->element_bytes;
}

static bool is_aligned(const lite_view *view, size_t alignment) {
    size_t bits = view->offset;
    for (int i = 0; i < view->rank; i++)
        if (view->shape[i] > 1) bits |= (size_t)view->strides[i];
    return bits % alignment == 0;
}

/* Lying in a buffer does not bound the axes of an empty view, or strides that are never taken.
 * Gives the first axis that is out of all bounds, or -1. */
static int absurd_axis(const lite_view *view, int walked_rank) {
    size_t count = view->element_bytes;
    for (int i = 0; i < view->rank; i++) {
        if (i < walked_rank) count = lite_capped_product(count, lite_max(view->shape[i], 1));
        if (lite_abs(view->strides[i]) > MAX_STRIDE || count > PTRDIFF_MAX) return i;
    }
    return -1;
}

static bool is_same_view(const lite_view *a, const lite_view *b) {
    bool same = a->buffer == b->buffer && a->offset == b->offset && a->dtype == b->dtype &&
                a->element_bytes == b->element_bytes && a->rank == b->rank;
    for (int i = 0; same && i < a->rank; i++)
        same = a->shape[i] == b->shape[i] && (a->shape[i] == 1 || a->strides[i] == b->strides[i]);
    return same;
}

static lite_status screen_view(const lite_model_part *part, const lite_program_step *step, int v) {
    const size_t ports = lite_arena_buffer(part);
    const uint64_t work_limit = part->work_limit;
    const lite_view *view = &step->views[v];
    const size_t alignment = alignment_of(step, view);
    const int walked_rank = lite_walked_rank(step, v);
    const int axis = absurd_axis(view, walked_rank);
    if (axis >= 0)
        return lite_refuse_view(step, v, "has an absurd axis of length %zu and stride %td",
                                view->shape[axis], view->strides[axis]);
    if (walked_rank == view->rank && lite_element_count(view) > work_limit)
        return lite_refuse_work(work_limit);
    if (!is_aligned(view, alignment) ||
        (view->buffer < ports && part->ports[view->buffer].element_bytes < alignment))
        return lite_refuse_view(step, v, "at offset %zu is not aligned to %zu bytes", view->offset,
                                alignment);
    if (lite_writes_view(step, v) && view->buffer < part->input_count)
        return lite_refuse_view(step, v, "writes an input, number %zu", view->buffer);
    return LITE_OK;
}

static lite_status screen_overlaps(const lite_program_step *step, int written) {
    const lite_view *result = &step->views[written];
    for (int v = 0; v < step->view_count; v++) {
        if (v == written || !lite_has_view(step, v)) continue;
        const bool is_in_place = step->kind->traits & LITE_KIND_IN_PLACE &&
                                 !lite_writes_view(step, v) &&
                                 is_same_view(result, &step->views[v]);
        if (!is_in_place && lite_views_may_overlap(result, &step->views[v]))
            return lite_refuse_view(step, written, "overlaps view '%s'", step->kind->views[v].name);
    }
    return LITE_OK;
}

lite_status lite_screen_step(const lite_model_part *part, const lite_program_step *step) {
    lite_status status = LITE_OK;
    if (step->is_empty) return status;
    for (int v = 0; !status && v < step->view_count; v++)
        if (lite_has_view(step, v)) status = screen_view(part, step, v);
    for (int v = 0; !status && v < step->view_count; v++)
        if (lite_writes_view(step, v)) status = screen_overlaps(step, v);
    return status;
}

/* Whether the view holds each of that many bytes once, in whatever order of axes. */
static bool covers_bytes(const lite_view *view, size_t bytes) {
    lite_loops loops;
    lite_loops_init(&loops, view, 1);
    const bool is_one_run =
        lite_loops_count(&loops, 1) == 1 &&
        (loops.shape[0] == 1 || loops.strides[0][0] == (ptrdiff_t)view->element_bytes);
    return is_one_run && loops.shape[0] * view->element_bytes == bytes;
}

/* Whether the step has no view of the view's buffer but this one, with which it writes all. */
static bool only_overwrites(const lite_program_step *step, int view, size_t buffer_bytes) {
    if (step->kind->traits & LITE_KIND_LEAVES_GAPS) return false;
    for (int v = 0; v < step->view_count; v++)
        if (v != view && lite_has_view(step, v) &&
            step->views[v].buffer == step->views[view].buffer)
            return false;
    return lite_writes_view(step, view) && covers_bytes(&step->views[view], buffer_bytes);
}

/* An output is cleared unless the first step to touch it only overwrites it. */
void lite_plan_clearing(const lite_model_part *part, const lite_program *program,
                        bool *needs_clearing) {
    for (size_t i = 0; i < part->output_count; i++) needs_clearing[i] = true;
    for (size_t i = program->step_count; i--;) {
        const lite_program_step *step = &program->steps[i];
        for (int j = 0; !step->is_empty && j < step->view_count; j++) {
            const size_t buffer = step->views[j].buffer, output = buffer - part->input_count;
            if (lite_has_view(step, j) && output < part->output_count)
                needs_clearing[output] =
                    !only_overwrites(step, j, (size_t)program->buffer_bytes[buffer]);
        }
    }
}

lite_status lite_check_work(const lite_program *program, uint64_t work_limit) {
    uint64_t left = work_limit / MULTIPLIES_PER_BYTE;
    for (size_t i = 0; i < program->step_count; left -= program->steps[i++].work)
        if (program->steps[i].work > left) return lite_refuse_work(work_limit);
    return LITE_OK;
}
