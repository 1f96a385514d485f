/* A long axis is folded in chunks, and then their results are, and so on. That bounds the rounding
 * error and gives the same bits on any number of threads. */
#include "kernels/reduce/folds.h"

enum { ROW_CHUNK = 8192, COLUMN_CHUNK = 512, COLUMN_BLOCK = 2048, NARROW_BYTES = 64 };

typedef struct {
    const lite_fold_functions *kernel;
    lite_fold fold;
    lite_dtype type;            /* of the source */
    size_t width, result_width; /* of an element */
    size_t narrow;              /* rows of fewer elements do not fill vectors */
    size_t outer, length, inner, chunk, chunks, blocks;
    const uint8_t *src;
    uint8_t *dst; /* [outer, chunks, inner] */
} pass;

/* How the results of a fold are folded in turn. */
static lite_fold fold_of_results(lite_fold fold) {
    return fold >= LITE_FOLD_SUM_OF_SQUARES ? LITE_FOLD_SUM : fold;
}

static pass pass_over(pass p, size_t length) {
    p.length = length;
    p.chunk = p.inner == 1         ? ROW_CHUNK
              : p.inner < p.narrow ? p.narrow * COLUMN_CHUNK
                                   : COLUMN_CHUNK;
    p.chunks = lite_max(lite_divide_up(length, p.chunk), 1);
    p.blocks = lite_divide_up(p.inner, COLUMN_BLOCK);
    return p;
}

static pass next_pass(pass p) {
    p.fold = fold_of_results(p.fold);
    p.type = lite_folded_type(p.type);
    p.width = p.result_width;
    p.src = p.dst;
    return pass_over(p, p.chunks);
}

/* Narrow rows are first folded `narrow` at a time, side by side. */
static void fold_narrow(const pass *p, uint8_t *dst, const uint8_t *src, size_t rows) {
    _Alignas(double) uint8_t partial[(NARROW_BYTES + 1) * NARROW_BYTES];
    const size_t inner = p->inner, wide = p->narrow * inner, spare = rows % p->narrow;
    const lite_matrix joined = {src, rows / p->narrow, wide, wide},
                      rest = {src + (rows - spare) * inner * p->width, spare, inner, inner},
                      partials = {partial, p->narrow + 1, inner, inner};
    p->kernel->columns(p->fold, p->type, partial, joined);
    p->kernel->columns(p->fold, p->type, partial + wide * p->result_width, rest);
    p->kernel->columns(fold_of_results(p->fold), lite_folded_type(p->type), dst, partials);
}

static void fold_items(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const pass *p = argument;
    if (p->inner == 1 && p->chunks == 1) {
        const lite_matrix rows = {p->src + begin * p->length * p->width, end - begin, p->length,
                                  p->length};
        p->kernel->rows(p->fold, p->type, p->dst + begin * p->result_width, rows);
        return;
    }
    for (size_t item = begin; item < end; item++) {
        const size_t result = item / p->blocks, col = item % p->blocks * COLUMN_BLOCK;
        const size_t first = result % p->chunks * p->chunk,
                     count = lite_min(p->chunk, p->length - first),
                     cols = lite_min(COLUMN_BLOCK, p->inner - col);
        const uint8_t *src =
            p->src + ((result / p->chunks * p->length + first) * p->inner + col) * p->width;
        uint8_t *dst = p->dst + (result * p->inner + col) * p->result_width;
        if (p->inner == 1)
            p->kernel->rows(p->fold, p->type, dst, (lite_matrix){src, .rows = 1, .count = count});
        else if (p->inner < p->narrow && count > 2 * p->narrow)
            fold_narrow(p, dst, src, count);
        else
            p->kernel->columns(p->fold, p->type, dst, (lite_matrix){src, count, cols, p->inner});
    }
}

static size_t result_bytes(const pass *p) {
    return p->outer * p->chunks * p->inner * p->result_width;
}

static lite_status run(const lite_call *call) {
    pass p = *(const pass *)call->step->state;
    uint8_t *scratch = call->shared_scratch;
    for (p.src = call->data[LITE_INPUT];; p = next_pass(p)) {
        p.dst = p.chunks == 1 ? call->data[LITE_RESULT] : scratch;
        const size_t bytes = p.outer * p.length * p.inner * p.width;
        lite_job_loop(call->job, p.outer * p.chunks * p.blocks, bytes, fold_items, &p);
        if (p.chunks == 1) return LITE_OK;
        scratch += result_bytes(&p);
    }
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *src = &step->views[LITE_INPUT];
    const lite_view *result = &step->views[LITE_RESULT];
    if (result->dtype != lite_folded_type(src->dtype))
        return lite_refuse_view(step, LITE_RESULT, "must be %s",
                                lite_dtype_name(lite_folded_type(src->dtype)));
    pass *first = lite_new_state(step, sizeof *first);
    if (!first) return lite_no_memory();
    const pass common = {.kernel = lite_choose_kernel(step, context, "reduce"),
                         .fold = (lite_fold)step->params[REDUCE_FOLD],
                         .type = src->dtype,
                         .width = src->element_bytes,
                         .result_width = result->element_bytes,
                         .narrow = NARROW_BYTES / result->element_bytes,
                         .outer = src->shape[0],
                         .inner = src->shape[2]};
    if (common.fold == LITE_FOLD_PROD || common.fold == LITE_FOLD_SUM_OF_SQUARES)
        step->float_mode = LITE_FLUSH_SUBNORMALS;
    *first = pass_over(common, src->shape[1]);
    for (pass p = *first; p.chunks > 1; p = next_pass(p)) step->shared_scratch += result_bytes(&p);
    step->work = lite_element_count(src) * src->element_bytes / 2;
    return LITE_OK;
}

const lite_step_functions lite_reduce_step = {prepare, run};
