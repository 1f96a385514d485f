/* The steps that normalise along the second axis. Their kernels are for fp32, so halves pass
 * through the scratch, a few rows at a time. */
#include "kernels/numbers/casts.h"
#include "kernels/rows/rows.h"
#include "program/step.h"

enum { LEAST_VECTORS = 4 }; /* in a row, to repay the folding of wider ones */
enum { COLUMNS = 64, STAGED_FLOATS = 2048, SOFTMAX_COST = 4, LAYER_NORM_COST = 2 };

typedef struct {
    const lite_row_functions *kernel;
    const lite_cast_functions *casts; /* NULL unless a view has halves */
    size_t length, inner, staged_rows;
} normalizer;

typedef void rows_function(const lite_call *call, float *dst, const float *src, size_t rows);

static uint8_t *element_at(const lite_call *call, int view, size_t index) {
    return call->data[view] + index * call->step->views[view].element_bytes;
}

static bool has_halves(const lite_program_step *step, int view) {
    return step->views[view].dtype == LITE_FLOAT16;
}

static void pass_rows(const lite_call *call, size_t begin, size_t end, int worker,
                      rows_function *normalize) {
    const normalizer *n = call->step->state;
    for (size_t rows; begin < end; begin += rows) {
        rows = n->casts ? lite_min(end - begin, n->staged_rows) : end - begin;
        const size_t count = rows * n->length;
        float *const scratch = (float *)lite_worker_scratch(call, worker);
        void *src = element_at(call, LITE_INPUT, begin * n->length);
        void *dst = element_at(call, LITE_RESULT, begin * n->length);
        if (has_halves(call->step, LITE_INPUT)) {
            n->casts->cast(LITE_FLOAT32, LITE_FLOAT16, scratch + count, src, count);
            src = scratch + count;
        }
        const bool narrows = has_halves(call->step, LITE_RESULT);
        normalize(call, narrows ? scratch : dst, src, rows);
        if (narrows) n->casts->cast(LITE_FLOAT16, LITE_FLOAT32, dst, scratch, count);
    }
}

static void softmax(const lite_call *call, float *dst, const float *src, size_t rows) {
    const normalizer *n = call->step->state;
    n->kernel->softmax(dst, src, rows, n->length);
}

static void log_softmax(const lite_call *call, float *dst, const float *src, size_t rows) {
    const normalizer *n = call->step->state;
    n->kernel->log_softmax(dst, src, rows, n->length);
}

static void layer_norm(const lite_call *call, float *dst, const float *src, size_t rows) {
    const normalizer *n = call->step->state;
    n->kernel->layer_norm(dst, src, (const float *)call->data[LAYER_NORM_WEIGHT],
                          (const float *)call->data[LAYER_NORM_BIAS], rows, n->length,
                          lite_float_param(call->step->params[LAYER_NORM_EPSILON]));
}

static void softmax_rows(const void *call, size_t begin, size_t end, int worker) {
    pass_rows(call, begin, end, worker, softmax);
}

static void log_softmax_rows(const void *call, size_t begin, size_t end, int worker) {
    pass_rows(call, begin, end, worker, log_softmax);
}

static void layer_norm_rows(const void *call, size_t begin, size_t end, int worker) {
    pass_rows(call, begin, end, worker, layer_norm);
}

/* The columns from element `at` on. */
static void softmax_staged_columns(const lite_call *call, size_t at, size_t count, float *staged) {
    const normalizer *n = call->step->state;
    const lite_view *views = call->step->views;
    for (size_t row = 0; row < n->length; row++)
        n->casts->cast(LITE_FLOAT32, views[LITE_INPUT].dtype, staged + row * count,
                       element_at(call, LITE_INPUT, at + row * n->inner), count);
    n->kernel->softmax_columns(staged, staged, n->length, count, count);
    for (size_t row = 0; row < n->length; row++)
        n->casts->cast(views[LITE_RESULT].dtype, LITE_FLOAT32,
                       element_at(call, LITE_RESULT, at + row * n->inner), staged + row * count,
                       count);
}

static void softmax_columns(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const normalizer *n = call->step->state;
    for (size_t item = begin, blocks = lite_divide_up(n->inner, COLUMNS); item < end; item++) {
        const size_t column = item % blocks * COLUMNS, count = lite_min(COLUMNS, n->inner - column);
        const size_t at = item / blocks * n->length * n->inner + column;
        if (n->casts)
            softmax_staged_columns(call, at, count, (float *)lite_worker_scratch(call, worker));
        else
            n->kernel->softmax_columns((float *)element_at(call, LITE_RESULT, at),
                                       (const float *)element_at(call, LITE_INPUT, at), n->length,
                                       count, n->inner);
    }
}

static lite_status run_softmax(const lite_call *call) {
    const size_t *shape = call->step->views[LITE_RESULT].shape;
    lite_call_loop(call, shape[0] * lite_divide_up(shape[2], COLUMNS),
                   shape[2] == 1 ? softmax_rows : softmax_columns);
    return LITE_OK;
}

static lite_status run_log_softmax(const lite_call *call) {
    lite_call_loop(call, call->step->views[LITE_RESULT].shape[0], log_softmax_rows);
    return LITE_OK;
}

static lite_status run_layer_norm(const lite_call *call) {
    lite_call_loop(call, call->step->views[LITE_RESULT].shape[0], layer_norm_rows);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context, size_t cost) {
    const lite_view *result = &step->views[LITE_RESULT];
    normalizer *n = lite_new_state(step, sizeof *n);
    if (!n) return lite_no_memory();
    n->length = result->shape[1];
    n->inner = result->rank == 3 ? result->shape[2] : 1;
    if (has_halves(step, LITE_INPUT) || has_halves(step, LITE_RESULT)) {
        n->casts = lite_choose_kernel(step, context, "cast");
        n->staged_rows = lite_max(STAGED_FLOATS / n->length, 1);
        const size_t lines = n->inner > 1 ? lite_min(n->inner, COLUMNS) : 2 * n->staged_rows;
        step->worker_scratch = lite_capped_product(n->length, lines * sizeof(float));
    }
    const size_t run = n->inner > 1 ? n->inner : n->length;
    n->kernel = lite_choose_kernel_for(step, context, "normalize_rows", run / LEAST_VECTORS);
    step->work = lite_capped_product(lite_element_count(result) * sizeof(float), cost);
    return LITE_OK;
}

static lite_status prepare_softmax(lite_program_step *step, const lite_context *context) {
    return prepare(step, context, SOFTMAX_COST);
}

static lite_status prepare_layer_norm(lite_program_step *step, const lite_context *context) {
    return prepare(step, context, LAYER_NORM_COST);
}

const lite_step_functions lite_softmax_step = {prepare_softmax, run_softmax};
const lite_step_functions lite_log_softmax_step = {prepare_softmax, run_log_softmax};
const lite_step_functions lite_layer_norm_step = {prepare_layer_norm, run_layer_norm};
