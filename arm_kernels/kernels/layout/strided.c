/* Moves elements one at a time, so it takes any width and any strides. */
#include "kernels/layout/block.h"
#include "simd/vec.h"

/* A square of this side keeps its lines in L1 on both sides. */
enum { SQUARE = 32, SHORT_AXIS = 8 };

/* `piece` is a constant with piece <= width <= 2 * piece, or 0 for any width. Two overlapping
 * moves then cover odd widths such as 3. */
LITE_INLINE void move_element(uint8_t *dst, const uint8_t *src, size_t width, size_t piece) {
    if (!piece) {
        memcpy(dst, src, width);
        return;
    }
    memcpy(dst, src, piece);
    if (width != piece) memcpy(dst + width - piece, src + width - piece, piece);
}

LITE_INLINE void move_square(const uint8_t *src, uint8_t *dst, lite_axis outer, lite_axis inner,
                             size_t width, size_t piece) {
    for (size_t o = 0; o < outer.count; o++) {
        const uint8_t *from = src + lite_offset(o, outer.src);
        uint8_t *to = dst + lite_offset(o, outer.dst);
#pragma GCC unroll 4
        for (size_t i = 0; i < inner.count; i++)
            move_element(to + lite_offset(i, inner.dst), from + lite_offset(i, inner.src), width,
                         piece);
    }
}

static lite_axis part_of(lite_axis axis, size_t first, size_t most) {
    axis.count = lite_min(axis.count - first, most);
    return axis;
}

LITE_INLINE void move_planes(const lite_block *block, const uint8_t *src, uint8_t *dst,
                             size_t width, size_t piece) {
    const lite_axis planes = block->planes, rows = block->rows, cols = block->cols;
    const bool along_cols = rows.count < SHORT_AXIS && cols.count > rows.count;
    const lite_axis inner = along_cols ? cols : rows, outer = along_cols ? rows : cols;
    const bool crosses = outer.count > 1 && lite_abs(cols.src) < lite_abs(rows.src);
    const size_t inner_step = outer.count < SHORT_AXIS ? SHORT_AXIS * SQUARE
                              : crosses                ? SQUARE
                                                       : inner.count;
    for (size_t p = 0; p < planes.count; p++)
        for (size_t o = 0; o < outer.count; o += SQUARE)
            for (size_t i = 0; i < inner.count; i += inner_step)
                move_square(src + lite_offset(p, planes.src) + lite_offset(o, outer.src) +
                                lite_offset(i, inner.src),
                            dst + lite_offset(p, planes.dst) + lite_offset(o, outer.dst) +
                                lite_offset(i, inner.dst),
                            part_of(outer, o, SQUARE), part_of(inner, i, inner_step), width, piece);
}

static void move_elements(const lite_block *block, const uint8_t *src, uint8_t *dst) {
    const size_t width = block->width;
    switch (width) {
    case 1: move_planes(block, src, dst, 1, 1); return;
    case 2: move_planes(block, src, dst, 2, 2); return;
    case 3: move_planes(block, src, dst, 3, 2); return;
    case 4: move_planes(block, src, dst, 4, 4); return;
    case 8: move_planes(block, src, dst, 8, 8); return;
    case 16: move_planes(block, src, dst, 16, 16); return;
    }
    if (width < 8)
        move_planes(block, src, dst, width, 4);
    else if (width < 16)
        move_planes(block, src, dst, width, 8);
    else if (width <= 32)
        move_planes(block, src, dst, width, 16);
    else if (width <= 64)
        move_planes(block, src, dst, width, 32);
    else
        move_planes(block, src, dst, width, 0);
}

/* Padding is a broadcast of zeros, in slices if the element is wider than they are. */
static void write_padding(const lite_block *block, uint8_t *dst) {
    static const uint8_t zeros[LITE_CACHE_LINE];
    lite_block pad = *block;
    pad.rows.count = block->padding;
    pad.planes.src = pad.rows.src = pad.cols.src = 0;
    dst += lite_offset(block->rows.count, block->rows.dst);
    for (size_t done = 0; done < block->width; done += pad.width) {
        pad.width = lite_min(block->width - done, sizeof zeros);
        move_elements(&pad, zeros, dst + done);
    }
}

static void move(const lite_block *block, const uint8_t *src, uint8_t *dst) {
    move_elements(block, src, dst);
    if (block->padding) write_padding(block, dst);
}

static const lite_mover mover = {LITE_MOVES_ANY, .move = move};

const lite_kernel LITE_FOR_ISA(lite_strided_kernels)[] = {
    LITE_KERNEL("strided", "permute", "any", "any", &mover),
    {{0}, NULL},
};
