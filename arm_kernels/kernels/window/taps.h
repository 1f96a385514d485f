/* What a "window" kernel does: part of one row of a depthwise convolution or of pooling. */
#pragma once

#include "kernels/common/epilogue.h"
#include "kernels/common/window.h"

enum { LITE_TAP_TILE = 4 }; /* the pixels that are computed together */

typedef enum { LITE_TAPS_WEIGHTED, LITE_TAPS_MAX, LITE_TAPS_MEAN } lite_tap_mode;

/* Taps that lie side by side: a whole row of the window if the kernel has a loop for its width and
 * stride, so that neighbouring windows share their loads, and else a single tap. */
typedef struct {
    uintptr_t src;    /* of the first tap in the row's first window, which may be off the image */
    size_t weights;   /* in elements, from the start of a block of packed weights */
    ptrdiff_t column; /* of that tap */
} lite_tap_line;

/* What all rows share. Strides are in bytes from pixel to pixel, and wrap round if negative. */
typedef struct {
    lite_window_axis across;
    size_t channels, block_elements, src_stride, dst_stride, residual_stride;
    bool counts_padding;
    lite_epilogue epilogue;
    lite_cheap_epilogue in_registers; /* a floor, a clamp, a gate or nothing */
    bool has_second_pass;             /* over each row, for any other epilogue */
} lite_tap_plan;

typedef struct {
    const lite_tap_line *lines, *lines_end;
    const uint8_t *weights;
    uintptr_t dst, residual; /* the row's first pixels */
    lite_range pixels;
    size_t channels, src; /* `src` is added to that of each line */
    size_t rows_counted;  /* a mean's divisor is this times the columns that count */
} lite_tap_row;

typedef void lite_tap_function(const lite_tap_plan *plan, const lite_tap_row *row);

typedef struct {
    /* Also gives the number of taps in each of the function's lines. */
    lite_tap_function *(*choose)(const lite_tap_plan *plan, lite_tap_mode mode, size_t *line_taps);
    /* Weights are packed by blocks of channels: the bias and then each tap, `block_lanes` apart. */
    size_t block_lanes;
    void (*pack)(void *packed, const void *weights, const void *bias, size_t taps, size_t channels);
    bool sums_in_halves; /* it then takes no mean, and no fewer channels than its lanes */
} lite_tap_functions;
