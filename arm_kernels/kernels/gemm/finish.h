/* Any epilogue, as a pass over results that are still in the cache. */
#pragma once

#include "kernels/gemm/activations.h"
#include "kernels/gemm/tiles.h"
#include "simd/partial.h"

LITE_INLINE void finish_rows(const lite_product *product, lite_epilogue e,
                             lite_activation activation) {
    const lite_product p = *product;
    const size_t cols = p.cols * p.panels;
    for (size_t row = 0; row < p.rows; row++)
        for (size_t col = 0; col < cols; col += VF32_COUNT) {
            const size_t left = cols - col;
            vf32 x = vf32_load_first(lite_row(p.c, row) + col, left, 0);
            if (p.before.first)
                x = vf32_add(x, vf32_load_first(lite_row(p.before, row) + col, left, 0));
            x = vf32_activate(x, activation, vf32_splat(e.a), vf32_splat(e.b));
            x = vf32_fma(x, vf32_splat(e.gain), vf32_splat(e.offset));
            if (p.after.first)
                x = vf32_add(x, vf32_load_first(lite_row(p.after, row) + col, left, 0));
            vf32_store_first(lite_row(p.c, row) + col, x, left);
        }
}

static void finish(const lite_product *p, const lite_epilogue *e) {
    switch (e->activation) {
    case LITE_ACTIVATION_SWISH: finish_rows(p, *e, LITE_ACTIVATION_SWISH); break;
    case LITE_ACTIVATION_GELU: finish_rows(p, *e, LITE_ACTIVATION_GELU); break;
    default: finish_rows(p, *e, e->activation);
    }
}
