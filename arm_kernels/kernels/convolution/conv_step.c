/* Dense and grouped convolution, by the GEMM or by Winograd's algorithm. */
#include "kernels/convolution/narrowing.h"
#include "kernels/gemm/gemm.h"
#include "kernels/winograd/winograd.h"

/* Winograd's state starts with the GEMM's, and has no kernel if the GEMM runs. */
typedef struct {
    lite_winograd winograd;
    lite_narrowing *narrowing; /* follows this, if the step narrows its input */
} convolution;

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

/* Areas are of lines and pixels, so a step that runs by those keeps its images' shapes. */
static void describe_images(lite_gemm *g, const lite_program_step *step, bool runs_by_areas) {
    const lite_view *views = step->views;
    lite_view images[LITE_GEMM_VIEWS] = {[LITE_RESULT] = views[LITE_RESULT],
                                         [LITE_INPUT] = views[LITE_INPUT],
                                         [GEMM_RESIDUAL] = views[GEMM_RESIDUAL]};
    const lite_window window = g->window;
    if (lite_window_is_pointwise(&window) && !runs_by_areas) {
        for (int axis = 0; axis < 3; axis++)
            images[LITE_INPUT].strides[LITE_D + axis] =
                lite_distance(&views[LITE_INPUT], LITE_D + axis, window.axes[axis].stride);
        lite_gemm_merge_pixels(g, images, LITE_C);
        return;
    }
    /* An image that is one pixel wide is turned on its side, as only taps along W are joined. */
    const bool turns = window.width.size == 1 && window.width.out == 1 && !runs_by_areas;
    const int sources[3] = {LITE_DEPTH, turns ? LITE_WIDTH : LITE_HEIGHT,
                            turns ? LITE_HEIGHT : LITE_WIDTH};
    for (int axis = 0; axis < 3; axis++) {
        g->window.axes[axis] = window.axes[sources[axis]];
        for (int v = 0; v < LITE_GEMM_VIEWS; v++)
            g->strides[v][axis] = images[v].strides[LITE_D + sources[axis]];
    }
    lite_gemm_set_batch(g, images, LITE_D);
}

static lite_status prepare_product(lite_program_step *step, const lite_context *context,
                                   bool runs_by_areas) {
    lite_gemm *g = step->state;
    lite_status status = lite_epilogue_init(&g->epilogue, step, CONV_EPILOGUE, GEMM_RESIDUAL);
    if (!status) status = lite_convolution_window_init(&g->window, step, CONV_WINDOW, GEMM_WEIGHTS);
    if (status) return status;
    if (lite_is_piped(step, LITE_INPUT) && !lite_window_is_pointwise(&g->window))
        return lite_refuse_view(step, LITE_INPUT, "is piped, but the window is not one pixel");
    describe_weights(g, step);
    describe_images(g, step, runs_by_areas);
    status = lite_gemm_init(g, step, context);
    if (status) return status;
    const bool uses_squares = !runs_by_areas && lite_winograd_choose(step, context);
    return uses_squares ? lite_winograd_prepare(step, context) : lite_gemm_prepare(step, context);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const bool narrows = lite_narrows_input(step);
    convolution *c = lite_new_state(step, sizeof *c + narrows * lite_narrowing_bytes);
    if (!c) return lite_no_memory();
    if (!narrows)
        return prepare_product(step, context,
                               lite_is_piped(step, LITE_RESULT) || lite_is_piped(step, LITE_INPUT));
    lite_status status = lite_narrowing_check(step);
    if (status) return status;
    const lite_view image = step->views[LITE_INPUT];
    step->views[LITE_INPUT] = lite_narrowed_view(&image);
    status = prepare_product(step, context, true);
    step->views[LITE_INPUT] = image;
    c->narrowing = (lite_narrowing *)(c + 1);
    return status ? status
                  : lite_narrowing_prepare(c->narrowing, step, &c->winograd.gemm.window, context);
}

static void run_area(const lite_call *call, const lite_area *area, uint8_t *scratch) {
    const convolution *c = call->step->state;
    if (!c->narrowing) {
        lite_gemm_run_area(call, area, scratch);
        return;
    }
    lite_call narrowed = *call;
    for (lite_area band = *area; band.lines.begin < area->lines.end;
         band.lines.begin = band.lines.end) {
        const ptrdiff_t end = band.lines.begin + LITE_NARROWED_LINES;
        band.lines.end = end < area->lines.end ? end : area->lines.end;
        narrowed.data[LITE_INPUT] = lite_narrow_band(c->narrowing, call, &band, scratch);
        lite_gemm_run_area(&narrowed, &band, scratch);
    }
}

static void run_band(const lite_call *call, const lite_block *block, uint8_t *scratch) {
    run_area(call, &(lite_area){block->image, block->lines, block->pixels}, scratch);
}

static lite_status run(const lite_call *call) {
    const convolution *c = call->step->state;
    if (!c->narrowing) return c->winograd.kernel ? lite_winograd_run(call) : lite_gemm_run(call);
    const size_t *shape = call->step->views[LITE_RESULT].shape;
    const lite_division bands = {shape[LITE_N], 1, lite_cut_by(shape[LITE_H], LITE_NARROWED_LINES),
                                 lite_cut_into(shape[LITE_W], 1), lite_cut_into(1, 1)};
    lite_pack_unless_constant(&c->winograd.gemm.packing, call);
    lite_compute_blocks(call, &bands, run_band);
    return LITE_OK;
}

const lite_step_functions lite_conv_step = {prepare, run, run_area, CONV_WINDOW};
