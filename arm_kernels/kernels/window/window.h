/* A window that slides over three spatial axes; steps with fewer give the others length 1. */
#pragma once

#include "program/step.h"

/* The axes of an image view. */
enum { LITE_N, LITE_D, LITE_H, LITE_W, LITE_C };

/* A step's first parameters are these five for each axis in turn. */
typedef struct {
    ptrdiff_t size, stride, dilation, pad_before, pad_after;
    ptrdiff_t in, out; /* the lengths of the image and of the grid of windows */
} lite_window_axis;

enum { LITE_WINDOW_PARAMS = 15 };

typedef struct {
    lite_window_axis axes[3];
    size_t taps;
} lite_window;

/* The bounds keep all products of positions and strides far from overflow. */
static inline bool lite_window_init(lite_window *window, const int64_t *params, const size_t *in,
                                    const size_t *out) {
    int64_t taps = 1;
    for (int i = 0; i < 3; i++, params += 5) {
        for (int j = 0; j < 5; j++)
            if (params[j] < (j < 3) || params[j] > 1 << 28) return false;
        taps *= params[0];
        if (taps > 1 << 24 || in[i] > 1 << 28 || out[i] > 1 << 28 ||
            params[0] * params[2] + (int64_t)out[i] * params[1] > 1 << 30)
            return false;
        window->axes[i] = (lite_window_axis){
            (ptrdiff_t)params[0], (ptrdiff_t)params[1], (ptrdiff_t)params[2], (ptrdiff_t)params[3],
            (ptrdiff_t)params[4], (ptrdiff_t)in[i],     (ptrdiff_t)out[i]};
    }
    window->taps = (size_t)taps;
    return true;
}

static inline ptrdiff_t lite_window_position(const lite_window_axis *axis, ptrdiff_t out,
                                             ptrdiff_t tap) {
    return out * axis->stride + tap * axis->dilation - axis->pad_before;
}

typedef struct {
    ptrdiff_t begin, end;
} lite_range;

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
    return (size_t)(taps.end - taps.begin);
}

static inline bool lite_has_dense_channels(const lite_view *image) {
    return image->shape[LITE_C] <= 1 || image->strides[LITE_C] == sizeof(float);
}
