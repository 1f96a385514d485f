/* Dense and grouped convolution, by the GEMM or by Winograd's algorithm. */
#include "kernels/gemm/gemm.h"
#include "kernels/winograd/winograd.h"

static void describe_weights(lite_gemm *g, const lite_program_step *step) {
    const lite_view *views = step->views;
    const size_t *shape = views[GEMM_WEIGHTS].shape + 1;
    ptrdiff_t strides[LITE_FILTER_OUTPUTS + 1];
    for (int axis = 0; axis <= LITE_FILTER_OUTPUTS; axis++)
        strides[axis] = lite_packed_stride(step, GEMM_WEIGHTS, 1 + axis);
    g->groups = shape[LITE_FILTER_GROUPS];
    g->inputs = shape[LITE_FILTER_INPUTS];
    g->outputs = shape[LITE_FILTER_OUTPUTS];
    g->b_strides.tap = strides[LITE_FILTER_TAPS];
    g->b_strides.input = strides[LITE_FILTER_INPUTS];
    g->b_strides.output = strides[LITE_FILTER_OUTPUTS];
    g->shares_b = true;
    g->channel_stride = views[LITE_INPUT].strides[LITE_C];
    if (g->groups == 1) return;
    for (int v = 0; v < LITE_GEMM_VIEWS; v++)
        g->group_strides[v] = (ptrdiff_t)(g->outputs * views[v].element_bytes);
    g->group_strides[LITE_INPUT] = lite_offset(g->inputs, g->channel_stride);
    g->group_strides[GEMM_WEIGHTS] = strides[LITE_FILTER_GROUPS];
}

static bool is_in_pipeline(const lite_program_step *step) {
    return lite_is_piped(step, LITE_RESULT) || lite_is_piped(step, LITE_INPUT);
}

/* A pipeline asks for lines and pixels, so its images keep their shapes. */
static void describe_images(lite_gemm *g, const lite_program_step *step) {
    const lite_view *views = step->views;
    lite_view images[LITE_GEMM_VIEWS] = {[LITE_RESULT] = views[LITE_RESULT],
                                         [LITE_INPUT] = views[LITE_INPUT],
                                         [GEMM_RESIDUAL] = views[GEMM_RESIDUAL]};
    const lite_window window = g->window;
    if (lite_window_is_pointwise(&window) && !is_in_pipeline(step)) {
        for (int axis = 0; axis < 3; axis++)
            images[LITE_INPUT].strides[LITE_D + axis] =
                lite_distance(&views[LITE_INPUT], LITE_D + axis, window.axes[axis].stride);
        lite_gemm_merge_pixels(g, images, LITE_C);
        return;
    }
    /* An image that is one pixel wide is turned on its side, as only taps along W are joined. */
    const bool turns = window.width.size == 1 && window.width.out == 1 && !is_in_pipeline(step);
    const int sources[3] = {LITE_DEPTH, turns ? LITE_WIDTH : LITE_HEIGHT,
                            turns ? LITE_HEIGHT : LITE_WIDTH};
    for (int axis = 0; axis < 3; axis++) {
        g->window.axes[axis] = window.axes[sources[axis]];
        for (int v = 0; v < LITE_GEMM_VIEWS; v++)
            g->strides[v][axis] = images[v].strides[LITE_D + sources[axis]];
    }
    lite_gemm_set_batch(g, images, LITE_D);
}

/* Winograd's state starts with the GEMM's, and has no kernel if the GEMM runs. */
static lite_status prepare(lite_program_step *step, const lite_context *context) {
    lite_winograd *w = lite_new_state(step, sizeof *w);
    if (!w) return lite_no_memory();
    lite_gemm *g = &w->gemm;
    lite_status status = lite_epilogue_init(&g->epilogue, step, CONV_EPILOGUE, GEMM_RESIDUAL);
    if (!status) status = lite_convolution_window_init(&g->window, step, CONV_WINDOW, GEMM_WEIGHTS);
    if (status) return status;
    if (lite_is_piped(step, LITE_INPUT) && !lite_window_is_pointwise(&g->window))
        return lite_refuse_view(step, LITE_INPUT, "is piped, but the window is not one pixel");
    describe_weights(g, step);
    describe_images(g, step);
    status = lite_gemm_init(g, step, context);
    if (status) return status;
    const bool uses_squares = !is_in_pipeline(step) && lite_winograd_choose(step, context);
    return uses_squares ? lite_winograd_prepare(step, context) : lite_gemm_prepare(step, context);
}

static lite_status run(const lite_call *call) {
    const lite_winograd *w = call->step->state;
    return w->kernel ? lite_winograd_run(call) : lite_gemm_run(call);
}

const lite_step_functions lite_conv_step = {prepare, run, lite_gemm_run_area, CONV_WINDOW};
