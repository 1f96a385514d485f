/* Transposes matrices in register tiles. Compiled once per vector instruction set.
 *
 * Each lane transposes a square of its own, so no shuffle crosses lanes. Tiles at an edge move
 * back to overlap their neighbours, so there is no scalar tail. */
#include "kernels/layout/block.h"
#include "kernels/layout/shuffles.h"

enum { TILE_BYTES = 32 }; /* written to each destination row by one full tile */

LITE_INLINE int lane_elements(int width) { return LANE_BYTES / width; }

/* Rows are addressed in fours, which x86 and ARM can both do from one base register. `row` is a
 * constant, and the compiler computes each base once. */
LITE_INLINE uint8_t *row_at(const uint8_t *base, int row, ptrdiff_t stride) {
    LITE_UNROLL
    for (int i = 0; i < row / 4; i++) base = opaque(base + 4 * stride);
    return row % 4 == 3 ? opaque(base + stride) + 2 * stride : (uint8_t *)base + row % 4 * stride;
}

/* ---- Full tiles ---- */

typedef struct {
    int width, cols; /* constants */
    ptrdiff_t src_stride, dst_stride;
} full_tile;

LITE_INLINE size_t tile_rows(int width) { return TILE_BYTES / (size_t)width; }

/* Lanes are stacked along the rows, so each result is a whole vector of one destination row. */
LITE_INLINE void move_square(const uint8_t *src, const uint8_t *dst, int first_row, int first_col,
                             full_tile t) {
    const int side = lane_elements(t.width), half = side / 2;
    if (first_col) src = opaque(src + first_col * t.width);
    /* After the first round, the left and right columns are independent. Finishing one set before
     * starting the other lets 16 registers hold a tile of bytes. */
    vec sets[2][MAX_VECTORS / 2];
    LITE_UNROLL
    for (int i = 0; i < half; i++) {
        vec pair[2];
        LITE_UNROLL
        for (int j = 0; j < 2; j++) {
            const int row = first_row + i + j * half;
            pair[j] = vec_load_lanes(row_at(src, row, t.src_stride),
                                     row_at(src, row + side * (VEC_LANES - 1), t.src_stride));
        }
        sets[0][i] = vec_zip_low(pair[0], pair[1], t.width);
        sets[1][i] = vec_zip_high(pair[0], pair[1], t.width);
    }
    LITE_UNROLL
    for (int set = 0; set < 2; set++) {
        zip_rounds(sets[set], half, t.width, log2_of(half));
        LITE_UNROLL
        for (int i = 0; i < half; i++)
            vec_store(row_at(dst, first_col + set * half + i, t.dst_stride) + first_row * t.width,
                      sets[set][i]);
    }
}

LITE_INLINE void move_full_tile(const uint8_t *src, uint8_t *dst, full_tile t) {
    const int side = lane_elements(t.width);
    LITE_UNROLL
    for (int col = 0; col < t.cols; col += side) {
        LITE_UNROLL
        for (int row = 0; row < (int)tile_rows(t.width); row += side * VEC_LANES)
            move_square(src, dst, row, col, t);
    }
}

/* Tiles side by side read the same lines, so each prefetches for its share of the rows. */
LITE_INLINE size_t tiles_per_line(full_tile t) {
    return (size_t)(LITE_CACHE_LINE / (t.cols * t.width));
}

/* One tile of columns, through all rows of a strip. */
LITE_INLINE void move_columns(const uint8_t *src, uint8_t *dst, size_t rows, ptrdiff_t ahead,
                              full_tile t) {
    const size_t height = tile_rows(t.width), spare = rows % height;
    const uint8_t *end = dst + (rows - spare) * (size_t)t.width;
    do {
        const uint8_t *later = opaque((const uint8_t *)((uintptr_t)src + (uintptr_t)ahead));
        LITE_UNROLL
        for (int i = 0; i < (int)(height / tiles_per_line(t)); i++)
            prefetch(later, i * t.src_stride);
        move_full_tile(src, dst, t);
        src = row_at(src, (int)height, t.src_stride);
        dst = opaque(dst + TILE_BYTES);
    } while (dst != end);
    if (spare)
        move_full_tile(src - lite_step(height - spare, t.src_stride),
                       dst - (height - spare) * (size_t)t.width, t);
}

