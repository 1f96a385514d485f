/* Cuts the two inner axes of a step's loops into tiles, which threads share. */
#pragma once

#include "program/step.h"

typedef struct {
    size_t rows, cols; /* of a whole tile */
    size_t down, across, count;
} lite_tiling;

typedef struct {
    uint8_t *corner[LITE_STEP_MAX_VIEWS];
    size_t rows, cols;
} lite_tile;

/* A tile has about that many elements, and `least_rows` if there are as many. */
static inline lite_tiling lite_tiling_of(const lite_loops *loops, size_t elements,
                                         size_t least_rows) {
    lite_tiling tiling = {.cols = lite_min(elements, loops->shape[0])};
    tiling.rows = lite_round_up(lite_divide_up(elements, tiling.cols), least_rows);
    tiling.across = lite_divide_up(loops->shape[0], tiling.cols);
    tiling.down = lite_divide_up(loops->shape[1], tiling.rows);
    tiling.count = lite_loops_count(loops, 2) * tiling.down * tiling.across;
    return tiling;
}

static inline lite_tile lite_tile_at(const lite_loops *loops, const lite_tiling *tiling,
                                     size_t number, uint8_t *const *origins) {
    const size_t left = number % tiling->across * tiling->cols;
    const size_t top = number / tiling->across % tiling->down * tiling->rows;
    lite_tile tile = {.rows = lite_min(tiling->rows, loops->shape[1] - top),
                      .cols = lite_min(tiling->cols, loops->shape[0] - left)};
    lite_loops_seek(loops, 2, number / tiling->across / tiling->down, origins, tile.corner);
    for (int v = 0; v < loops->views; v++)
        tile.corner[v] +=
            lite_offset(top, loops->strides[v][1]) + lite_offset(left, loops->strides[v][0]);
    return tile;
}

/* The first element of one of the tile's rows in a view. */
static inline uint8_t *lite_tile_row(const lite_loops *loops, const lite_tile *tile, int view,
                                     size_t row) {
    return tile->corner[view] + lite_offset(row, loops->strides[view][1]);
}

/* One of the tile's elements in each view. */
LITE_INLINE void lite_tile_element(const lite_loops *loops, const lite_tile *tile, int views,
                                   size_t row, size_t col, uint8_t **at) {
    for (int v = 0; v < views; v++)
        at[v] = lite_tile_row(loops, tile, v, row) + lite_offset(col, loops->strides[v][0]);
}
