/* What the blend step and its kernels share. */
#pragma once

#include "kernels/gather/tiles.h"

enum { LITE_BLEND_ROWS = 4 }; /* that share one reading of their indices */

typedef struct lite_blend lite_blend;

typedef struct {
    void (*blend_tile)(const lite_blend *blend, const lite_tile *tile);
} lite_blend_functions;

struct lite_blend {
    const lite_blend_functions *kernel;
    lite_loops loops;
    lite_tiling tiling;
    lite_dtype result_type, input_type;
    size_t taps;
    uint32_t last;                         /* the highest index */
    ptrdiff_t input_stride;                /* from one index to the next */
    ptrdiff_t index_stride, weight_stride; /* from one tap to the next */
};

/* How far from the first the element lies that one of the taps at `indices` picks. */
LITE_INLINE ptrdiff_t lite_tap_offset(const lite_blend *b, const uint8_t *indices, size_t tap) {
    const uint32_t index = *(const uint32_t *)(indices + lite_offset(tap, b->index_stride));
    return lite_offset(lite_min(index, b->last), b->input_stride);
}
