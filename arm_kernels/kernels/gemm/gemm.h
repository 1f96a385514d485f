/* The blocking that matmul and convolution share. Each problem slides a window over an image; that
 * of a matmul is one line of M pixels with K channels. Both kinds number their views alike. */
#pragma once

#include "kernels/common/division.h"
#include "kernels/common/packing.h"
#include "kernels/gemm/panels.h"

enum { LITE_GEMM_VIEWS = GEMM_ROW_BIAS + 1 };

/* Must be the start of its step's state. Strides are in bytes. */
typedef struct {
    /* The step sets these and the batch, and then calls lite_gemm_init(). */
    size_t groups, inputs, outputs; /* the last two in each group */
    lite_window window;
    ptrdiff_t strides[LITE_GEMM_VIEWS][3]; /* along the window's axes */
    ptrdiff_t group_strides[LITE_GEMM_VIEWS];
    ptrdiff_t channel_stride; /* of the input */
    struct {
        ptrdiff_t tap, input, output;
    } b_strides;
    bool shares_b; /* over the batch */
    lite_epilogue epilogue;

    lite_loops batch;
    size_t images; /* the batch times the results' depth */
    lite_panels panels;
    lite_finisher finisher;
    size_t k;         /* taps times inputs */
    bool is_planar;   /* K runs over channels and then taps, not the other way round */
    bool is_one_span; /* all of K is adjacent in memory, and never padding */
    bool joins_taps;  /* those along W are adjacent in memory */
    bool joins_lines; /* each pixel stands alone, and lines follow each other without gaps */
    lite_cut slices;  /* of K, each added in one pass */
    /* The first guess and another: the panels that each tile of rows passes over at once, and the
     * pixels in a block. */
    size_t sweep_panels[2], block_pixels[2];
    lite_packing packing; /* of all of B; without parts, each sweep is packed as it is needed */
    size_t span_bytes, room_bytes; /* at the start of a worker's scratch */
} lite_gemm;

/* The batch is the first `rank` axes of these copies of the views. One that stays put is zeroed. */
void lite_gemm_set_batch(lite_gemm *gemm, lite_view views[LITE_GEMM_VIEWS], int rank);
/* The same for axes of pixels that stand alone and share B. Sets the window and its strides too, so
 * that lines are as long as can be. */
void lite_gemm_merge_pixels(lite_gemm *gemm, lite_view views[LITE_GEMM_VIEWS], int rank);
/* Chooses the kernel and the order of K. */
lite_status lite_gemm_init(lite_gemm *gemm, const lite_program_step *step,
                           const lite_context *context);
lite_status lite_gemm_prepare(lite_program_step *step, const lite_context *context);
lite_status lite_gemm_run(const lite_call *call);
void lite_gemm_run_area(const lite_call *call, const lite_area *area, uint8_t *scratch);

size_t lite_gemm_work(const lite_gemm *gemm);
/* All of one group's B, given where that group's views are. */
lite_panel_source lite_gemm_source(const lite_gemm *gemm, uint8_t *const *data);

/* Where one image and group is. */
typedef struct {
    uint8_t *data[LITE_GEMM_VIEWS]; /* NULL for an absent view */
    ptrdiff_t z;                    /* the results' place along D */
} lite_gemm_problem;

lite_gemm_problem lite_gemm_locate(const lite_gemm *gemm, uint8_t *const *data, size_t image,
                                   size_t group);

/* ---- regions.c ---- */

/* A block of results, and the part of B that it is multiplied by. */
typedef struct {
    const lite_gemm *gemm;
    const lite_gemm_problem *problem;
    lite_range lines, pixels;
    size_t first_panel, end_panel, first_k, end_k;
    const uint8_t *b;
    uintptr_t fetch;
    size_t fetch_step;
    lite_span *spans; /* room for one for each tap and plane */
} lite_sweep;

void lite_multiply_sweep(lite_sweep *sweep);
