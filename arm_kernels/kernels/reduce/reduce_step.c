/* Views: the result [outer, 1, inner] and the input [outer, length, inner], both dense.
 * Parameter: the fold.
 *
 * A long axis is folded in chunks, and then their results are, and so on. That bounds the rounding
 * error and gives the same bits on any number of threads. */
#include "kernels/reduce/folds.h"
#include "program/step.h"

enum { ROW_CHUNK = 8192, COLUMN_CHUNK = 512, COLUMN_BLOCK = 2048, NARROW = 16 };

typedef struct {
    const lite_fold_functions *kernel;
    lite_fold fold;
    size_t outer, length, inner, chunk, chunks, blocks;
    const float *src;
    float *dst; /* [outer, chunks, inner] */
} pass;

static pass pass_over(pass p, size_t length) {
    p.length = length;
    p.chunk = p.inner == 1 ? ROW_CHUNK : p.inner < NARROW ? NARROW * COLUMN_CHUNK : COLUMN_CHUNK;
    p.chunks = lite_max(lite_divide_up(length, p.chunk), 1);
    p.blocks = lite_divide_up(p.inner, COLUMN_BLOCK);
    return p;
}

/* Rows too narrow to fill vectors are first folded NARROW at a time, side by side. */
static void fold_narrow(const pass *p, float *dst, const float *src, size_t rows) {
    float partial[2 * NARROW * NARROW];
    const size_t wide = NARROW * p->inner, spare = rows % NARROW;
    p->kernel->columns(p->fold, partial, src, rows / NARROW, wide, wide);
    p->kernel->columns(p->fold, partial + wide, src + (rows - spare) * p->inner, spare, p->inner,
                       p->inner);
    p->kernel->columns(p->fold, dst, partial, NARROW + 1, p->inner, p->inner);
}

static void fold_items(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const pass *p = argument;
    if (p->inner == 1 && p->chunks == 1) {
        p->kernel->rows(p->fold, p->dst + begin, p->src + begin * p->length, end - begin, p->length,
                        p->length);
        return;
    }
    for (size_t item = begin; item < end; item++) {
        const size_t result = item / p->blocks, col = item % p->blocks * COLUMN_BLOCK;
        const size_t first = result % p->chunks * p->chunk,
                     count = lite_min(p->chunk, p->length - first);
        const float *src = p->src + (result / p->chunks * p->length + first) * p->inner + col;
        float *dst = p->dst + result * p->inner + col;
        if (p->inner == 1)
            p->kernel->rows(p->fold, dst, src, 1, count, 0);
        else if (p->inner < NARROW && count > 2 * NARROW)
            fold_narrow(p, dst, src, count);
        else
            p->kernel->columns(p->fold, dst, src, count, lite_min(COLUMN_BLOCK, p->inner - col),
                               p->inner);
    }
}

static lite_status run(const lite_call *call) {
    pass p = *(const pass *)call->step->state;
    float *scratch = (float *)call->shared_scratch;
    for (p.src = (const float *)call->data[1];; p.src = p.dst, p = pass_over(p, p.chunks)) {
        p.dst = p.chunks == 1 ? (float *)call->data[0] : scratch;
        const size_t bytes = p.outer * p.length * p.inner * sizeof(float);
        lite_job_loop(call->job, p.outer * p.chunks * p.blocks, bytes, fold_items, &p);
        if (p.chunks == 1) return LITE_OK;
        scratch += p.outer * p.chunks * p.inner;
    }
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *dst = &step->views[0], *src = &step->views[1];
    if (!lite_step_has(step, 2, 3, 1) || (uint64_t)step->params[0] >= LITE_FOLD_COUNT ||
        !lite_view_is_dense(dst) || !lite_view_is_dense(src) || dst->shape[0] != src->shape[0] ||
        dst->shape[1] != 1 || dst->shape[2] != src->shape[2])
        return lite_malformed("a reduction has the wrong views or fold");
    pass *first = lite_new_state(step, sizeof *first);
    if (!first) return lite_no_memory();
    const pass common = {lite_choose_kernel(step, context, "reduce"), (lite_fold)step->params[0],
                         .outer = src->shape[0], .inner = src->shape[2]};
    *first = pass_over(common, src->shape[1]);
    for (pass p = *first; p.chunks > 1; p = pass_over(p, p.chunks))
        step->shared_scratch += p.outer * p.chunks * p.inner * sizeof(float);
    step->work = lite_view_count(src) * sizeof(float) / 2;
    return LITE_OK;
}

const lite_step_functions lite_reduce_step = {prepare, run};
