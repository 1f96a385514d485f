/* What a "gemm" kernel does: multiplies rows of A by one packed panel of B. */
#pragma once

#include "runtime/registry.h"

/* A is reached through pointers, one for each row and tap, so a convolution needs no im2col. They
 * are stored [tile of rows][tap][row in the tile]; rows past the last repeat it. */
typedef struct {
    size_t rows, cols;  /* cols is at most the panel's width */
    size_t taps, depth; /* each tap adds `depth` products, from `offset` floats into its row */
    size_t offset;
    const float *const *a;
    size_t a_tile_stride;  /* pointers from one tile of rows to the next */
    const float *panel;    /* [taps][depth][panel width] */
    const float *bias;     /* a panel's width of values to start from, or NULL to add to C */
    uint8_t *const *c;     /* the start of each row */
    size_t c_offset;       /* in floats */
    const float *row_bias; /* if not NULL, one value for each row to start from instead */
    /* Lines to prefetch meanwhile: `fetch_bytes` from each of `fetch_count` places. */
    uintptr_t fetch;
    size_t fetch_count, fetch_bytes;
    ptrdiff_t fetch_stride;
} lite_panel_product;

typedef struct {
    size_t tile_rows, panel_cols;
    void (*multiply)(const lite_panel_product *product);
    /* Packs `depth` rows of B that are dense and as wide as a panel. */
    void (*pack)(float *panel, const uint8_t *src, ptrdiff_t stride, size_t depth);
} lite_gemm_functions;
