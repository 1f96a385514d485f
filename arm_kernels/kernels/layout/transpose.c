/* Transposes matrices in register tiles. Compiled once per vector instruction set.
 *
 * Each lane transposes a square of its own, so no shuffle crosses lanes. Tiles at an edge move
 * back to overlap their neighbours, so there is no scalar tail. */
#include "kernels/layout/block.h"
#include "kernels/layout/squares.h"

enum { TILE_BYTES = 32 }; /* written to each destination row by one full tile */

/* Walks down the rows of a tile. With one access per row it moves on at every second row and
 * reaches the other through an index register; with more it moves on at each, so that ARM can
 * pair them. `row` counts up from 0, and both it and `accesses` are constants. */
LITE_INLINE uint8_t *walk(const uint8_t **at, int row, int accesses, ptrdiff_t stride) {
    const int step = accesses > 1 && VEC_LANES == 1 ? 1 : 2;
    if (row && row % step == 0) *at = opaque(*at + step * stride);
    return (uint8_t *)*at + row % step * stride;
}

/* ---- Full tiles ---- */

typedef struct {
    int width, cols; /* constants */
    ptrdiff_t src_stride, dst_stride;
} full_tile;

LITE_INLINE size_t tile_rows(int width) { return TILE_BYTES / (size_t)width; }

/* Tiles side by side read the same lines, so each prefetches for its share of the rows. */
LITE_INLINE size_t tiles_per_line(full_tile t) {
    return (size_t)(LITE_CACHE_LINE / (t.cols * t.width));
}

/* Moves `down` x `across` squares at once. Lanes are stacked along the rows, so each result is a
 * whole vector of one destination row. The first `fetches` rows prefetch `ahead` of themselves. */
LITE_INLINE void move_squares(const uint8_t *src, const uint8_t *dst, int down, int fetches,
                              ptrdiff_t ahead, full_tile t) {
    const int side = lane_elements(t.width), across = t.cols / side;
    const uint8_t *lower = VEC_LANES > 1 ? opaque(src + side * t.src_stride) : src;
    vec squares[2][2][MAX_VECTORS];
    LITE_UNROLL
    for (int row = 0; row < down * side; row++) {
        const uint8_t *first = walk(&src, row, across, t.src_stride);
        const uint8_t *second = VEC_LANES > 1 ? walk(&lower, row, across, t.src_stride) : first;
        if (row < fetches) prefetch(first, ahead);
        LITE_UNROLL
        for (int x = 0; x < across; x++)
            squares[row / side][x][row % side] =
                vec_load_lanes(first + x * LANE_BYTES, second + x * LANE_BYTES);
    }
    LITE_UNROLL
    for (int x = 0; x < across; x++) {
        LITE_UNROLL
        for (int y = 0; y < down; y++) transpose_square(squares[y][x], t.width);
        LITE_UNROLL
        for (int i = 0; i < side; i++) {
            uint8_t *to = walk(&dst, x * side + i, down, t.dst_stride);
            LITE_UNROLL
            for (int y = 0; y < down; y++) vec_store(to + y * VEC_BYTES, squares[y][x][i]);
        }
    }
}

LITE_INLINE void move_full_tile(const uint8_t *src, uint8_t *dst, ptrdiff_t ahead, full_tile t) {
    const int high = TILE_BYTES / VEC_BYTES; /* in vectors */
    const int down = high * t.cols <= VEC_REGISTERS / 2 ? high : 1;
    const int fetches = (int)(tile_rows(t.width) / tiles_per_line(t));
    LITE_UNROLL
    for (int y = 0; y < high; y += down)
        move_squares(src + y * lane_elements(t.width) * t.src_stride, dst + y * VEC_BYTES, down,
                     y ? 0 : fetches, ahead, t);
}

/* One tile of columns, through all rows of a strip, of which `spare` do not fill a tile. */
LITE_INLINE void move_columns(const uint8_t *src, uint8_t *dst, size_t rows, size_t spare,
                              ptrdiff_t ahead, full_tile t) {
    const size_t height = tile_rows(t.width);
    const uint8_t *end = dst + (rows - spare) * (size_t)t.width;
    do {
        move_full_tile(src, dst, ahead, t);
        src = opaque(src + lite_step(height, t.src_stride));
        dst += TILE_BYTES;
    } while (dst != end);
    if (spare)
        move_full_tile(src - lite_step(height - spare, t.src_stride),
                       dst - (height - spare) * (size_t)t.width, ahead, t);
}

