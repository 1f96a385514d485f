/* Views: C [..., M, N] and A [..., M, K], each with dense rows, and B [..., K, N] with any strides.
 * There may also be a dense bias [..., M, 1]. The leading axes are the same in all. */
#include "kernels/gemm/gemm.h"

enum { C, A, B, BIAS };

typedef struct {
    lite_gemm gemm;
    lite_loops batch;
} matmul;

static void locate_rows(const lite_call *call, const lite_gemm_rows *rows) {
    const matmul *m = call->step->state;
    const lite_view *views = call->step->views;
    uint8_t *at[LITE_STEP_MAX_VIEWS];
    lite_loops_seek(&m->batch, 0, rows->problem, call->data, at);
    for (size_t i = 0; i < rows->count; i++) {
        rows->a[i] =
            (const float *)(at[A] + lite_step(rows->first + i, views[A].strides[views->rank - 2]));
        rows->c[i] = at[C] + lite_step(rows->first + i, views[C].strides[views->rank - 2]);
    }
}

static lite_gemm_weights locate_weights(const lite_call *call, size_t problem) {
    uint8_t *at[LITE_STEP_MAX_VIEWS];
    lite_loops_seek(&((const matmul *)call->step->state)->batch, 0, problem, call->data, at);
    return (lite_gemm_weights){at[B], NULL,
                               call->step->view_count > BIAS ? (const float *)at[BIAS] : NULL};
}

static bool has_dense_rows(const lite_view *view) {
    return view->shape[view->rank - 1] == 1 || view->strides[view->rank - 1] == sizeof(float);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *views = step->views;
    const int rank = views->rank, rows = rank - 2, cols = rank - 1;
    const int count = step->view_count > BIAS ? 4 : 3;
    lite_view leading[4] = {views[C], views[A], views[B], views[BIAS]};
    for (int i = 0; i < count; i++) leading[i].rank = rows;
    if (rank < 2 || !lite_step_has(step, count, rank, 0) ||
        !lite_same_shape(leading, &leading[A]) || !lite_same_shape(leading, &leading[B]) ||
        !has_dense_rows(&views[C]) || !has_dense_rows(&views[A]) ||
        views[A].shape[rows] != views[C].shape[rows] ||
        views[B].shape[cols] != views[C].shape[cols] ||
        views[A].shape[cols] != views[B].shape[rows])
        return lite_malformed("a matmul has the wrong views");
    const lite_view *bias = &views[BIAS];
    if (count > BIAS &&
        (!lite_same_shape(leading, &leading[BIAS]) || bias->shape[rows] != views[C].shape[rows] ||
         bias->shape[cols] != 1 || (bias->shape[rows] > 1 && bias->strides[rows] != sizeof(float))))
        return lite_malformed("a matmul has the wrong bias");
    matmul *m = lite_new_state(step, sizeof *m);
    if (!m) return lite_no_memory();
    lite_loops_init(&m->batch, leading, count);
    m->gemm = (lite_gemm){lite_view_count(leading),
                          views[C].shape[rows],
                          views[C].shape[cols],
                          1,
                          views[A].shape[cols],
                          {0, views[B].strides[rows], views[B].strides[cols]},
                          locate_rows,
                          locate_weights};
    return lite_gemm_prepare(step, context);
}

const lite_step_functions lite_matmul_step = {prepare, lite_gemm_run};
