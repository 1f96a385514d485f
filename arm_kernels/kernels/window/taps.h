/* What a "window" kernel does: combines the same taps for a run of pixels, channel by channel. */
#pragma once

#include "kernels/gemm/epilogue.h"

typedef enum { LITE_TAPS_WEIGHTED, LITE_TAPS_MAX, LITE_TAPS_MEAN } lite_tap_mode;

typedef struct {
    ptrdiff_t offset;     /* in bytes, from the run's source */
    const float *weights; /* one for each channel */
} lite_tap;

typedef struct {
    lite_tap_mode mode;
    const lite_tap *taps;
    size_t tap_count, pixels, channels;
    const uint8_t *src;
    uint8_t *dst;
    ptrdiff_t src_stride, dst_stride; /* in bytes, from pixel to pixel */
    const float *bias;
    float divisor;
    const lite_epilogue *epilogue; /* or NULL */
    const uint8_t *residual;
    ptrdiff_t residual_stride;
} lite_tap_run;

typedef struct {
    void (*combine)(const lite_tap_run *run);
} lite_tap_functions;