LITE_NOINLINE void prefetch_columns(const uint8_t *dst, size_t bytes, size_t cols,
                                    ptrdiff_t stride) {
    for (size_t c = 0; c < cols; c++, dst += stride)
        for (size_t i = 0; i < bytes; i += LITE_CACHE_LINE) prefetch(dst, (ptrdiff_t)(bytes + i));
}

LITE_INLINE void move_strip(const uint8_t *src, uint8_t *dst, size_t rows, size_t cols,
                            ptrdiff_t ahead, bool prefetches_dst, full_tile t) {
    const size_t step = (size_t)t.cols, turns = tiles_per_line(t);
    const ptrdiff_t share = lite_step(tile_rows(t.width) / turns, t.src_stride);
    for (size_t c = 0; c < cols; c += step) {
        const size_t col = lite_min(c, cols - step);
        if (prefetches_dst)
            prefetch_columns(dst + lite_step(col, t.dst_stride), rows * (size_t)t.width, step,
                             t.dst_stride);
        move_columns(src + col * (size_t)t.width, dst + lite_step(col, t.dst_stride), rows,
                     ahead + lite_step(c / step % turns, share), t);
    }
}

LITE_INLINE void move_by_strips(const lite_block *block, const uint8_t *src, uint8_t *dst,
                                int width, int tile_cols) {
    const lite_axis planes = block->planes, rows = block->rows, cols = block->cols;
    const size_t strip = block->tiling.strip, least = tile_rows(width);
    const ptrdiff_t ahead = block->tiling.ahead;
    for (size_t p = 0; p < planes.count; p++) {
        uint8_t *plane = dst + lite_step(p, planes.dst);
        const size_t lead = lite_rows_to_line(block, plane);
        for (size_t r = 0, height; r < rows.count; r += height) {
            const size_t left = rows.count - r;
            height = lead && !r ? lead : left < strip + least ? left : strip;
            move_strip(src + lite_step(p, planes.src) + lite_step(r, rows.src),
                       plane + r * (size_t)width, lite_max(height, least), cols.count, ahead,
                       block->tiling.prefetches_dst,
                       (full_tile){width, tile_cols, rows.src, cols.dst});
        }
    }
}

/* ---- Small tiles, for matrices too narrow for a full one: a lane or half a lane each way ---- */

typedef struct {
    int width, rows, cols; /* constants; the size is per lane */
    ptrdiff_t src_stride, dst_stride;
    ptrdiff_t src_lane, dst_lane; /* from one lane's square to the next */
} small_tile;

LITE_INLINE void move_small_tile(const uint8_t *src, uint8_t *dst, small_tile t) {
    const int side = lane_elements(t.width), count = t.rows * t.cols / side;
    const bool half_loads = t.cols < side;
    vec v[MAX_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < t.rows; i++) {
        const uint8_t *row = row_at(src, i, t.src_stride), *next = row + t.src_lane;
        v[i] = half_loads ? vec_load_half_lanes(row, next) : vec_load_lanes(row, next);
    }
    /* On half-full vectors, the first round leaves all the data in its even results. */
    if (half_loads) {
        LITE_UNROLL
        for (int i = 0; i < count; i++) v[i] = vec_zip_low(v[i], v[i + count], t.width);
    }
    zip_rounds(v, count, t.width, log2_of(t.rows) - half_loads);
    LITE_UNROLL
    for (int i = 0; i < count; i++) {
        if (t.rows == side)
            vec_store_lanes(dst + i * t.dst_stride, t.dst_lane, v[i]);
        else
            vec_store_half_lanes(dst + 2 * i * t.dst_stride, t.dst_stride, t.dst_lane, v[i]);
    }
}

