/* Finds values among rising bounds, which turns uniform numbers into choices. */
#include "program/step.h"

enum { WORK_PER_VALUE = 64 };

static void find_values(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const size_t count = call->step->views[LITE_INPUT].shape[1];
    const size_t length = call->step->views[BISECT_BOUNDS].shape[1];
    for (size_t i = begin; i < end; i++) {
        const float value = ((const float *)call->data[LITE_INPUT])[i];
        const float *bounds = (const float *)call->data[BISECT_BOUNDS] + i / count * length;
        size_t place = 0;
        for (size_t left = length; left > 1; left -= left / 2)
            place += bounds[place + left / 2 - 1] <= value ? left / 2 : 0;
        ((int64_t *)call->data[LITE_RESULT])[i] = (int64_t)place;
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, lite_element_count(&call->step->views[LITE_RESULT]), find_values);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    step->kernel = "bisect";
    step->work = lite_capped_product(lite_element_count(&step->views[LITE_RESULT]), WORK_PER_VALUE);
    return LITE_OK;
}

const lite_step_functions lite_bisect_step = {prepare, run};
