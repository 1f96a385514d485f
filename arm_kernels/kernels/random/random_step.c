/* The random numbers of one key. */
#include "kernels/random/random.h"

#include <string.h>

enum { WORK_PER_NUMBER = 16 };

static void fill_blocks(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_program_step *step = call->step;
    const lite_random_functions *kernel = *(const lite_random_functions **)step->state;
    lite_random_numbers numbers = {.is_normal = step->params[RANDOM_IS_NORMAL],
                                   .gain = lite_float_param(step->params[RANDOM_GAIN]),
                                   .offset = lite_float_param(step->params[RANDOM_OFFSET])};
    memcpy(numbers.key, call->data[LITE_INPUT], sizeof numbers.key);
    float *result = (float *)call->data[LITE_RESULT], partial[LITE_RANDOM_BLOCK];
    const size_t count = step->views[LITE_RESULT].shape[0],
                 whole = lite_min(end, count / LITE_RANDOM_BLOCK);
    kernel->fill(&numbers, begin, whole - begin, result + begin * LITE_RANDOM_BLOCK);
    if (whole == end) return;
    kernel->fill(&numbers, whole, 1, partial);
    memcpy(result + whole * LITE_RANDOM_BLOCK, partial,
           count % LITE_RANDOM_BLOCK * sizeof *partial);
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, lite_divide_up(call->step->views[LITE_RESULT].shape[0], LITE_RANDOM_BLOCK),
                   fill_blocks);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const void **kernel = lite_new_state(step, sizeof *kernel);
    if (!kernel) return lite_no_memory();
    *kernel = lite_choose_kernel(step, context, "random");
    step->work = lite_capped_product(step->views[LITE_RESULT].shape[0], WORK_PER_NUMBER);
    return LITE_OK;
}

const lite_step_functions lite_random_step = {prepare, run};
