/* The blocking that matmul and convolution share. Each problem slides a window over an image; that
 * of a matmul is one line of M pixels with K channels. */
#pragma once

#include "kernels/gemm/panels.h"
#include "kernels/window/window.h"

enum { LITE_GEMM_INPUT, LITE_GEMM_RESULT, LITE_GEMM_RESIDUAL, LITE_GEMM_IMAGES };

/* Where one problem is. */
typedef struct {
    uint8_t *images[LITE_GEMM_IMAGES]; /* the residual may be NULL */
    ptrdiff_t z;                       /* the results' place along D */
    const uint8_t *b;
    const float *scales, *bias, *row_bias; /* each may be NULL */
} lite_gemm_problem;

/* Must be the start of its step's state. */
typedef struct {
    /* The step sets these, and then calls lite_gemm_prepare(). */
    size_t batch, groups, inputs, outputs; /* the last two in each group */
    lite_window window;
    ptrdiff_t strides[LITE_GEMM_IMAGES][3]; /* in bytes, along D, H and W */
    ptrdiff_t channel_stride;               /* of the input */
    ptrdiff_t b_strides[3];                 /* along taps, inputs and outputs */
    bool shares_b;                          /* over the batch */
    lite_epilogue epilogue;
    void (*locate)(const lite_call *call, size_t image, size_t group, lite_gemm_problem *problem);

    lite_panels panels;
    lite_finisher finisher;
    size_t k;          /* taps times inputs */
    bool is_pointwise; /* there is one tap, and it never falls on padding */
    bool is_planar;    /* K runs over channels and then taps, not the other way round */
    bool joins_taps;   /* those along W are adjacent in memory */
    lite_range interiors[3];
    size_t slice_depth;  /* the part of K that is added in one pass */
    size_t sweep_panels; /* those that each tile of rows passes over at once */
    size_t block_pixels;
    const float *packed; /* all of B, if it was packed at load */
    bool packs_first;    /* all of B at the start of a run, not each sweep as it is needed */
    size_t span_bytes;
} lite_gemm;

/* Chooses the kernel and the order of K. */
void lite_gemm_init(lite_gemm *gemm, const lite_context *context);
/* `constant` has the `b` and `scales` of a dense run of groups, or is NULL if they may change. */
lite_status lite_gemm_prepare(lite_program_step *step, const lite_gemm_problem *constant,
                              ptrdiff_t group_stride);
lite_status lite_gemm_run(const lite_call *call);

size_t lite_gemm_work(const lite_gemm *gemm);
/* All of one group's B. */
lite_panel_source lite_gemm_source(const lite_gemm *gemm, const lite_gemm_problem *problem);

/* The size of each of the fewest equal parts, a multiple of `unit`, that are about `most`. */
static inline size_t lite_even_part(size_t total, size_t most, size_t unit) {
    return lite_min(lite_round_up(lite_divide_up(total, lite_divide_up(total, most)), unit), total);
}

/* ---- regions.c ---- */

/* A block of results, and what it is multiplied by. */
typedef struct {
    const lite_gemm *gemm;
    const lite_gemm_problem *problem;
    lite_range lines, pixels;
    size_t first_panel, end_panel, first_k, end_k; /* only a pointwise K is ever cut */
    const float *b;
    uintptr_t fetch;
    size_t fetch_step;
    lite_span *spans; /* room for one for each tap and plane */
} lite_sweep;

void lite_multiply_sweep(lite_sweep *sweep);
