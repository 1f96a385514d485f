/* Winograd's F(2, 3) and F(4, 3) in integers, which give exactly the sums of a direct convolution.
 *
 * The weights' transform is scaled to whole numbers, so each result comes out 4 or 576 times too
 * large, modulo 2^32. 576 is 9 * 64, and 9 has an inverse, so a sum that fits 30 or 26 bits can be
 * had back. qconv_weights.c transforms the weights, and qconv_step.c makes sure of the bits. */
#pragma once

#include "kernels/quantized/ends.h"

#define INVERSE_OF_NINE 0x38e38e39u

/* Unsigned, because lanes past the last channel may wrap. */
typedef uint16_t vpoints __attribute__((vector_size(sizeof(vwords))));

/* Here and below, `side` is a constant. */
LITE_INLINE void spread_line(int side, uint8_t *dst, size_t dst_step, const uint8_t *src,
                             ptrdiff_t src_step) {
    vpoints x[LITE_MOST_REACH], points[LITE_MOST_REACH];
    LITE_UNROLL
    for (int i = 0; i < side + 2; i++) x[i] = (vpoints)vwords_load(src + i * src_step);
    if (side == LITE_SMALL_SQUARE) {
        points[0] = x[0] - x[2];
        points[1] = x[1] + x[2];
        points[2] = x[2] - x[1];
        points[3] = x[3] - x[1];
    } else {
        const vpoints even = x[4] - x[2], odd = x[3] - x[1];
        const vpoints far_even = x[4] - (x[2] << 2), far_odd = x[3] - (x[1] << 2);
        points[0] = ((x[0] - x[2]) << 2) + even;
        points[5] = x[5] - x[3] - (odd << 2);
        points[1] = far_even + far_odd;
        points[2] = far_even - far_odd;
        points[3] = even + (odd + odd);
        points[4] = even - (odd + odd);
    }
    LITE_UNROLL
    for (int i = 0; i < side + 2; i++) vwords_store(dst + i * dst_step, (vwords)points[i]);
}

LITE_INLINE void spread_squares(int side, const lite_qproduct *band, const lite_qpoints *points) {
    const ptrdiff_t row_step = band->input_steps.row, pixel_step = band->input_steps.pixel;
    const size_t point_bytes = points->point_bytes, reach = (size_t)side + 2;
    uint8_t *square = points->data;
    for (size_t y = 0; y < band->height; y += (size_t)side)
        for (size_t x = 0; x < band->width; x += (size_t)side, square += points->square_bytes)
            for (ptrdiff_t at = 0; at < pixel_step; at += sizeof(vwords)) {
                const uint8_t *corner =
                    band->input + lite_offset(y, row_step) + lite_offset(x, pixel_step) + at;
                vwords halfway[LITE_MOST_REACH][LITE_MOST_REACH];
                for (size_t i = 0; i < reach; i++)
                    spread_line(side, (uint8_t *)halfway + i * sizeof(vwords), sizeof halfway[0],
                                corner + lite_offset(i, row_step), pixel_step);
                for (size_t i = 0; i < reach; i++)
                    spread_line(side, square + at + i * point_bytes, reach * point_bytes,
                                (const uint8_t *)halfway[i], sizeof(vwords));
            }
}

static void to_points(const lite_qproduct *band, const lite_qpoints *points) {
    if (points->side == LITE_SMALL_SQUARE)
        spread_squares(LITE_SMALL_SQUARE, band, points);
    else
        spread_squares(LITE_LARGE_SQUARE, band, points);
}

