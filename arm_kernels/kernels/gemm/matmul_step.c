/* Products of matrices, one for each place on the leading axes. */
#include "kernels/gemm/gemm.h"

static lite_status check_row_bias(const lite_program_step *step, int rows) {
    const lite_view *bias = &step->views[GEMM_ROW_BIAS];
    if (lite_has_view(step, GEMM_ROW_BIAS) && lite_has_view(step, GEMM_BIAS))
        return lite_refuse_view(step, GEMM_ROW_BIAS, "cannot go with a bias");
    if (bias->shape[rows] > 1 && bias->strides[rows] != (ptrdiff_t)bias->element_bytes)
        return lite_refuse_view(step, GEMM_ROW_BIAS, "has stride %td on axis %d, not the dense %zu",
                                bias->strides[rows], rows, bias->element_bytes);
    return LITE_OK;
}

static void describe_rows(lite_gemm *g, const lite_program_step *step, int rows) {
    lite_view views[LITE_GEMM_VIEWS] = {[LITE_RESULT] = step->views[LITE_RESULT],
                                        [LITE_INPUT] = step->views[LITE_INPUT],
                                        [GEMM_RESIDUAL] = step->views[GEMM_RESIDUAL],
                                        [GEMM_ROW_BIAS] = step->views[GEMM_ROW_BIAS]};
    if (g->shares_b && !lite_has_view(step, GEMM_ROW_BIAS)) {
        lite_gemm_merge_pixels(g, views, rows + 1);
        return;
    }
    g->window = lite_window_over_line(views[LITE_RESULT].shape[rows]);
    for (int v = 0; v < LITE_GEMM_VIEWS; v++) g->strides[v][LITE_WIDTH] = views[v].strides[rows];
    views[GEMM_WEIGHTS] = step->views[GEMM_WEIGHTS];
    lite_gemm_set_batch(g, views, rows);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *weights = &step->views[GEMM_WEIGHTS];
    const int rows = weights->rank - 2, cols = weights->rank - 1;
    lite_gemm *g = lite_new_state(step, sizeof *g);
    if (!g) return lite_no_memory();
    *g = (lite_gemm){.groups = 1,
                     .inputs = weights->shape[rows],
                     .outputs = weights->shape[cols],
                     .channel_stride = (ptrdiff_t)step->views[LITE_INPUT].element_bytes,
                     .b_strides = {.input = lite_packed_stride(step, GEMM_WEIGHTS, rows),
                                   .output = lite_packed_stride(step, GEMM_WEIGHTS, cols)},
                     .shares_b = true};
    lite_status status = lite_epilogue_init(&g->epilogue, step, MATMUL_EPILOGUE, GEMM_RESIDUAL);
    if (!status) status = check_row_bias(step, rows);
    if (status) return status;
    for (int axis = 0; axis < rows; axis++)
        g->shares_b &= weights->shape[axis] == 1 || !weights->strides[axis];
    describe_rows(g, step, rows);
    status = lite_gemm_init(g, step, context);
    return status ? status : lite_gemm_prepare(step, context);
}

const lite_step_functions lite_matmul_step = {prepare, lite_gemm_run};
