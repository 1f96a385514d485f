#include "program/step.h"

#include "kernels/layout/plan.h"

#include <stdlib.h>
#include <string.h>

void *lite_new_state(lite_program_step *step, size_t bytes) {
    if (!step->own_state || step->own_state_bytes < bytes) {
        if (!lite_spend(step->budget, 1, bytes - step->own_state_bytes)) return NULL;
        free(step->own_state);
        step->own_state = malloc(bytes);
        step->own_state_bytes = step->own_state ? bytes : 0;
    }
    return step->state = step->own_state ? memset(step->own_state, 0, bytes) : NULL;
}

const void *lite_choose_kernel_for(lite_program_step *step, const lite_context *context,
                                   const char *operation, size_t floats) {
    lite_kernel_cursor cursor = {.isa = context->isa};
    const lite_kernel *kernel = lite_kernel_next_for(&cursor, operation, floats);
    step->kernel = kernel->info.name;
    return kernel->functions;
}

const void *lite_choose_kernel(lite_program_step *step, const lite_context *context,
                               const char *operation) {
    return lite_choose_kernel_for(step, context, operation, SIZE_MAX);
}

lite_status lite_no_memory(void) {
    return lite_fail(LITE_OUT_OF_MEMORY, "no memory for a program");
}

size_t lite_element_count(const lite_view *view) {
    size_t count = 1;
    for (int i = 0; i < view->rank; i++) count = lite_capped_product(count, view->shape[i]);
    return count;
}

lite_byte_range lite_bytes_of_view(const lite_view *view) {
    const lite_extent extent =
        lite_view_extent(view->rank, view->shape, view->strides, view->element_bytes);
    return (lite_byte_range){view->offset + (size_t)extent.begin,
                             view->offset + (size_t)extent.end};
}

float lite_float_param(int64_t param) {
    double value;
    memcpy(&value, &param, sizeof value);
    return (float)value;
}

static bool continues_last_axis(const lite_loops *loops, const lite_view *views, int axis) {
    const int last = loops->rank - 1;
    bool continues = last >= 0;
    for (int v = 0; continues && v < loops->views; v++)
        continues =
            views[v].strides[axis] == lite_offset(loops->shape[last], loops->strides[v][last]);
    return continues;
}

/* Axes go in the order of the first view's strides, so that it is written in sequence. */
void lite_loops_init(lite_loops *loops, const lite_view *views, int count) {
    *loops = (lite_loops){.views = count};
    bool taken[LITE_STEP_MAX_RANK] = {false};
    for (int turn = 0; turn < views->rank; turn++) {
        int axis = -1;
        for (int i = views->rank - 1; i >= 0; i--)
            if (!taken[i] &&
                (axis < 0 || lite_abs(views->strides[i]) < lite_abs(views->strides[axis])))
                axis = i;
        taken[axis] = true;
        if (views->shape[axis] == 1) continue;
        if (continues_last_axis(loops, views, axis)) {
            loops->shape[loops->rank - 1] *= views->shape[axis];
            continue;
        }
        for (int v = 0; v < count; v++) loops->strides[v][loops->rank] = views[v].strides[axis];
        loops->shape[loops->rank++] = views->shape[axis];
    }
    while (loops->rank < 2) loops->shape[loops->rank++] = 1;
}

size_t lite_loops_count(const lite_loops *loops, int first_axis) {
    size_t count = 1;
    for (int i = first_axis; i < loops->rank; i++) count *= loops->shape[i];
    return count;
}

void lite_loops_seek(const lite_loops *loops, int first_axis, size_t position,
                     uint8_t *const *origins, uint8_t **pointers) {
    for (int v = 0; v < loops->views; v++) pointers[v] = origins[v];
    for (int i = first_axis; position; position /= loops->shape[i++])
        for (int v = 0; v < loops->views; v++)
            if (pointers[v])
                pointers[v] += lite_offset(position % loops->shape[i], loops->strides[v][i]);
}
