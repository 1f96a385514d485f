/* The pixels round each of some points, and their weights. */
#include "kernels/sampling/sampling.h"

enum { POINTS_PER_ITEM = 256, WORK_PER_TAP = 16 };

typedef struct {
    const lite_sampling_functions *kernel;
    lite_grid grid;
    size_t points, items_per_image;
} grid_taps;

static void find_items(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const grid_taps *g = call->step->state;
    for (size_t item = begin; item < end; item++) {
        const size_t image = item / g->items_per_image,
                     first = item % g->items_per_image * POINTS_PER_ITEM;
        const size_t entry = image * g->points + first;
        const uint8_t *points = call->data[LITE_INPUT] +
                                lite_offset(image, call->step->views[LITE_INPUT].strides[0]) +
                                lite_offset(first, g->grid.point_stride);
        g->kernel->find_taps(&g->grid, points, lite_min(POINTS_PER_ITEM, g->points - first),
                             (int32_t *)call->data[LITE_RESULT] + entry,
                             (float *)call->data[GRID_TAPS_WEIGHTS] + entry);
    }
}

static lite_status run(const lite_call *call) {
    const grid_taps *g = call->step->state;
    lite_call_loop(call, call->step->views[LITE_INPUT].shape[0] * g->items_per_image, find_items);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    static const int TAPS[] = {
        [LITE_GRID_NEAREST] = 1, [LITE_GRID_LINEAR] = 2, [LITE_GRID_CUBIC] = 4};
    const lite_view *input = &step->views[LITE_INPUT];
    if (input->shape[2] > LITE_GRID_MAX_AXES)
        return lite_refuse_view(step, LITE_INPUT, "has points of %zu coordinates", input->shape[2]);
    grid_taps *g = lite_new_state(step, sizeof *g);
    if (!g) return lite_no_memory();
    *g = (grid_taps){.kernel = lite_choose_kernel(step, context, "sampling"),
                     .grid = {.axes = (int)input->shape[2],
                              .taps_per_axis = TAPS[step->params[GRID_TAPS_FILTER]],
                              .units = (lite_grid_units)step->params[GRID_TAPS_UNITS],
                              .padding = (lite_grid_padding)step->params[GRID_TAPS_PADDING],
                              .point_stride = input->strides[1],
                              .axis_stride = input->strides[2],
                              .tap_stride = input->shape[0] * input->shape[1]},
                     .points = input->shape[1],
                     .items_per_image = lite_divide_up(input->shape[1], POINTS_PER_ITEM)};
    size_t taps = 1, pixels = 1;
    for (int axis = 0; axis < g->grid.axes; axis++) {
        const int param = GRID_TAPS_WIDTH + 1 - g->grid.axes + axis;
        g->grid.lengths[axis] = (int32_t)step->params[param];
        taps *= (size_t)g->grid.taps_per_axis;
        pixels = lite_capped_product(pixels, (size_t)step->params[param]);
        if (pixels > INT32_MAX)
            return lite_refuse_param(step, param, "makes over %d pixels", INT32_MAX);
    }
    step->work = lite_capped_product(lite_element_count(&step->views[LITE_RESULT]), WORK_PER_TAP);
    return lite_require_length(step, LITE_RESULT, 0, taps);
}

const lite_step_functions lite_grid_taps_step = {prepare, run};
