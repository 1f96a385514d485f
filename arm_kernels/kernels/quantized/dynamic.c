/* What a dynamic convolution adds to a quantised one: it finds grids for its floats, rounds those
 * as it stages them, and turns the sums back into floats while they are in the cache. */
#include "kernels/quantized/qconv.h"

_Static_assert((int)DYNAMIC_WEIGHTS == QCONV_WEIGHTS &&
                   (int)DYNAMIC_MULTIPLIERS == QCONV_MULTIPLIERS &&
                   (int)DYNAMIC_WINDOW == QCONV_WINDOW,
               "the rows of both kinds start alike");

lite_status lite_dynamic_prepare(lite_qconv *c, lite_program_step *step,
                                 const lite_context *context) {
    for (int v = QCONV_WEIGHTS; v < step->view_count; v++)
        if (v != DYNAMIC_RESIDUAL && lite_has_view(step, v) && !step->views[v].constant)
            return lite_refuse_view(step, v, "must be constant");
    const size_t *shape = step->views[LITE_INPUT].shape;
    const lite_window *window = &c->window;
    if (step->params[DYNAMIC_BY_ROW] &&
        (!lite_window_is_pointwise(window) || window->height.stride > 1 || shape[LITE_D] > 1 ||
         shape[LITE_W] > 1))
        return lite_refuse_param(step, DYNAMIC_BY_ROW, "needs a matrix, and a window of one tap");
    c->rounder = lite_choose_kernel(step, context, "qrows");
    c->grid_count = shape[LITE_N] * (step->params[DYNAMIC_BY_ROW] ? shape[LITE_H] : 1);
    c->floats_per_grid = lite_element_count(&step->views[LITE_INPUT]) / c->grid_count;
    step->shared_scratch = lite_capped_product(c->grid_count, sizeof(lite_qgrid));
    return lite_epilogue_init(&c->epilogue, step, DYNAMIC_EPILOGUE, DYNAMIC_RESIDUAL);
}

static void find_grids(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_qconv *c = call->step->state;
    for (size_t i = begin; i < end; i++) {
        const float *x = (const float *)call->data[LITE_INPUT] + i * c->floats_per_grid;
        const lite_float_range range = c->rounder->range(x, c->floats_per_grid);
        const float span = range.high - range.low;
        const bool divides = call->step->params[DYNAMIC_DIVIDES];
        const float factor = span ? UINT8_MAX / span : 1;
        const float scale = divides && span ? span / UINT8_MAX : 1 / factor;
        const float below = divides ? -range.low / scale : -range.low * factor;
        const uint8_t zero = below < UINT8_MAX ? (uint8_t)lrintf(below) : UINT8_MAX;
        ((lite_qgrid *)call->shared_scratch)[i] = (lite_qgrid){factor, scale, zero, divides};
    }
}

void lite_dynamic_find_grids(const lite_call *call) {
    const lite_qconv *c = call->step->state;
    const size_t work = c->grid_count * c->floats_per_grid * sizeof(float);
    if (c->grid_count == 1)
        find_grids(call, 0, 1, 0);
    else
        lite_job_loop(call->job, c->grid_count, work, find_grids, call);
}

const lite_qgrid *lite_dynamic_grid(const lite_call *call, const lite_qband *b, size_t line) {
    const lite_qconv *c = call->step->state;
    const lite_qgrid *grids = (const lite_qgrid *)call->shared_scratch;
    if (call->step->params[DYNAMIC_BY_ROW])
        return grids + b->area.image * (size_t)c->window.height.in + line;
    return grids + b->area.image;
}

void lite_dynamic_stage(const lite_qconv *c, uint8_t *dst, const float *src, size_t count,
                        const lite_qgrid *grid) {
    const lite_qproduct_functions *kernel = c->form.kernel;
    lite_qrow_settings settings = {.op = grid->divides ? LITE_QROW_QUANTIZE : LITE_QROW_ROUND,
                                   .result_levels = {.zero = grid->zero, .high = UINT8_MAX},
                                   .scale = grid->divides ? grid->scale : grid->factor};
    if (kernel->element_bytes == 1) {
        settings.result_levels.flip = kernel->flip;
        c->rounder->row(dst, (const uint8_t *)src, NULL, count, &settings);
        return;
    }
    uint8_t rounded[1024];
    for (size_t done = 0; done < count; done += sizeof rounded) {
        const size_t part = lite_min(count - done, sizeof rounded);
        c->rounder->row(rounded, (const uint8_t *)(src + done), NULL, part, &settings);
        kernel->stage(dst + done * sizeof(int16_t), rounded, 1, 0, part, settings.result_levels);
    }
}

void lite_dynamic_finish(const lite_call *call, const lite_qband *b, lite_qpanels panels) {
    const lite_qconv *c = call->step->state;
    const lite_view *views = call->step->views;
    const lite_qform *p = &c->form;
    const size_t cols = p->kernel->panel_cols, first = panels.first * cols;
    const size_t skipped = (panels.group * p->outputs + first) * sizeof(float);
    const lite_qcolumns columns =
        lite_qcolumns_from(c->columns, panels.group * p->panels * cols + first);
    const bool has_residual = call->data[DYNAMIC_RESIDUAL];
    c->rounder->finish(&(lite_qfinish){
        .height = lite_length(b->area.lines),
        .width = lite_length(b->area.pixels),
        .cols = lite_min(panels.end * cols, p->outputs) - first,
        .result = lite_band_start(call, LITE_RESULT, b) + skipped,
        .residual = has_residual ? lite_band_start(call, DYNAMIC_RESIDUAL, b) + skipped : NULL,
        .result_steps = lite_steps_of(&views[LITE_RESULT]),
        .residual_steps = lite_steps_of(&views[DYNAMIC_RESIDUAL]),
        .grids = lite_dynamic_grid(call, b, (size_t)b->area.lines.begin),
        .grid_step = (size_t)call->step->params[DYNAMIC_BY_ROW],
        .weight_sums = columns.bias,
        .flip = p->kernel->flip,
        .multipliers = columns.multipliers,
        .bias = columns.offsets,
        .epilogue = &c->epilogue});
}
