/* What a "winograd" kernel does: the transforms for one size of square, in the terms of
 * common/squares.h. Points are numbered down one column after another. */
#pragma once

#include "kernels/common/epilogue.h"
#include "kernels/common/window.h"

enum { LITE_WINOGRAD_MOST_REACH = 8 };

/* Pixels, of which the first may be off the image. Strides wrap round if negative. */
typedef struct {
    uintptr_t first; /* 0 if there is no such image */
    size_t line_stride, pixel_stride;
} lite_grid;

/* Both transforms need at least one vector of channels. */
typedef struct {
    lite_grid input;
    lite_range lines, pixels;            /* those on the image; the others count as zero */
    size_t windows_down, windows_across; /* those that have results; each meets the image */
    size_t channels;
    float input_limit; /* larger ones might overflow on their way to the results */
    void *values;
    size_t point_elements;
} lite_winograd_patch;

typedef struct {
    lite_grid result, before, after;
    size_t lines, pixels, channels; /* the first two are those on the image */
    const void *sums, *bias;
    size_t point_elements;
    const lite_cheap_epilogue *epilogue; /* may be NULL */
} lite_winograd_square;

typedef struct {
    size_t side, lanes;
    /* False if the square must be computed directly, for a reason in magnitudes.h. */
    bool (*transform_patch)(const lite_winograd_patch *patch);
    void (*transform_square)(const lite_winograd_square *square);
    /* From 9 taps of `count` elements, a multiple of the lanes, makes one column of points. */
    void (*transform_weights)(void *points, size_t point_elements, const void *taps, size_t count,
                              size_t column);
    /* The largest magnitude among `count` elements, which fill a vector. NaN if any is. */
    float (*find_largest)(const void *values, size_t count);
} lite_winograd_functions;
