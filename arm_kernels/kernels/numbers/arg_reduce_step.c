/* Finds the place of the largest or smallest element along the middle axis. */
#include "kernels/numbers/searches.h"

typedef struct {
    const lite_search_functions *kernel;
    lite_extreme_search how;
    int line_axis; /* the inner one, unless it has length 1 */
} search;

static ptrdiff_t offset_of(const lite_view *view, size_t outer, size_t inner) {
    return lite_offset(outer, view->strides[0]) + lite_offset(inner, view->strides[2]);
}

static void search_lines(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const search *s = call->step->state;
    const lite_view *result = &call->step->views[LITE_RESULT],
                    *input = &call->step->views[LITE_INPUT];
    const size_t lines = input->shape[s->line_axis];
    for (size_t item = begin, count; item < end; item += count) {
        const size_t outer = item / input->shape[2], inner = item % input->shape[2];
        count = lite_min(lines - item % lines, end - item);
        s->kernel->search(&s->how, call->data[LITE_RESULT] + offset_of(result, outer, inner),
                          call->data[LITE_INPUT] + offset_of(input, outer, inner), count);
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, lite_element_count(&call->step->views[LITE_RESULT]), search_lines);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[LITE_RESULT], *input = &step->views[LITE_INPUT];
    const bool seeks_least = step->params[ARG_REDUCE_FOLD] == LITE_FOLD_MIN;
    search *s = lite_new_state(step, sizeof *s);
    if (!s) return lite_no_memory();
    s->kernel = lite_choose_kernel(step, context, "search");
    s->line_axis = input->shape[2] > 1 ? 2 : 0;
    s->how = (lite_extreme_search){.order = lite_order_of(input->dtype, seeks_least, false),
                                   .length = input->shape[1],
                                   .stride = input->strides[1],
                                   .line_stride = input->strides[s->line_axis],
                                   .result_stride = result->strides[s->line_axis],
                                   .takes_last = step->params[ARG_REDUCE_TAKES_LAST]};
    step->work = lite_capped_product(lite_element_count(input), input->element_bytes);
    return LITE_OK;
}

const lite_step_functions lite_arg_reduce_step = {prepare, run};
