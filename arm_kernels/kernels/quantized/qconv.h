/* The quantised convolution, which also serves depthwise ones and matrix products. */
#pragma once

#include "kernels/common/division.h"
#include "kernels/common/packing.h"
#include "kernels/quantized/rows.h"

/* How weights are packed. A panel starts with each column's sum. */
typedef struct {
    const lite_qproduct_functions *kernel;
    size_t is_depthwise;
    size_t side; /* of the squares in which results are made; more than 1 is Winograd */
    size_t groups, inputs, outputs; /* a depthwise step is one group, and has 1 for `inputs` */
    size_t run_taps, run_depth;     /* taps that lie side by side are one run */
    size_t runs, passes;            /* weights too large for a byte are the sum of several */
    ptrdiff_t shared_weight; /* or else are less by this, which a last panel has for every input */
    size_t panels, header_bytes, panel_bytes;
} lite_qform;

static inline size_t lite_weighted_panels(const lite_qform *form) {
    return form->groups * form->panels;
}

/* How many columns a panel holds. */
static inline size_t lite_packed_cols(const lite_qform *form, size_t panel) {
    const size_t widest = form->kernel->panel_cols, unit = form->kernel->col_unit;
    return lite_min(widest, (form->outputs - panel * widest + unit - 1) & -unit);
}

/* A depthwise kernel takes several at a time. Those that fill up the last have weights of 0. */
static inline size_t lite_qform_run_count(const lite_qform *form) {
    return lite_round_up(form->runs * form->passes,
                         form->is_depthwise ? form->kernel->lane_depth : 1);
}

/* A last run that would be alone among those is folded: the others repeat it, each a pixel further
 * on, and share out its taps. */
static inline bool lite_folds_last_run(const lite_qform *form) {
    const size_t lines = form->kernel->lane_depth;
    return form->is_depthwise && !form->kernel->slides && form->run_taps > lines &&
           form->runs * form->passes % lines == 1;
}

/* What becomes of each column's sums. */
typedef struct {
    uint32_t *bias;
    float *multipliers, *offsets;
} lite_qcolumns;

static inline lite_qcolumns lite_qcolumns_from(lite_qcolumns all, size_t first) {
    return (lite_qcolumns){all.bias + first, all.multipliers + first, all.offsets + first};
}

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
    lite_division division; /* into bands, and the single panels of all groups */
    lite_outcome outcome;
    lite_qproduct product; /* what is the same for every band and panel */

    /* A band is staged as [taps along D][rows][cols][channels]. */
    lite_staged_axis rows, cols;
    size_t channels, run_count;
    lite_range cols_on_image; /* among those that a whole row would stage */
    size_t pixel_bytes, row_bytes, plane_bytes, staged_bytes;
    lite_qpoints inputs, sums; /* for Winograd; they follow the staged band */
    /* Only a dynamic convolution has these. Its columns have the weights' sums for a bias. */
    const lite_qrow_functions *rounder;
    lite_epilogue epilogue;
    size_t grid_count, floats_per_grid;

    bool reads_directly; /* without staging */
    bool is_one_band;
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

void lite_qconv_run_area(const lite_call *call, const lite_area *area, uint8_t *scratch);

/* A rectangle of one plane of results. */
typedef struct {
    lite_area area;
    ptrdiff_t plane;
} lite_qband;

/* Some of one group's. */
typedef struct {
    size_t group, first, end;
} lite_qpanels;

/* The band's first pixel in a view of the result's shape, which may start outside its ring. */
static inline uint8_t *lite_band_start(const lite_call *call, int view, const lite_qband *b) {
    const lite_view *image = &call->step->views[view];
    return (uint8_t *)((uintptr_t)call->data[view] +
                       (size_t)(lite_distance(image, LITE_N, (ptrdiff_t)b->area.image) +
                                lite_distance(image, LITE_D, b->plane) +
                                lite_distance(image, LITE_H, b->area.lines.begin) +
                                lite_distance(image, LITE_W, b->area.pixels.begin)));
}

static inline lite_band_steps lite_steps_of(const lite_view *image) {
    return (lite_band_steps){lite_distance(image, LITE_H, 1), lite_distance(image, LITE_W, 1)};
}

/* Gives the product its input. */
void lite_qconv_bring_input(const lite_call *call, const lite_qband *b, lite_qproduct *product,
                            uint8_t *scratch);

/* ---- dynamic.c ---- */

lite_status lite_dynamic_prepare(lite_qconv *c, lite_program_step *step,
                                 const lite_context *context);
void lite_dynamic_find_grids(const lite_call *call);
/* That of a line of the input, in the band's image. */
const lite_qgrid *lite_dynamic_grid(const lite_call *call, const lite_qband *b, size_t line);
void lite_dynamic_stage(const lite_qconv *c, uint8_t *dst, const float *src, size_t count,
                        const lite_qgrid *grid);
void lite_dynamic_finish(const lite_call *call, const lite_qband *b, lite_qpanels panels);

static inline size_t lite_staged_length(const lite_staged_axis *axis, size_t results) {
    return (results - 1) * (size_t)axis->stride + (size_t)axis->reach;
}

/* Tiles and squares may reach past a row's last result. */
static inline size_t lite_staged_width(const lite_qconv *c, size_t results) {
    const size_t unit = c->form.is_depthwise ? LITE_DEPTHWISE_PIXELS : c->form.side;
    return lite_staged_length(&c->cols, results + (-results & (unit - 1)));
}