LITE_INLINE void move_by_small_tiles(const lite_block *block, const uint8_t *src, uint8_t *dst,
                                     int width, int lane_rows, int lane_cols) {
    const lite_axis planes = block->planes, rows = block->rows, cols = block->cols;
    small_tile tile = {width, lane_rows, lane_cols, rows.src, cols.dst, 0, 0};
    size_t row_step = (size_t)lane_rows, col_step = (size_t)lane_cols;
    /* Lanes go along whichever axis has room. If neither has, they all do the same square. */
    if (rows.count >= row_step * VEC_LANES && rows.count >= cols.count) {
        tile.src_lane = lane_rows * rows.src, tile.dst_lane = lane_rows * width;
        row_step *= VEC_LANES;
    } else if (cols.count >= col_step * VEC_LANES) {
        tile.src_lane = lane_cols * width, tile.dst_lane = lane_cols * cols.dst;
        col_step *= VEC_LANES;
    }
    /* The short axis is finished first. It takes few tiles, so the order of those is immaterial. */
    const size_t strip = lite_max(row_step, LITE_CACHE_LINE / (size_t)width);
    for (size_t p = 0; p < planes.count; p++)
        for (size_t first = 0; first < rows.count; first += strip)
            for (size_t c = 0; c < cols.count; c += col_step)
                for (size_t r = first; r < lite_min(first + strip, rows.count); r += row_step) {
                    const size_t row = lite_min(r, rows.count - row_step);
                    const size_t col = lite_min(c, cols.count - col_step);
                    move_small_tile(opaque(src + lite_step(p, planes.src) +
                                           lite_step(row, rows.src) + col * (size_t)width),
                                    opaque(dst + lite_step(p, planes.dst) +
                                           lite_step(col, cols.dst) + row * (size_t)width),
                                    tile);
                }
}

/* ---- The kernels ---- */

LITE_INLINE int least_side(int width) { return width == 8 ? 2 : lane_elements(width) / 2; }

LITE_INLINE void move_narrow(const lite_block *block, const uint8_t *src, uint8_t *dst, int width) {
    const int side = lane_elements(width), half = least_side(width);
    const bool short_rows = block->rows.count < (size_t)side;
    const bool short_cols = block->cols.count < (size_t)side;
    if (half == side || (!short_rows && !short_cols))
        move_by_small_tiles(block, src, dst, width, side, side);
    else if (!short_rows)
        move_by_small_tiles(block, src, dst, width, side, half);
    else if (!short_cols)
        move_by_small_tiles(block, src, dst, width, half, side);
    else
        move_by_small_tiles(block, src, dst, width, half, half);
}

LITE_INLINE void move(const lite_block *block, const uint8_t *src, uint8_t *dst, int width) {
    const int side = lane_elements(width);
    if (block->rows.count < tile_rows(width) || block->cols.count < (size_t)side)
        move_narrow(block, src, dst, width);
    /* Wide elements make small squares, so two go side by side and share their overhead. */
    else if (width >= 4 && block->cols.count >= 2 * (size_t)side && !block->tiling.cols_conflict)
        move_by_strips(block, src, dst, width, 2 * side);
    else
        move_by_strips(block, src, dst, width, side);
}

static bool can_transpose(const lite_block *block, int width) {
    return block->width == (size_t)width && !block->padding && block->rows.dst == width &&
           block->cols.src == width &&
           lite_min(block->rows.count, block->cols.count) >= (size_t)least_side(width);
}

/* Binds the constant that makes one kernel of the functions above. */
#define DEFINE_MOVER(name, width)                                                                  \
    static bool accepts_##name(const lite_block *block) { return can_transpose(block, width); }    \
    static void move_##name(const lite_block *block, const uint8_t *src, uint8_t *dst) {           \
        move(block, src, dst, width);                                                              \
    }                                                                                              \
    static const lite_mover name = {LITE_MOVES_TILES, accepts_##name, move_##name, NULL}

DEFINE_MOVER(transpose_x8, 1);
DEFINE_MOVER(transpose_x16, 2);
DEFINE_MOVER(transpose_x32, 4);
DEFINE_MOVER(transpose_x64, 8);

const lite_kernel LITE_FOR_ISA(lite_transpose_kernels)[] = {
    LITE_KERNEL("transpose_x8", "permute", "x8", "any", &transpose_x8),
    LITE_KERNEL("transpose_x16", "permute", "x16", "any", &transpose_x16),
    LITE_KERNEL("transpose_x32", "permute", "x32", "any", &transpose_x32),
    LITE_KERNEL("transpose_x64", "permute", "x64", "any", &transpose_x64),
    {{0}, NULL},
};
