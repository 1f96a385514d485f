#include "kernels/attention/attention.h"
#include "program/step.h"

#include <string.h>

static uint8_t *position_of(const lite_call *call, int view, size_t batch, size_t position) {
    const ptrdiff_t *strides = call->step->views[view].strides;
    return call->data[view] + lite_offset(batch, strides[0]) + lite_offset(position, strides[1]);
}

static void rotate_positions(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_view *result = &call->step->views[LITE_RESULT],
                    *input = &call->step->views[LITE_INPUT];
    lite_rotate_row *rotate = *(lite_rotate_row **)call->step->state;
    const size_t pairs = call->step->views[ROTARY_COSINES].shape[2];
    const size_t unturned = result->shape[3] - 2 * pairs;
    for (size_t item = begin; item < end; item++) {
        const size_t batch = item / result->shape[1], position = item % result->shape[1];
        const float *cosines = (const float *)position_of(call, ROTARY_COSINES, batch, position);
        const float *sines = (const float *)position_of(call, ROTARY_SINES, batch, position);
        uint8_t *results = position_of(call, LITE_RESULT, batch, position);
        const uint8_t *inputs = position_of(call, LITE_INPUT, batch, position);
        for (size_t head = 0; head < result->shape[2]; head++) {
            float *dst = (float *)(results + lite_offset(head, result->strides[2]));
            const float *src = (const float *)(inputs + lite_offset(head, input->strides[2]));
            rotate(dst, src, cosines, sines, pairs);
            if (unturned) memmove(dst + 2 * pairs, src + 2 * pairs, unturned * sizeof *dst);
        }
    }
}

static lite_status run(const lite_call *call) {
    const size_t *shape = call->step->views[LITE_RESULT].shape;
    lite_call_loop(call, shape[0] * shape[1], rotate_positions);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[LITE_RESULT];
    const size_t pairs = step->views[ROTARY_COSINES].shape[2];
    if (pairs > result->shape[3] / 2)
        return lite_refuse_view(step, ROTARY_COSINES,
                                "turns %zu pairs, but a head has %zu elements", pairs,
                                result->shape[3]);
    lite_rotate_row **rotate = lite_new_state(step, sizeof *rotate);
    if (!rotate) return lite_no_memory();
    const lite_rotary_functions *kernel = lite_choose_kernel(step, context, "rotary");
    *rotate = step->params[ROTARY_IS_INTERLEAVED] ? kernel->neighbours : kernel->halves;
    step->work = lite_capped_product(lite_element_count(result), sizeof(float));
    return LITE_OK;
}

const lite_step_functions lite_rotary_step = {prepare, run};
