/* What a "qrows" kernel does: the quantised steps that have no weights, a row at a time. */
#pragma once

#include "kernels/common/epilogue.h"
#include "kernels/common/window.h"
#include "kernels/quantized/products.h"

typedef enum {
    LITE_QROW_QUANTIZE,
    LITE_QROW_ROUND, /* as the first, but times the scale */
    LITE_QROW_DEQUANTIZE,
    LITE_QROW_LOOK_UP,
    LITE_QROW_ADD,
    LITE_QROW_MULTIPLY
} lite_qrow_op;

/* Rows are dense. Only those of bytes have levels. */
typedef struct {
    lite_qrow_op op;
    lite_levels result_levels, a_levels, b_levels;
    float scale, b_scale; /* only a sum has the second */
    const uint8_t *table;
} lite_qrow_settings;

/* A run of pixels whose windows have the same taps on the image, at least one of them. */
typedef struct {
    uint8_t *result;
    const uint8_t *input; /* the first of those taps */
    size_t pixels, channels, taps[3];
    ptrdiff_t result_step, input_step, tap_steps[3];
    lite_levels result_levels, input_levels;
    float multiplier; /* for a sum */
} lite_qpool_run;

typedef struct {
    float low, high;
} lite_float_range;

/* A float times `factor` is a level's distance from `zero`, and `scale` undoes that. */
typedef struct {
    float factor, scale;
    uint8_t zero;
    bool divides; /* by the scale, and has no use for the factor */
} lite_qgrid;

/* Turns a band's sums into floats, in their place. */
typedef struct {
    size_t height, width, cols;
    uint8_t *result;
    const uint8_t *residual; /* or NULL */
    lite_band_steps result_steps, residual_steps;
    const lite_qgrid *grids;
    size_t grid_step; /* from row to row */
    /* Each sum has too much by its staged zero point, which is zero - flip, times this. */
    const uint32_t *weight_sums; /* this, the multipliers and the bias are whole panels long */
    uint8_t flip;
    const float *multipliers, *bias;
    const lite_epilogue *epilogue;
} lite_qfinish;

typedef struct {
    void (*row)(uint8_t *result, const uint8_t *a, const uint8_t *b, size_t count,
                const lite_qrow_settings *settings);
    void (*pool_max)(const lite_qpool_run *run), (*pool_sum)(const lite_qpool_run *run);
    /* That of the values and 0. NaN in one makes both NaN. */
    lite_float_range (*range)(const float *x, size_t count);
    void (*finish)(const lite_qfinish *band);
} lite_qrow_functions;
