/* Transposes matrices whose rows and columns are placed by tables. Compiled once per vector
 * instruction set. Lanes are stacked along the rows, and overlap if those are few. */
#include "kernels/layout/squares.h"

/* All constants. The size is per lane: a lane or half a lane each way. */
typedef struct {
    int width, rows, cols;
    bool joins_lanes;
} tile;

typedef struct {
    const uint8_t *src;
    uint8_t *dst;
    size_t rows, cols;
    const int32_t *row_sources, *col_destinations;
} matrix;

LITE_INLINE void move_tile(const uint8_t *src, uint8_t *dst, const int32_t *rows, size_t next_lane,
                           const int32_t *cols, tile t) {
    const int side = lane_elements(t.width);
    vec v[MAX_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < t.rows; i++) {
        const uint8_t *row = src + rows[i], *next = src + (rows + next_lane)[i];
        v[i] = t.cols < side ? vec_load_half_lanes(row, next) : vec_load_lanes(row, next);
    }
    transpose_lanes(v, t.rows, t.cols, t.width);
    const ptrdiff_t lane_stride = lite_offset(next_lane, t.width);
    LITE_UNROLL
    for (int i = 0; i < t.rows * t.cols / side; i++) {
        if (t.joins_lanes)
            vec_store(dst + cols[i], v[i]);
        else if (t.rows == side)
            vec_store_lanes(dst + cols[i], lane_stride, v[i]);
        else
            vec_store_half_lanes(dst + cols[2 * i], (ptrdiff_t)cols[2 * i + 1] - cols[2 * i],
                                 lane_stride, v[i]);
    }
}

LITE_INLINE void move_tiles(matrix m, tile t) {
    const size_t width = (size_t)t.width, cols = (size_t)t.cols;
    const size_t height = t.joins_lanes || VEC_LANES == 1 ? (size_t)t.rows * VEC_LANES : m.rows;
    for (size_t c = 0; c < m.cols; c += cols) {
        const size_t col = lite_min(c, m.cols - cols);
        const uint8_t *src = opaque(m.src + col * width);
        for (size_t r = 0; r < m.rows; r += height) {
            const size_t row = lite_min(r, m.rows - height);
            move_tile(src, opaque(m.dst + row * width), m.row_sources + row,
                      height - (size_t)t.rows, m.col_destinations + col, t);
        }
    }
}

LITE_INLINE void move_by_height(matrix m, int width, int cols) {
    const int side = lane_elements(width);
    if (m.rows >= (size_t)side * VEC_LANES)
        move_tiles(m, (tile){width, side, cols, true});
    else if (VEC_LANES > 1 && m.rows >= (size_t)side)
        move_tiles(m, (tile){width, side, cols, false});
    else if (least_side(width) < side)
        move_tiles(m, (tile){width, least_side(width), cols, false});
}

LITE_INLINE void move_by_size(matrix m, int width) {
    if (m.cols >= (size_t)lane_elements(width) || least_side(width) == lane_elements(width))
        move_by_height(m, width, lane_elements(width));
    else
        move_by_height(m, width, least_side(width));
}

LITE_NOINLINE void move_matrix(const matrix *m, size_t width) {
    switch (width) {
    case 1: move_by_size(*m, 1); break;
    case 2: move_by_size(*m, 2); break;
    case 4: move_by_size(*m, 4); break;
    default: move_by_size(*m, 8);
    }
}

/* The part of an axis that starts at `first`. The last one moves back to hold a whole tile. */
static lite_axis part_from(size_t *first, lite_axis axis, const lite_group *group, size_t width) {
    size_t count = lite_min(group->steps, axis.count - *first);
    while (count * group->size * width < VEC_BYTES && *first && count < group->steps) {
        count++;
        --*first;
    }
    return (lite_axis){count, lite_offset(*first, axis.src), lite_offset(*first, axis.dst)};
}

static void move(const lite_block *block, const uint8_t *src, uint8_t *dst) {
    const lite_group *rows = &block->tables->rows, *cols = &block->tables->cols;
    const lite_axis planes = block->planes;
    const size_t width = block->width;
    for (size_t p = 0; p < planes.count; p++)
        for (size_t r = 0; r < block->rows.count;) {
            const lite_axis down = part_from(&r, block->rows, rows, width);
            for (size_t c = 0; c < block->cols.count;) {
                const lite_axis across = part_from(&c, block->cols, cols, width);
                const matrix m = {src + lite_offset(p, planes.src) + down.src + across.src,
                                  dst + lite_offset(p, planes.dst) + down.dst + across.dst,
                                  down.count * rows->size,
                                  across.count * cols->size,
                                  rows->offsets,
                                  cols->offsets};
                move_matrix(&m, width);
                c += across.count;
            }
            r += down.count;
        }
}

static const lite_mover mover = {LITE_MOVES_GROUPS, .move = move};

const lite_kernel LITE_FOR_ISA(lite_transpose_groups_kernels)[] = {
    LITE_KERNEL("transpose_groups", "permute", "any", "any", &mover),
    {{0}, NULL},
};
