/* The place of the largest or smallest element along an axis. NaN beats every number.
 *
 * Views: the int64 result [outer, 1, inner] and the input [outer, length, inner]. Parameters: the
 * input's lite_number_type, LITE_FOLD_MAX or LITE_FOLD_MIN, and whether the last of equals wins. */
#include "kernels/numbers/numbers.h"
#include "kernels/numbers/searches.h"

#include <string.h>

enum { RESULT, INPUT };
enum { TYPE, FOLD, TAKES_LAST, PARAM_COUNT };

static ptrdiff_t offset_of(const lite_view *view, size_t outer, size_t inner) {
    return lite_step(outer, view->strides[0]) + lite_step(inner, view->strides[2]);
}

typedef struct {
    const lite_search_functions *kernel;
    lite_search how;
    int lane_axis; /* the inner one, unless it has length 1 */
} float_search;

static void search_floats(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const float_search *s = call->step->state;
    const lite_view *result = &call->step->views[RESULT], *input = &call->step->views[INPUT];
    const size_t lines = input->shape[s->lane_axis];
    for (size_t item = begin, count; item < end; item += count) {
        const size_t outer = item / input->shape[2], inner = item % input->shape[2];
        count = lite_min(lines - item % lines, end - item);
        s->kernel->search(&s->how, call->data[RESULT] + offset_of(result, outer, inner),
                          (const float *)(call->data[INPUT] + offset_of(input, outer, inner)),
                          count);
    }
}

static void search_numbers(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_view *result = &call->step->views[RESULT], *input = &call->step->views[INPUT];
    const int64_t *params = call->step->params, flip = params[FOLD] == LITE_FOLD_MIN ? -1 : 0;
    const lite_number_type type = (lite_number_type)params[TYPE];
    const bool takes_last = params[TAKES_LAST];
    lite_numbers strip;
    for (size_t item = begin; item < end; item++) {
        const size_t outer = item / input->shape[2], inner = item % input->shape[2];
        const uint8_t *src = call->data[INPUT] + offset_of(input, outer, inner);
        int64_t best = INT64_MIN, place = 0;
        for (size_t first = 0; first < input->shape[1]; first += LITE_NUMBER_STRIP) {
            const size_t count = lite_min(LITE_NUMBER_STRIP, input->shape[1] - first);
            lite_read_numbers(&strip, type, src + lite_step(first, input->strides[1]),
                              input->strides[1], count);
            for (size_t i = 0; i < count; i++) {
                const int64_t own = lite_merit(&strip, i, type, flip);
                if (own >= best && (takes_last || own > best))
                    best = own, place = (int64_t)(first + i);
            }
        }
        memcpy(call->data[RESULT] + offset_of(result, outer, inner), &place, sizeof place);
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, lite_view_count(&call->step->views[RESULT]),
                   call->step->state ? search_floats : search_numbers);
    return LITE_OK;
}

static lite_status prepare_floats(lite_program_step *step, const lite_context *context) {
    const lite_view *input = &step->views[INPUT];
    float_search *s = lite_new_state(step, sizeof *s);
    if (!s) return lite_no_memory();
    const ptrdiff_t width = sizeof(float);
    s->kernel = lite_choose_kernel(step, context, "search");
    s->lane_axis = input->shape[2] > 1 ? 2 : 0;
    s->how = (lite_search){input->shape[1],
                           input->strides[1] / width,
                           input->strides[s->lane_axis] / width,
                           step->views[RESULT].strides[s->lane_axis],
                           step->params[FOLD] == LITE_FOLD_MIN,
                           step->params[TAKES_LAST]};
    step->work = lite_work(lite_view_count(input), sizeof(float));
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[RESULT], *input = &step->views[INPUT];
    if (step->view_count != 2 || step->param_count != PARAM_COUNT || result->rank != 3 ||
        input->rank != 3 || result->shape[0] != input->shape[0] || result->shape[1] != 1 ||
        !input->shape[1] || result->shape[2] != input->shape[2] ||
        result->element_bytes != sizeof(int64_t) ||
        !lite_view_has_type(input, step->params[TYPE]) ||
        (step->params[FOLD] != LITE_FOLD_MAX && step->params[FOLD] != LITE_FOLD_MIN) ||
        (uint64_t)step->params[TAKES_LAST] > 1)
        return lite_malformed("a search for extremes has the wrong views or parameters");
    step->kernel = "arg_reduce";
    step->work = lite_work(lite_view_count(input), 4 * sizeof(int64_t));
    const bool is_on_floats =
        step->params[TYPE] == LITE_NUMBER_FLOAT32 && input->shape[1] <= INT32_MAX;
    return is_on_floats ? prepare_floats(step, context) : LITE_OK;
}

const lite_step_functions lite_arg_reduce_step = {prepare, run};