/* Where the next strip will put these columns. */
LITE_INLINE void prefetch_columns(const uint8_t *dst, size_t bytes, full_tile t) {
    for (size_t done = 0; done < bytes; done += LITE_CACHE_LINE) {
        const uint8_t *column = dst;
        LITE_UNROLL
        for (int c = 0; c < t.cols; c++)
            prefetch(walk(&column, c, 2, t.dst_stride), (ptrdiff_t)(bytes + done));
    }
}

LITE_INLINE ptrdiff_t ahead_of_column(size_t col, ptrdiff_t ahead, full_tile t) {
    const ptrdiff_t share = lite_step(tile_rows(t.width) / tiles_per_line(t), t.src_stride);
    return ahead + lite_step(col / (size_t)t.cols % tiles_per_line(t), share);
}

/* A strip of whole tiles. */
LITE_INLINE void move_even_strip(const uint8_t *src, uint8_t *dst, size_t rows, size_t cols,
                                 ptrdiff_t ahead, full_tile t) {
    for (size_t c = 0; c < cols; c += (size_t)t.cols)
        move_columns(src + c * (size_t)t.width, dst + lite_step(c, t.dst_stride), rows, 0,
                     ahead_of_column(c, ahead, t), t);
}

/* The commonest tile has the least work to hide overhead behind, so it gets all the registers. */
LITE_NOINLINE void move_even_strip_x32(const uint8_t *src, uint8_t *dst, size_t rows, size_t cols,
                                       ptrdiff_t ahead, ptrdiff_t src_stride,
                                       ptrdiff_t dst_stride) {
    move_even_strip(src, dst, rows, cols, ahead, (full_tile){4, 8, src_stride, dst_stride});
}

LITE_INLINE void move_strip(const uint8_t *src, uint8_t *dst, size_t rows, size_t cols,
                            ptrdiff_t ahead, bool prefetches_dst, full_tile t) {
    const size_t step = (size_t)t.cols, spare = rows % tile_rows(t.width);
    const size_t even = prefetches_dst || spare ? 0 : cols / step * step;
    if (t.width == 4 && t.cols == 8)
        move_even_strip_x32(src, dst, rows, even, ahead, t.src_stride, t.dst_stride);
    else
        move_even_strip(src, dst, rows, even, ahead, t);
    for (size_t c = even; c < cols; c += step) {
        const size_t col = lite_min(c, cols - step);
        uint8_t *to = dst + lite_step(col, t.dst_stride);
        if (prefetches_dst) prefetch_columns(to, rows * (size_t)t.width, t);
        move_columns(src + col * (size_t)t.width, to, rows, spare, ahead_of_column(c, ahead, t), t);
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
        const uint8_t *row = walk(&src, i, 1, t.src_stride), *next = row + t.src_lane;
        v[i] = half_loads ? vec_load_half_lanes(row, next) : vec_load_lanes(row, next);
    }
    transpose_lanes(v, t.rows, t.cols, t.width);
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

LITE_DEFINE_MOVER(transpose_x8, LITE_MOVES_TILES, can_transpose, move, 1);
LITE_DEFINE_MOVER(transpose_x16, LITE_MOVES_TILES, can_transpose, move, 2);
LITE_DEFINE_MOVER(transpose_x32, LITE_MOVES_TILES, can_transpose, move, 4);
LITE_DEFINE_MOVER(transpose_x64, LITE_MOVES_TILES, can_transpose, move, 8);

const lite_kernel LITE_FOR_ISA(lite_transpose_kernels)[] = {
    LITE_KERNEL("transpose_x8", "permute", "x8", "any", &transpose_x8),
    LITE_KERNEL("transpose_x16", "permute", "x16", "any", &transpose_x16),
    LITE_KERNEL("transpose_x32", "permute", "x32", "any", &transpose_x32),
    LITE_KERNEL("transpose_x64", "permute", "x64", "any", &transpose_x64),
    {{0}, NULL},
};
