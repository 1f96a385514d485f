/* Transposes in squares that are a cache line each way, for AVX-512.
 *
 * A square of 4-byte elements uses up each line at once, so lines that share a set cannot evict
 * each other too early, and nothing is staged. Narrower elements take four tiles, each a lane wide.
 */
#include "kernels/layout/block.h"
#include "kernels/layout/squares.h"

enum { LINE = LITE_CACHE_LINE, SHORT_ROW_LINES = 4, ROUND_STRIDE = 1024 };

/* The first three fields are constants. */
typedef struct {
    int width;
    bool streams, prefetches;
    ptrdiff_t src_stride, dst_stride, ahead;
} walk;

LITE_INLINE void store_line(uint8_t *dst, vec line, walk w) {
    w.streams ? vf32_stream((float *)dst, (vf32)line) : vec_store(dst, line);
}

/* Loading halves from rows that are eight apart saves a round of shuffles. */
LITE_INLINE void move_square_x32(const uint8_t *src, uint8_t *dst, walk w) {
    enum { HALF = 8 };
    const uint8_t *lower = src + HALF * w.src_stride;
    vec v[2][HALF];
    LITE_UNROLL
    for (int i = 0; i < HALF; i++) {
        if (i) src = opaque(src + w.src_stride), lower = opaque(lower + w.src_stride);
        if (w.prefetches) prefetch(src, w.ahead), prefetch(lower, w.ahead);
        v[0][i] = vec_load_halves(src, lower);
        v[1][i] = vec_load_halves(src + LINE / 2, lower + LINE / 2);
    }
    LITE_UNROLL
    for (int half = 0; half < 2; half++) {
        transpose_square(v[half], 4), transpose_square(v[half] + 4, 4);
        LITE_UNROLL
        for (int i = 0; i < HALF; i++) {
            if (half || i) dst = opaque(dst + w.dst_stride);
            store_line(dst, vec_join_lanes(v[half][i % 4], v[half][4 + i % 4], i / 4), w);
        }
    }
}

/* A line of rows by a lane of columns. Each of a square's tiles prefetches for one `quarter`. */
LITE_INLINE void move_tile(const uint8_t *src, uint8_t *dst, size_t quarter, walk w) {
    const int side = lane_elements(w.width);
    const ptrdiff_t lane_stride = side * w.src_stride;
    const uint8_t *lower = src + 2 * lane_stride;
    vec v[MAX_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < side; i++) {
        if (i) src = opaque(src + w.src_stride), lower = opaque(lower + w.src_stride);
        if (w.prefetches) prefetch(src, w.ahead + lite_step(quarter, lane_stride));
        v[i] = vec_load_quarters(src, lower, lane_stride);
    }
    transpose_square(v, w.width);
    LITE_UNROLL
    for (int i = 0; i < side; i++) store_line(i ? dst = opaque(dst + w.dst_stride) : dst, v[i], w);
}

/* The square at `row` and `col`. What would pass an edge moves back to overlap its neighbour. */
LITE_INLINE void move_square(const uint8_t *src, uint8_t *dst, size_t row, size_t col, size_t cols,
                             walk w) {
    const size_t width = (size_t)w.width, tiles = width == 4 ? 1 : VEC_LANES;
    const size_t across = LINE / width / tiles;
    src += lite_step(row, w.src_stride), dst += row * width;
    for (size_t tile = 0; tile < tiles && col < cols; tile++, col += across) {
        const size_t x = lite_min(col, cols - across);
        if (width == 4)
            move_square_x32(src + x * width, dst + lite_step(x, w.dst_stride), w);
        else
            move_tile(src + x * width, dst + lite_step(x, w.dst_stride), tile, w);
    }
}

static bool is_ragged(const lite_block *block) { return block->cols.dst % LINE; }

static bool is_round(const lite_block *block) { return block->cols.dst % ROUND_STRIDE == 0; }

/* The lines that a strip writes to each column. More leave fewer half written where they straddle
 * squares, and reach more sets of each cache where the stride is round. */
