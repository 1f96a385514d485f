/* Weighted sums of elements that are picked along one axis. */
#include "kernels/resize/blend.h"

enum { VIEWS = BLEND_WEIGHTS + 1, TILE_ELEMENTS = 4096 };

static void blend_doubles(const lite_blend *b, const lite_tile *tile) {
    for (size_t row = 0; row < tile->rows; row++)
        for (size_t col = 0; col < tile->cols; col++) {
            uint8_t *at[VIEWS];
            lite_tile_element(&b->loops, tile, VIEWS, row, col, at);
            double sum = 0;
            for (size_t tap = 0; tap < b->taps; tap++)
                sum +=
                    *(const double *)(at[LITE_INPUT] + lite_tap_offset(b, at[BLEND_INDEX], tap)) *
                    *(const double *)(at[BLEND_WEIGHTS] + lite_offset(tap, b->weight_stride));
            *(double *)at[LITE_RESULT] = sum;
        }
}

static void blend_tiles(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_blend *b = call->step->state;
    for (size_t number = begin; number < end; number++) {
        const lite_tile tile = lite_tile_at(&b->loops, &b->tiling, number, call->data);
        b->kernel->blend_tile(b, &tile);
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, ((const lite_blend *)call->step->state)->tiling.count, blend_tiles);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    static const lite_blend_functions IN_DOUBLES = {blend_doubles};
    const lite_view *result = &step->views[LITE_RESULT], *input = &step->views[LITE_INPUT];
    const lite_view *index = &step->views[BLEND_INDEX], *weights = &step->views[BLEND_WEIGHTS];
    const bool is_wide = weights->dtype == LITE_FLOAT64;
    for (int v = LITE_RESULT; v <= LITE_INPUT; v++)
        if ((step->views[v].dtype == LITE_FLOAT64) != is_wide)
            return lite_refuse_view(step, v, "is %s, but view 'weights' is %s",
                                    lite_dtype_name(step->views[v].dtype),
                                    lite_dtype_name(weights->dtype));
    lite_blend *b = lite_new_state(step, sizeof *b);
    if (!b) return lite_no_memory();
    const int axis = result->rank;
    step->kernel = "blend_fp64";
    *b = (lite_blend){.kernel = is_wide ? &IN_DOUBLES : lite_choose_kernel(step, context, "blend"),
                      .result_type = result->dtype,
                      .input_type = input->dtype,
                      .taps = index->shape[axis],
                      .last = (uint32_t)lite_min(input->shape[axis] - 1, INT32_MAX),
                      .input_stride = input->strides[axis],
                      .index_stride = index->strides[axis],
                      .weight_stride = weights->strides[axis]};
    lite_loops_init(&b->loops, step->views, VIEWS);
    b->tiling = lite_tiling_of(&b->loops, TILE_ELEMENTS, LITE_BLEND_ROWS);
    step->work = lite_capped_product(lite_element_count(index), sizeof(float) / 2);
    return LITE_OK;
}

const lite_step_functions lite_blend_step = {prepare, run};
