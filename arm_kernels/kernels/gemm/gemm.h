/* The blocking that matmul and convolution share: for each of `batch` problems,
 * C[m, n] = bias[n] + the sum over taps t and depth k of A(m, t)[k] * B[t, k, n]. */
#pragma once

#include "kernels/gemm/tiles.h"
#include "kernels/layout/plan.h"
#include "program/step.h"

/* Where the rows of one block are. `a` is laid out as tiles.h says. */
typedef struct {
    size_t problem, first, count;
    const float **a;
    uint8_t **c;
} lite_gemm_rows;

typedef struct {
    const uint8_t *b;
    const float *bias, *row_bias; /* by n and by m; at most one is not NULL */
} lite_gemm_weights;

/* Must be the start of its step's state. */
typedef struct {
    /* The step sets these, and then calls lite_gemm_prepare(). */
    size_t batch, m, n, taps, depth;
    ptrdiff_t b_strides[3]; /* in bytes, along t, k and n */
    void (*locate_rows)(const lite_call *call, const lite_gemm_rows *rows);
    lite_gemm_weights (*locate_weights)(const lite_call *call, size_t problem);

    const lite_gemm_functions *kernel;
    size_t block_rows, block_depth, row_blocks, depth_blocks, panels;
    bool packs_first;             /* all of B before any product, not each panel as it is needed */
    lite_copy_plan packing[2][2]; /* by whether the depth block and the panel are the last */
} lite_gemm;

lite_status lite_gemm_prepare(lite_program_step *step, const lite_context *context);
lite_status lite_gemm_run(const lite_call *call);

static inline const float **lite_gemm_row_pointers(const lite_gemm *gemm,
                                                   const lite_gemm_rows *rows, size_t row) {
    const size_t height = gemm->kernel->tile_rows;
    return rows->a + row / height * height * gemm->taps + row % height;
}
