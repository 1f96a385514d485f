/* Copies a part of B into a panel, as tiles.h describes it, and scales it on the way. */
#pragma once

#include "kernels/gemm/tiles.h"
#include "simd/reals.h"

typedef real quad __attribute__((vector_size(4 * sizeof(real))));

enum { LINE_REALS = LITE_CACHE_LINE / sizeof(real) };
/* A panel has more columns than the hardware follows streams. */
enum { AHEAD_BYTES = 4 * LITE_CACHE_LINE };

/* Halves have no scales, and so are only moved. */
LITE_INLINE const real *scales_of(const lite_panel_source *s) {
    return REAL_IS_HALF ? NULL : (const real *)s->scales;
}

LITE_INLINE size_t column_in_slot(size_t slot, size_t cols) {
    const size_t lane = slot % VREAL_COUNT;
    return cols < VREAL_COUNT ? slot : lite_min(slot - lane, cols - VREAL_COUNT) + lane;
}

static void pack_one_by_one(real *panel, const lite_panel_source *s, size_t width) {
    for (size_t outer = 0; outer < s->outer.count; outer++)
        for (size_t inner = 0; inner < s->inner.count; inner++)
            for (size_t slot = 0; slot < width; slot++) {
                const size_t col = column_in_slot(slot, s->cols.count);
                *panel++ = col >= s->cols.count
                               ? 0
                               : *(const real *)(lite_source_row(s, outer, inner) +
                                                 lite_offset(col, s->cols.stride)) *
                                     (scales_of(s) ? scales_of(s)[col] : 1);
            }
}

static void pack_dense_rows(real *panel, const lite_panel_source *source) {
    const lite_panel_source s = *source;
    for (size_t outer = 0; outer < s.outer.count; outer++)
        for (size_t inner = 0; inner < s.inner.count; inner++) {
            const real *row = (const real *)lite_source_row(&s, outer, inner);
            prefetch(row + s.cols.count, LITE_CACHE_LINE - 1); /* for the next panel */
            for (size_t slot = 0; slot < s.cols.count; slot += VREAL_COUNT, panel += VREAL_COUNT) {
                const size_t col = lite_min(slot, s.cols.count - VREAL_COUNT);
                if (scales_of(&s))
                    vreal_store(panel, vreal_load(row + col) * vreal_load(scales_of(&s) + col));
                else
                    memcpy(panel, row + col, VREAL_COUNT * sizeof *panel);
            }
        }
}

/* Four reals from each of four columns go to a slot in each of four rows. */
LITE_INLINE void transpose_quads(real *const *rows, size_t slot, const uint8_t *src,
                                 ptrdiff_t col_stride, quad scales) {
    quad q[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) memcpy(&q[i], src + i * col_stride, sizeof(quad));
    LITE_UNROLL
    for (int round = 0; round < 2; round++) {
        const quad a = q[0], b = q[1], c = q[2], d = q[3];
        q[0] = (quad){a[0], c[0], a[1], c[1]};
        q[1] = (quad){a[2], c[2], a[3], c[3]};
        q[2] = (quad){b[0], d[0], b[1], d[1]};
        q[3] = (quad){b[2], d[2], b[3], d[3]};
    }
    LITE_UNROLL
    for (int i = 0; i < 4; i++) {
        const quad scaled = q[i] * scales;
        memcpy(rows[i] + slot, &scaled, sizeof scaled);
    }
}

/* Each column is `depth` adjacent reals, in which every `period` go to rows `jump` apart. */
static void pack_dense_columns(real *panel, const lite_panel_source *source, size_t width,
                               size_t period, size_t jump) {
    const lite_panel_source s = *source;
    const size_t depth = s.outer.count * s.inner.count;
    for (size_t k = 0, lap = 0, turn = 0; k < depth; k += LINE_REALS) {
        /* A last piece that is too short for a quad starts earlier. */
        if (depth - k < 4) {
            k = depth - 4;
            lap = k / period;
            turn = k % period;
        }
        const size_t count = lite_min(depth - k, LINE_REALS);
        real *rows[LINE_REALS];
        for (size_t i = 0; i < count; i++) {
            rows[i] = panel + (turn * jump + lap) * width;
            if (++turn == period) {
                turn = 0;
                lap++;
            }
        }
        for (size_t slot = 0; slot < width; slot += 4) {
            const size_t col = column_in_slot(slot, s.cols.count);
            const uint8_t *src = s.b + lite_offset(col, s.cols.stride) + k * sizeof(real);
            for (ptrdiff_t i = 0; i < 4; i++) prefetch(src, i * s.cols.stride + AHEAD_BYTES);
            quad scales = {1, 1, 1, 1};
            if (scales_of(&s)) memcpy(&scales, scales_of(&s) + col, sizeof scales);
            for (size_t i = 0; i < count; i += 4) {
                const size_t first = lite_min(i, count - 4);
                transpose_quads(rows + first, slot, src + first * sizeof(real), s.cols.stride,
                                scales);
            }
        }
    }
}

LITE_INLINE bool are_adjacent(size_t slow_count, ptrdiff_t slow_stride, size_t fast_count,
                              ptrdiff_t fast_stride) {
    return (fast_count == 1 || fast_stride == sizeof(real)) &&
           (slow_count == 1 || slow_stride == lite_offset(fast_count, sizeof(real)));
}

static void pack_panel(void *panel, const lite_panel_source *s) {
    const size_t width = lite_round_up(s->cols.count, VREAL_COUNT);
    const size_t outer = s->outer.count, inner = s->inner.count;
    const bool has_quads = s->cols.count >= VREAL_COUNT && outer * inner >= 4;
    if (s->cols.count >= VREAL_COUNT && s->cols.stride == sizeof(real))
        pack_dense_rows(panel, s);
    else if (has_quads && are_adjacent(outer, s->outer.stride, inner, s->inner.stride))
        pack_dense_columns(panel, s, width, outer * inner, 1);
    else if (has_quads && are_adjacent(inner, s->inner.stride, outer, s->outer.stride))
        pack_dense_columns(panel, s, width, outer, inner);
    else
        pack_one_by_one(panel, s, width);
}
