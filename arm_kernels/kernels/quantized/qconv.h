/* The quantised convolution, which also serves depthwise ones and matrix products. */
#pragma once

#include "kernels/common/division.h"
#include "kernels/common/packing.h"
#include "kernels/quantized/rows.h"

/* How weights are packed. A panel starts with each column's sum, as LITE_WIDEST_PANEL words. */
typedef struct {
    const lite_qproduct_functions *kernel;
    size_t is_depthwise;
    size_t side; /* of the squares in which results are made; more than 1 is Winograd */
    size_t groups, inputs, outputs; /* a depthwise step is one group, and has 1 for `inputs` */
    size_t run_taps, run_depth;     /* taps that lie side by side are one run */
    size_t runs, passes;            /* weights too large for a byte are the sum of several */
    size_t panels, panel_bytes;
} lite_qform;

/* A depthwise kernel takes several at a time. Those that fill up the last have weights of 0. */
static inline size_t lite_qform_run_count(const lite_qform *form) {
    return lite_round_up(form->runs * form->passes,
                         form->is_depthwise ? form->kernel->lane_depth : 1);
}

/* What becomes of each column's sums. */
typedef struct {
    uint32_t *bias;
    float *multipliers, *offsets;
} lite_qcolumns;

static inline lite_qcolumns lite_qcolumns_from(lite_qcolumns all, size_t first) {
    return (lite_qcolumns){all.bias + first, all.multipliers + first, all.offsets + first};
}

enum { LITE_PANEL_HEADER = LITE_WIDEST_PANEL * sizeof(uint32_t) };

/* How one of H and W is staged. A window of one tap needs only every `skip`th position. */
typedef struct {
    ptrdiff_t skip, stride, reach;
} lite_staged_axis;

/* The lowest and highest weight about its zero point, and the largest sum of a column's sizes. */
typedef struct {
    int low, high;
    uint64_t column_size;
} lite_weight_range;

typedef struct {
    lite_window window;
    lite_qform form;
    lite_weight_range weight_range;
    lite_packing packing;
    lite_division division; /* into bands of whole rows, and single panels */
    lite_outcome outcome;
    lite_levels result_levels;

    /* A band is staged as [taps along D][rows][cols][channels]. */
    lite_staged_axis rows, cols;
    size_t channels, staged_cols, run_count;
    lite_range cols_on_image; /* of the staged ones */
    size_t pixel_bytes, row_bytes, plane_bytes, staged_bytes;
    lite_qpoints inputs, sums; /* for Winograd; they follow the staged band */
    /* Only a dynamic convolution has these. Its columns have the weights' sums for a bias. */
    const lite_qrow_functions *rounder;
    lite_epilogue epilogue;
    size_t grid_count, floats_per_grid;

    bool reads_directly;   /* without staging */
    lite_qcolumns columns; /* of all panels, if they are constant */
    uint32_t runs[];
} lite_qconv;

/* What is not constant is taken at its worst. */
lite_weight_range lite_qconv_weight_range(const lite_program_step *step);
void lite_qconv_pack(const lite_program_step *step, uint8_t *const *data, size_t panel,
                     uint8_t *whole);
/* Writes the columns of one panel, which is counted over all groups. `packed` is the whole. */
void lite_qconv_columns(const lite_program_step *step, uint8_t *const *data, const uint8_t *packed,
                        size_t panel, lite_qcolumns columns);
lite_status lite_qconv_run(const lite_call *call);

/* The image of the batch that a block is in, and its plane in that. */
typedef struct {
    ptrdiff_t image, plane;
} lite_band_place;

static inline lite_band_place lite_place_of_band(const lite_qconv *c, const lite_block *b) {
    const ptrdiff_t planes = c->window.depth.out, number = (ptrdiff_t)b->image;
    if (planes == 1) return (lite_band_place){number, 0}; /* small layers notice a division */
    return (lite_band_place){number / planes, number % planes};
}

/* The block's first pixel in a view of the result's shape. */
static inline uint8_t *lite_band_start(const lite_call *call, int view, const lite_block *b) {
    const lite_view *image = &call->step->views[view];
    const lite_band_place at = lite_place_of_band(call->step->state, b);
    return call->data[view] + lite_distance(image, LITE_N, at.image) +
           lite_distance(image, LITE_D, at.plane) + lite_distance(image, LITE_H, b->lines.begin);
}

/* ---- dynamic.c ---- */

lite_status lite_dynamic_prepare(lite_qconv *c, lite_program_step *step,
                                 const lite_context *context);
void lite_dynamic_find_grids(const lite_call *call);
/* That of a line of the input, in the block's image. */
const lite_qgrid *lite_dynamic_grid(const lite_call *call, const lite_block *b, size_t line);
void lite_dynamic_stage(const lite_qconv *c, uint8_t *dst, const float *src, size_t count,
                        const lite_qgrid *grid);
void lite_dynamic_finish(const lite_call *call, const lite_block *b);

static inline size_t lite_staged_length(const lite_staged_axis *axis, size_t results) {
    return (results - 1) * (size_t)axis->stride + (size_t)axis->reach;
}
