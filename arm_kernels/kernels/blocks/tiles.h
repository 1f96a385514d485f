/* What the kernels of a product with blocks do.
 *
 * Inputs are staged in tiles of rows, and each tile in spans that lie within one block. A span
 * holds a scale for each row, then a sum for each row, and then for each 8 inputs those of each
 * row. They are signed bytes or floats. With the sum, zero points stay out of the inner loop. */
#pragma once

#include "kernels/blocks/panels.h"
#include "kernels/gemm/tiles.h"

enum { LITE_STAGED_RUN = 8, LITE_LONGEST_SPAN = 32 };

typedef struct {
    size_t height;      /* rows in a tile: 1, or the kernel's `tile_rows` */
    size_t span, spans; /* 16 or 32 inputs, and how many such cover the blocks */
    size_t span_bytes, tile_bytes;
} lite_staging;

/* Puts a row of `depth` inputs, and then zeros, in its place in a tile. */
typedef void lite_stage_row(uint8_t *tile, size_t row, const float *inputs, size_t depth,
                            const lite_staging *staging, size_t bits);

enum { LITE_MOST_TILE_OUTPUTS = 2 * LITE_PANEL_OUTPUTS };

/* Some staged rows times at most the kernel's `tile_panels`. Strides are in bytes. */
typedef struct {
    const lite_block_panels *panels;
    const lite_staging *staging;
    const lite_epilogue *epilogue;
    const uint8_t *tiles, *panel;
    size_t rows, outputs;
    uint8_t *result;
    const uint8_t *residual; /* may be NULL */
    ptrdiff_t result_stride, residual_stride;
    float scales[LITE_MOST_TILE_OUTPUTS], bias[LITE_MOST_TILE_OUTPUTS];
} lite_block_product;

/* For many rows of exact inputs, it pays to turn a panel into floats and leave those to a GEMM. */
enum { LITE_MOST_EXPANDED_ROWS = 144 };

typedef struct {
    const lite_gemm_functions *gemm; /* it takes a panel's outputs in one tile */
    lite_rows inputs;                /* in place of the product's tiles */
    size_t depth;
} lite_expansion;

/* Of a "block_bytes" or "block_floats" kernel. */
typedef struct {
    size_t tile_rows, tile_panels;
    bool takes_one_row;        /* as a tile of that height */
    lite_stage_row *stage_row; /* NULL if that of a lesser set is to be used */
    void (*multiply)(const lite_block_product *product);
    /* Only those on floats have it. */
    void (*multiply_expanded)(const lite_block_product *product, const lite_expansion *expansion);
} lite_block_functions;
