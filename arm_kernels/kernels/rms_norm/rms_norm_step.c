#include "kernels/rms_norm/rms_norm.h"
#include "program/step.h"

static void normalize_rows(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_rms_norm_functions *kernel = *(const void **)call->step->state;
    const size_t length = call->step->views[LITE_RESULT].shape[1];
    const float epsilon = lite_float_param(call->step->params[RMS_NORM_EPSILON]);
    for (size_t row = begin; row < end; row++)
        kernel->normalize((float *)call->data[LITE_RESULT] + row * length,
                          (const float *)call->data[LITE_INPUT] + row * length,
                          (const float *)call->data[RMS_NORM_WEIGHT], length, epsilon);
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, call->step->views[LITE_RESULT].shape[0], normalize_rows);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const void **kernel = lite_new_state(step, sizeof *kernel);
    if (!kernel) return lite_no_memory();
    *kernel = lite_choose_kernel(step, context, "rms_norm");
    step->work = lite_capped_product(lite_element_count(&step->views[LITE_RESULT]), sizeof(float));
    return LITE_OK;
}

const lite_step_functions lite_rms_norm_step = {prepare, run};