LITE_INLINE void gather_line(int side, vsum *sums, const uint8_t *src, size_t step) {
    vsum m[LITE_MOST_REACH];
    LITE_UNROLL
    for (int i = 0; i < side + 2; i++) m[i] = vsum_load(src + i * step);
    const vsum even = m[1] + m[2], odd = m[1] - m[2];
    if (side == LITE_SMALL_SQUARE) {
        sums[0] = m[0] + even;
        sums[1] = odd + m[3];
        return;
    }
    const vsum far_even = m[3] + m[4], far_odd = m[3] - m[4];
    sums[0] = m[0] + even + far_even;
    sums[1] = odd + far_odd + far_odd;
    sums[2] = even + (far_even << 2);
    /* The last point's weights are scaled 4 times less than the others', to fit a word. */
    sums[3] = odd + ((far_odd + far_odd + m[5]) << 2);
}

LITE_INLINE vsum unscaled(int side, vsum sum) {
    return (vsum)(side == LITE_SMALL_SQUARE ? (vi32)sum >> 2 : (vi32)(sum * INVERSE_OF_NINE) >> 6);
}

/* Finishes LEVEL_COUNT columns of the first `height` by `width` results of one square. */
LITE_INLINE void finish_square(int side, const lite_qproduct *p, const uint8_t *square,
                               size_t point_bytes, uint8_t *corner, size_t height, size_t width,
                               size_t col, const rounding *how) {
    const size_t reach = (size_t)side + 2;
    vsum halfway[LITE_MOST_REACH][2][LITE_LARGE_SQUARE];
    for (size_t i = 0; i < reach; i++) {
        LITE_UNROLL
        for (int v = 0; v < 2; v++)
            gather_line(side, halfway[i][v], square + i * point_bytes + v * sizeof(vsum),
                        reach * point_bytes);
    }
    const size_t count = p->cols - col;
    const scaling by = scaling_from(p, col, 2, p->offsets);
    for (size_t y = 0; y < height; y++) {
        vsum sums[LITE_LARGE_SQUARE][2];
        LITE_UNROLL
        for (int v = 0; v < 2; v++) {
            vsum line[LITE_LARGE_SQUARE];
            gather_line(side, line,
                        (const uint8_t *)halfway + (v * LITE_LARGE_SQUARE + y) * sizeof(vsum),
                        sizeof halfway[0]);
            const vsum bias = vsum_load(p->bias + col + v * VF32_COUNT);
            LITE_UNROLL
            for (int x = 0; x < side; x++) sums[x][v] = unscaled(side, line[x]) + bias;
        }
        uint8_t *row = corner + lite_offset(y, p->result_steps.row);
        const ptrdiff_t step = p->result_steps.pixel;
        LITE_UNROLL
        for (int x = 0; x < side; x += 2) {
            const vsum four[] = {sums[x][0], sums[x][1], sums[x + 1][0], sums[x + 1][1]};
            if ((size_t)x + 1 < width)
                store_levels((uint8_t *[]){row + x * step, row + (x + 1) * step}, 2, 2, four, &by,
                             count, how);
            else if ((size_t)x < width)
                store_levels((uint8_t *[]){row + x * step}, 1, 2, four, &by, count, how);
        }
    }
}

LITE_INLINE void finish_squares(int side, const lite_qproduct *band, const lite_qpoints *points) {
    const lite_qproduct p = *band;
    const rounding how = rounding_to(p.levels);
    const uint8_t *square = points->data;
    for (size_t y = 0; y < p.height; y += (size_t)side)
        for (size_t x = 0; x < p.width; x += (size_t)side, square += points->square_bytes)
            for (size_t col = 0; col < p.cols; col += LEVEL_COUNT)
                finish_square(side, &p, square + col * sizeof(uint32_t), points->point_bytes,
                              p.result + lite_offset(y, p.result_steps.row) +
                                  lite_offset(x, p.result_steps.pixel) + col,
                              lite_min((size_t)side, p.height - y), p.width - x, col, &how);
}

static void from_points(const lite_qproduct *band, const lite_qpoints *points) {
    if (points->side == LITE_SMALL_SQUARE)
        finish_squares(LITE_SMALL_SQUARE, band, points);
    else
        finish_squares(LITE_LARGE_SQUARE, band, points);
}
