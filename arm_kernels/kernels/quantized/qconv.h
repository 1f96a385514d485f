/* The quantised convolution, which also serves depthwise ones and matrix products. */
#pragma once

#include "kernels/common/division.h"
#include "kernels/common/packing.h"
#include "kernels/quantized/products.h"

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

enum { LITE_PANEL_HEADER = LITE_WIDEST_PANEL * sizeof(uint32_t) };

/* How one of H and W is staged. A window of one tap needs only every `skip`th position. */
typedef struct {
    ptrdiff_t skip, stride, reach;
} lite_staged_axis;

typedef struct {
    lite_window window;
    lite_qform form;
    lite_packing packing;
    lite_division division; /* into bands of whole rows, and single panels */
    lite_outcome outcome;
    lite_levels result_levels;

    /* A band is staged as [taps along D][rows][cols][channels]. */
    lite_staged_axis rows, cols;
    size_t channels, staged_cols;
    size_t pixel_bytes, row_bytes, plane_bytes, staged_bytes;
    lite_qpoints inputs, sums; /* for Winograd; they follow the staged band */
    bool reads_directly;       /* without staging */
    /* If they are constant: each panel's bias, multipliers and offsets, as wide as a panel. */
    const uint32_t *columns;
    uint32_t runs[];
} lite_qconv;

/* The lowest and highest weight about its zero point, and the largest sum of a column's sizes. */
typedef struct {
    int low, high;
    uint64_t column_size;
} lite_weight_range;

/* What is not constant is taken at its worst. */
lite_weight_range lite_qconv_weight_range(const lite_program_step *step);
void lite_qconv_pack(const lite_program_step *step, uint8_t *const *data, size_t panel,
                     uint8_t *whole);
/* The parts of `columns`. */
enum { LITE_COLUMN_BIAS, LITE_COLUMN_MULTIPLIERS, LITE_COLUMN_OFFSETS, LITE_COLUMN_PARTS };
/* Writes the columns of one panel, which is counted over all groups. `packed` is the whole. */
void lite_qconv_columns(const lite_program_step *step, uint8_t *const *data, const uint8_t *packed,
                        size_t panel, uint8_t input_zero, uint32_t *columns);
lite_status lite_qconv_run(const lite_call *call);

static inline size_t lite_staged_length(const lite_staged_axis *axis, size_t results) {
    return (results - 1) * (size_t)axis->stride + (size_t)axis->reach;
}
