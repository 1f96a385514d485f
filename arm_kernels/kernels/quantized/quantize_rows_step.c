/* Gives each row of floats a grid of its own, which spans its values and 0. */
#include "kernels/quantized/rows.h"

#include <math.h>

static uint8_t *row_of(const lite_call *call, int view, size_t row) {
    return call->data[view] + lite_offset(row, call->step->views[view].strides[0]);
}

static void quantize_rows(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_qrow_functions *kernel = *(const lite_qrow_functions **)call->step->state;
    const size_t length = call->step->views[LITE_INPUT].shape[1];
    for (size_t row = begin; row < end; row++) {
        const float *x = (const float *)row_of(call, LITE_INPUT, row);
        const lite_float_range range = kernel->range(x, length);
        const float span = range.high - range.low;
        const float factor = span ? UINT8_MAX / span : 1, below = -range.low * factor;
        const uint8_t level = below < UINT8_MAX ? (uint8_t)lrintf(below) : UINT8_MAX;
        kernel->round(row_of(call, LITE_RESULT, row), x, length, factor,
                      (lite_levels){.flip = 0x80, .zero = level, .high = UINT8_MAX});
        *(float *)row_of(call, QUANTIZE_ROWS_SCALES, row) = 1 / factor;
        if (call->step->views[QUANTIZE_ROWS_ZEROS].dtype == LITE_FLOAT32)
            *(float *)row_of(call, QUANTIZE_ROWS_ZEROS, row) = (float)(level + INT8_MIN);
        else
            *row_of(call, QUANTIZE_ROWS_ZEROS, row) = level ^ 0x80;
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, call->step->views[LITE_RESULT].shape[0], quantize_rows);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_qrow_functions **kernel = lite_new_state(step, sizeof *kernel);
    if (!kernel) return lite_no_memory();
    *kernel = lite_choose_kernel(step, context, "qrows");
    step->work = lite_capped_product(lite_element_count(step->views), 2 * sizeof(float));
    return LITE_OK;
}

const lite_step_functions lite_quantize_rows_step = {prepare, run};
