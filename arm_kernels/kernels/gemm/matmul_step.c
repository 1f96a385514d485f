/* Views: C [..., M, N] and A [..., M, K], each with dense rows, and B [..., K, N] with any strides.
 * There may also be a dense bias [..., M, 1]. The leading axes are the same in all. */
#include "kernels/gemm/gemm.h"

enum { C, A, B, BIAS };

typedef struct {
    lite_gemm gemm;
    lite_loops batch;
} matmul;

static void locate(const lite_call *call, size_t image, size_t group, lite_gemm_problem *problem) {
    (void)group;
    uint8_t *at[LITE_STEP_MAX_VIEWS] = {0};
    lite_loops_seek(&((const matmul *)call->step->state)->batch, 0, image, call->data, at);
    *problem = (lite_gemm_problem){{at[A], at[C]}, .b = at[B], .row_bias = (const float *)at[BIAS]};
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
    const ptrdiff_t height = (ptrdiff_t)views[C].shape[rows];
    const lite_window_axis point = {1, 1, 1, .in = 1, 1}, line = {1, 1, 1, .in = height, height};
    m->gemm =
        (lite_gemm){.batch = lite_view_count(leading),
                    .groups = 1,
                    .inputs = views[A].shape[cols],
                    .outputs = views[C].shape[cols],
                    .window = {{point, point, line}, 1},
                    .strides = {{0, 0, views[A].strides[rows]}, {0, 0, views[C].strides[rows]}},
                    .channel_stride = sizeof(float),
                    .b_strides = {0, views[B].strides[rows], views[B].strides[cols]},
                    .shares_b = lite_view_count(leading) == 1,
                    .epilogue = {.gain = 1},
                    .locate = locate};
    if (!m->gemm.inputs) return lite_malformed("a product has nothing to add");
    lite_gemm_init(&m->gemm, context);
    return lite_gemm_prepare(step, NULL, 0);
}

const lite_step_functions lite_matmul_step = {prepare, lite_gemm_run};
