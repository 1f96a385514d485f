/* Steps that normalise each row of a dense [rows, length] view into another.
 * Layer normalisation also has a weight and a bias, each [1, length], and the parameter epsilon. */
#include "kernels/rows/rows.h"
#include "program/step.h"

enum { COST = 4 };

extern const lite_step_functions lite_softmax_step;

static void normalize_rows(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_row_functions *kernel = *(const lite_row_functions **)call->step->state;
    const size_t length = call->step->views[0].shape[1];
    for (size_t row = begin; row < end; row++) {
        float *dst = (float *)call->data[0] + row * length;
        const float *src = (const float *)call->data[1] + row * length;
        if (call->step->functions == &lite_softmax_step)
            kernel->softmax(dst, src, length);
        else
            kernel->layer_norm(dst, src, (const float *)call->data[2], (const float *)call->data[3],
                               length, lite_float_param(call->step->params[0]));
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, call->step->views[0].shape[0], normalize_rows);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *views = step->views;
    bool fits = step->functions == &lite_softmax_step ? lite_step_has(step, 2, 2, 0)
                                                      : lite_step_has(step, 4, 2, 1);
    for (int i = 0; fits && i < step->view_count; i++)
        fits = lite_view_is_dense(&views[i]) && views[i].shape[1] == views->shape[1] &&
               views[i].shape[0] == (i < 2 ? views->shape[0] : 1);
    if (!fits) return lite_malformed("a normalisation has the wrong views");
    const void **kernel = lite_new_state(step, sizeof *kernel);
    if (!kernel) return lite_no_memory();
    *kernel = lite_choose_kernel(step, context, "normalize_rows");
    step->work = lite_work(lite_view_count(views) * sizeof(float), COST);
    return LITE_OK;
}

const lite_step_functions lite_softmax_step = {prepare, run}, lite_layer_norm_step = {prepare, run};
