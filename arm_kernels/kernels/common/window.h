/* A window that slides over three spatial axes; steps with fewer give the others length 1. */
#pragma once

#include "program/step.h"

/* The axes of a window, and the last four of a convolution's weights. */
enum { LITE_DEPTH, LITE_HEIGHT, LITE_WIDTH };
enum { LITE_FILTER_GROUPS, LITE_FILTER_TAPS, LITE_FILTER_INPUTS, LITE_FILTER_OUTPUTS };

typedef struct {
    ptrdiff_t size, stride, dilation, pad_before, pad_after;
    ptrdiff_t in, out;   /* the lengths of the image and of the grid of windows */
    lite_range interior; /* the windows that have all their taps on the image */
} lite_window_axis;

typedef struct {
    union {
        struct {
            lite_window_axis depth, height, width;
        };
        lite_window_axis axes[3];
    };
    size_t taps;
} lite_window;

/* Reads the step's parameters from `first` on. `in` and `out` are lengths along D, H and W. */
lite_status lite_window_init(lite_window *window, const lite_program_step *step, int first,
                             const size_t *in, const size_t *out);
/* The same for a step whose input and result are images. */
lite_status lite_image_window_init(lite_window *window, const lite_program_step *step, int first);
/* The same, and checks the view `weights` against the window and the images. */
lite_status lite_convolution_window_init(lite_window *window, const lite_program_step *step,
                                         int first, int weights);
/* One tap, on each of so many pixels along W. */
lite_window lite_window_over_line(size_t pixels);
/* Whether there is one tap, and it never falls on padding. */
bool lite_window_is_pointwise(const lite_window *window);

/* The distance of `count` elements along an axis. An axis of length 1 may have any stride. */
static inline ptrdiff_t lite_distance(const lite_view *view, int axis, ptrdiff_t count) {
    return (size_t)count < view->shape[axis] ? count * view->strides[axis] : 0;
}

/* The i in [0, count) for which low <= start + i * step < high. */
static inline lite_range lite_range_within(ptrdiff_t start, ptrdiff_t step, ptrdiff_t count,
                                           ptrdiff_t low, ptrdiff_t high) {
    const ptrdiff_t last = start + (count - 1) * step;
    const ptrdiff_t end = last < high     ? count
                          : start >= high ? 0
                                          : (high - start + step - 1) / step;
    const ptrdiff_t begin = start >= low ? 0 : (low - start + step - 1) / step;
    return (lite_range){begin < end ? begin : end, end};
}

static inline ptrdiff_t lite_window_position(const lite_window_axis *axis, ptrdiff_t out,
                                             ptrdiff_t tap) {
    return out * axis->stride + tap * axis->dilation - axis->pad_before;
}

static inline size_t lite_tap_number(const lite_window *window, ptrdiff_t z, ptrdiff_t y,
                                     ptrdiff_t x) {
    return (size_t)((z * window->height.size + y) * window->width.size + x);
}

/* The taps of window `out` that fall on the image. */
static inline lite_range lite_window_taps(const lite_window_axis *axis, ptrdiff_t out) {
    return lite_range_within(lite_window_position(axis, out, 0), axis->dilation, axis->size, 0,
                             axis->in);
}

/* The taps that count in a mean. A window may reach past the padding, if the number of windows was
 * rounded up, and that part never counts. */
static inline size_t lite_window_counted(const lite_window_axis *axis, ptrdiff_t out,
                                         bool counts_padding) {
    const lite_range taps =
        counts_padding ? lite_range_within(out * axis->stride, axis->dilation, axis->size, 0,
                                           axis->pad_before + axis->in + axis->pad_after)
                       : lite_window_taps(axis, out);
    return lite_length(taps);
}