static size_t strip_lines(const lite_block *block) {
    return is_ragged(block) || is_round(block) ? 4 : block->streams ? 2 : 1;
}

/* Each strip of rows goes through a band of columns. Short rows are one run in any order, so wide
 * elements then take all rows at once, which writes long runs too. */
LITE_INLINE void move_plane(const lite_block *block, const uint8_t *src, uint8_t *dst, walk w) {
    const size_t rows = block->rows.count, cols = block->cols.count, side = LINE / (size_t)w.width;
    const size_t short_row = SHORT_ROW_LINES * side;
    const size_t band = is_round(block) && !w.streams ? short_row : cols;
    const size_t strip = cols <= short_row && w.width == 4 && !w.prefetches && !is_ragged(block)
                             ? rows
                             : strip_lines(block) * side;
    w.src_stride = block->rows.src, w.dst_stride = block->cols.dst;
    w.ahead = cols <= short_row ? lite_step(strip, w.src_stride) : (w.streams ? 2 : 1) * LINE;
    for (size_t left = 0; left < cols; left += band)
        for (size_t top = 0; top < rows; top += strip)
            for (size_t col = left; col < lite_min(left + band, cols); col += side)
                for (size_t row = top; row < lite_min(top + strip, rows); row += side)
                    move_square(src, dst, lite_min(row, rows - side), col, cols, w);
}

LITE_INLINE void move_planes(const lite_block *block, const uint8_t *src, uint8_t *dst, walk w) {
    const lite_axis planes = block->planes;
    for (size_t p = 0; p < planes.count; p++)
        move_plane(block, src + lite_step(p, planes.src), dst + lite_step(p, planes.dst), w);
}

/* The hardware follows only a square of wide elements. What the highest strips would prefetch does
 * not fit L1. */
LITE_INLINE void move(const lite_block *block, const uint8_t *src, uint8_t *dst, int width) {
    if (block->streams)
        move_planes(block, src, dst, (walk){width, true, true});
    else if (width < 4 ? !is_ragged(block) : is_round(block))
        move_planes(block, src, dst, (walk){width, false, true});
    else
        move_planes(block, src, dst, (walk){width, false, false});
}

/* Whether tiles of `side` move no more than one part in `parts` twice. */
static bool fills_tiles(size_t count, size_t side, size_t parts) {
    return count >= side && (lite_round_up(count, side) - count) * parts <= count;
}

static bool can_move(const lite_block *b, size_t width) {
    const size_t rows = b->rows.count, cols = b->cols.count, side = LINE / width;
    if (b->width != width || b->padding || !lite_is_dense(b->rows.dst, width) ||
        !lite_is_dense(b->cols.src, width) || !fills_tiles(rows, side, 8))
        return false;
    if (b->streams ? rows % side || is_ragged(b) : b->crowds_dst) return false;
    return width == 4 ? fills_tiles(cols, side, 8)
                      : !b->crowds_src && cols > side / 2 && fills_tiles(cols, side / VEC_LANES, 3);
}

/* Binds the constant that makes one kernel of the functions above. */
#define DEFINE_MOVER(name, width)                                                                  \
    static bool accepts_##name(const lite_block *block) { return can_move(block, width); }         \
    static void move_##name(const lite_block *block, const uint8_t *src, uint8_t *dst) {           \
        move(block, src, dst, width);                                                              \
    }                                                                                              \
    static const lite_mover name = {LITE_MOVES_LINES, accepts_##name, move_##name, NULL}

DEFINE_MOVER(lines_x8, 1);
DEFINE_MOVER(lines_x16, 2);
DEFINE_MOVER(lines_x32, 4);

const lite_kernel LITE_FOR_ISA(lite_transpose_lines_kernels)[] = {
    LITE_KERNEL("transpose_lines_x8", "permute", "x8", "any", &lines_x8),
    LITE_KERNEL("transpose_lines_x16", "permute", "x16", "any", &lines_x16),
    LITE_KERNEL("transpose_lines_x32", "permute", "x32", "any", &lines_x32),
    {{0}, NULL},
};
