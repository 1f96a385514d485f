/* Transposes in tiles that are a cache line each way, for AVX-512. A tile uses up every line that
 * it touches, so lines that share a set cannot evict each other too early, and nothing is staged.
 */
#include "kernels/layout/block.h"
#include "simd/vec.h"

enum { WIDTH = 4, SIDE = LITE_CACHE_LINE / WIDTH, HALF = SIDE / 2 };
enum { SHORT_ROW = 4 * SIDE, PREFETCH_BYTES = 2 * LITE_CACHE_LINE };

/* Transposes the four squares that four vectors hold in their 16-byte lanes. */
LITE_INLINE void transpose_lanes(vf32 *v) {
    LITE_UNROLL
    for (int round = 0; round < 2; round++) {
        const vf32 a = v[0], b = v[1], c = v[2], d = v[3];
        v[0] = vf32_zip_lanes(a, c, false), v[1] = vf32_zip_lanes(a, c, true);
        v[2] = vf32_zip_lanes(b, d, false), v[3] = vf32_zip_lanes(b, d, true);
    }
}

/* Loading halves from rows that are eight apart saves a round of shuffles. */
LITE_INLINE void move_tile(const uint8_t *src, ptrdiff_t src_stride, uint8_t *dst,
                           ptrdiff_t dst_stride, bool streams) {
    LITE_UNROLL
    for (int half = 0; half < 2; half++) {
        const uint8_t *upper = src + half * HALF * WIDTH, *lower = upper + HALF * src_stride;
        vf32 v[HALF];
        LITE_UNROLL
        for (int i = 0; i < HALF; i++) {
            if (i) upper = opaque(upper + src_stride), lower = opaque(lower + src_stride);
            if (streams) prefetch(half ? lower : upper, PREFETCH_BYTES);
            v[i] = vf32_load_halves(upper, lower);
        }
        transpose_lanes(v), transpose_lanes(v + 4);
        LITE_UNROLL
        for (int i = 0; i < HALF; i++) {
            if (half || i) dst = opaque(dst + dst_stride);
            const vf32 line = vf32_join_lanes(v[i % 4], v[4 + i % 4], i / 4);
            streams ? vf32_stream((float *)dst, line) : vf32_store(dst, line);
        }
    }
}

/* Tiles at an edge overlap their neighbours. */
LITE_INLINE void move_strips(const lite_block *block, const uint8_t *src, uint8_t *dst,
                             size_t width, bool streams) {
    const lite_axis rows = block->rows, cols = block->cols;
    for (size_t left = 0; left < cols.count; left += width)
        for (size_t r = 0; r < rows.count; r += SIDE)
            for (size_t c = left; c < left + width; c += SIDE) {
                const size_t row = lite_min(r, rows.count - SIDE),
                             col = lite_min(c, cols.count - SIDE);
                move_tile(src + lite_step(row, rows.src) + col * WIDTH, rows.src,
                          dst + lite_step(col, cols.dst) + row * WIDTH, cols.dst, streams);
            }
}

/* The source is read along its rows, unless they are so short that it is one run either way. */
static void move(const lite_block *block, const uint8_t *src, uint8_t *dst) {
    const size_t cols = block->cols.count;
    for (size_t p = 0; p < block->planes.count; p++) {
        const uint8_t *from = src + lite_step(p, block->planes.src);
        uint8_t *to = dst + lite_step(p, block->planes.dst);
        if (block->streams)
            move_strips(block, from, to, cols, true);
        else
            move_strips(block, from, to, cols <= SHORT_ROW ? SIDE : cols, false);
    }
}

static bool fills_tiles(size_t count) {
    return count >= SIDE && (lite_round_up(count, SIDE) - count) * 8 <= count;
}

static bool accepts(const lite_block *b) {
    const bool can_stream = b->rows.count <= b->cols.count && b->rows.count % SIDE == 0 &&
                            b->cols.dst % LITE_CACHE_LINE == 0;
    return b->width == WIDTH && !b->padding && b->rows.dst == WIDTH && b->cols.src == WIDTH &&
           fills_tiles(b->rows.count) && fills_tiles(b->cols.count) && (can_stream || !b->streams);
}

static const lite_mover mover = {LITE_MOVES_LINES, accepts, move, NULL};

const lite_kernel LITE_FOR_ISA(lite_transpose_lines_kernels)[] = {
    LITE_KERNEL("transpose_lines_x32", "permute", "x32", "any", &mover),
    {{0}, NULL},
};
