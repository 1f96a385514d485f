/* Winograd's F(4, 3) in integers, which gives exactly the sums of a direct convolution.
 *
 * The weights' transform is scaled to whole numbers, so each result comes out 576 times too large,
 * modulo 2^32. 576 is 9 * 64, and 9 has an inverse, so a sum that fits 26 bits can be had back.
 * qconv_weights.c transforms the weights, and makes sure of that. */
#pragma once

#include "kernels/quantized/ends.h"

enum { SIDE = LITE_QWINOGRAD_SIDE, REACH = LITE_QWINOGRAD_REACH };
#define INVERSE_OF_NINE 0x38e38e39u

/* Unsigned, because lanes past the last channel may wrap. */
typedef uint16_t vpoints __attribute__((vector_size(sizeof(vwords))));

LITE_INLINE void spread_line(uint8_t *dst, size_t dst_step, const uint8_t *src,
                             ptrdiff_t src_step) {
    vpoints x[REACH];
    LITE_UNROLL
    for (int i = 0; i < REACH; i++) x[i] = (vpoints)vwords_load(src + i * src_step);
    const vpoints even = x[4] - x[2], odd = x[3] - x[1];
    const vpoints far_even = x[4] - (x[2] << 2), far_odd = x[3] - (x[1] << 2);
    const vpoints points[REACH] = {((x[0] - x[2]) << 2) + even, far_even + far_odd,
                                   far_even - far_odd,          even + (odd + odd),
                                   even - (odd + odd),          x[5] - x[3] - (odd << 2)};
    LITE_UNROLL
    for (int i = 0; i < REACH; i++) vwords_store(dst + i * dst_step, (vwords)points[i]);
}

static void to_points(const lite_qproduct *band, const lite_qpoints *points) {
    const ptrdiff_t row_step = band->input_steps[0], pixel_step = band->input_steps[1];
    const size_t point_bytes = points->point_bytes;
    uint8_t *square = points->data;
    for (size_t y = 0; y < band->height; y += SIDE)
        for (size_t x = 0; x < band->width; x += SIDE, square += points->square_bytes)
            for (ptrdiff_t at = 0; at < pixel_step; at += sizeof(vwords)) {
                const uint8_t *corner =
                    band->input + lite_step(y, row_step) + lite_step(x, pixel_step) + at;
                vwords halfway[REACH][REACH];
                for (int i = 0; i < REACH; i++)
                    spread_line((uint8_t *)halfway + i * sizeof(vwords), sizeof halfway[0],
                                corner + i * row_step, pixel_step);
                for (int i = 0; i < REACH; i++)
                    spread_line(square + at + i * point_bytes, REACH * point_bytes,
                                (const uint8_t *)halfway[i], sizeof(vwords));
            }
}

/* The last point's weights are scaled 4 times less than the others', to fit a word. */
LITE_INLINE void gather_line(vsum sums[SIDE], const uint8_t *src, size_t step) {
    vsum m[REACH];
    LITE_UNROLL
    for (int i = 0; i < REACH; i++) m[i] = vsum_load(src + i * step);
    const vsum even = m[1] + m[2], odd = m[1] - m[2], far_even = m[3] + m[4], far_odd = m[3] - m[4];
    sums[0] = m[0] + even + far_even;
    sums[1] = odd + far_odd + far_odd;
    sums[2] = even + (far_even << 2);
    sums[3] = odd + ((far_odd + far_odd + m[5]) << 2);
}

/* Finishes LEVEL_COUNT columns of the first `height` by `width` results of one square. */
LITE_INLINE void finish_square(const lite_qproduct *p, const uint8_t *square, size_t point_bytes,
                               uint8_t *corner, size_t height, size_t width, size_t col,
                               const rounding *how) {
    vsum halfway[REACH][2][SIDE];
    for (int i = 0; i < REACH; i++) {
        LITE_UNROLL
        for (int v = 0; v < 2; v++)
            gather_line(halfway[i][v], square + i * point_bytes + v * sizeof(vsum),
                        REACH * point_bytes);
    }
    const size_t count = p->cols - col;
    const float *multipliers = p->multipliers + col;
    for (size_t y = 0; y < height; y++) {
        vsum lines[2][SIDE];
        LITE_UNROLL
        for (int v = 0; v < 2; v++) {
            gather_line(lines[v], (const uint8_t *)halfway + (v * SIDE + y) * sizeof(vsum),
                        sizeof halfway[0]);
            const vsum bias = vsum_load(p->bias + col + v * VF32_COUNT);
            LITE_UNROLL
            for (int x = 0; x < SIDE; x++)
                lines[v][x] = (vsum)((vi32)(lines[v][x] * INVERSE_OF_NINE) >> 6) + bias;
        }
        uint8_t *row = corner + lite_step(y, p->result_steps[0]);
        LITE_UNROLL
        for (int x = 0; x < SIDE; x++)
            if ((size_t)x < width)
                store_levels(row + x * p->result_steps[1], (vsum[]){lines[0][x], lines[1][x]},
                             multipliers, count, how);
    }
}

static void from_points(const lite_qproduct *band, const lite_qpoints *points) {
    const lite_qproduct p = *band;
    const rounding how = rounding_to(p.levels);
    const uint8_t *square = points->data;
    for (size_t y = 0; y < p.height; y += SIDE)
        for (size_t x = 0; x < p.width; x += SIDE, square += points->square_bytes)
            for (size_t col = 0; col < p.cols; col += LEVEL_COUNT)
                finish_square(&p, square + col * sizeof(uint32_t), points->point_bytes,
                              p.result + lite_step(y, p.result_steps[0]) +
                                  lite_step(x, p.result_steps[1]) + col,
                              lite_min(SIDE, p.height - y), p.width - x, col, &how);
}
