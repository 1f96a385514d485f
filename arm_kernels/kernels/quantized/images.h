/* The views of the quantised steps that slide a window. */
#pragma once

#include "kernels/quantized/levels.h"
#include "kernels/window/window.h"

static inline bool lite_is_quantized_image(const lite_view *view) {
    return view->rank == 5 && lite_view_count(view) &&
           (view->shape[LITE_C] == 1 || view->strides[LITE_C] == (ptrdiff_t)view->element_bytes);
}

/* Whether the first two views are NDHWC with dense channels, and the parameters after the views'
 * types are a window from the second to the first. */
static inline bool lite_quantized_window_init(lite_window *window, const lite_program_step *step) {
    const lite_view *result = &step->views[0], *input = &step->views[1];
    return lite_is_quantized_image(result) && lite_is_quantized_image(input) &&
           lite_view_holds_levels(step, 1) && input->shape[LITE_N] == result->shape[LITE_N] &&
           lite_window_init(window, step->params + step->view_count, input->shape + LITE_D,
                            result->shape + LITE_D);
}

/* The distance of `count` elements along an axis. An axis of length 1 may have any stride. */
static inline ptrdiff_t lite_distance(const lite_view *view, int axis, ptrdiff_t count) {
    return (size_t)count < view->shape[axis] ? count * view->strides[axis] : 0;
}
