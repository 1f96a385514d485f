/* Interleaves a few vectors, lane by lane. Counts and widths are constants. */
#pragma once

#include "kernels/layout/squares.h"

/* ---- An odd number of channels ----
 *
 * With n elements in a lane, channel c of pixel p is interleaved to position (p * channels + c) % n
 * of some vector. As channels and n are coprime, one channel's pixels all get different positions.
 * So one shuffle per vector puts every element in its position, and what is left is to rotate each
 * position among the vectors, which takes a select per vector for each bit of the distance. */

LITE_INLINE lane_pattern byte_numbers(void) {
    return (lane_pattern){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}

/* Shuffle indices that fetch position (q * factor + offset) % n into each position q. */
LITE_INLINE lane_pattern affine_pattern(int factor, int offset, int width) {
    const lane_pattern position = byte_numbers() / (uint8_t)width;
    const lane_pattern source = position * (uint8_t)factor + (uint8_t)offset;
    return (source * (uint8_t)width + byte_numbers() % (uint8_t)width) % (uint8_t)LANE_BYTES;
}

/* Position q of vector i comes from vector i + direction * q, round the ring. */
LITE_INLINE void rotate_positions(vec *v, int channels, int width, int direction) {
    const lane_pattern distance = byte_numbers() / (uint8_t)width % (uint8_t)channels;
    LITE_UNROLL
    for (int bit = 0; bit < 3; bit++) {
        const int step = 1 << bit;
        if (step >= channels || step >= LANE_BYTES / width) continue;
        const lane_pattern moves = (lane_pattern)((distance & (uint8_t)step) != 0);
        vec rotated[MAX_VECTORS];
        LITE_UNROLL
        for (int i = 0; i < channels; i++)
            rotated[i] = vec_select(moves, v[(i + channels + direction * step) % channels], v[i]);
        copy_vectors(v, rotated, channels);
    }
}

LITE_INLINE void interleave_odd(vec *v, int channels, int width) {
    if (width == LANE_BYTES) return;
    const int inverse = channels * channels * channels; /* modulo 16, as x^4 = 1 for odd x */
    vec placed[MAX_VECTORS];
    LITE_UNROLL
    for (int c = 0; c < channels; c++)
        placed[c] = vec_shuffle(v[c], affine_pattern(inverse, -c * inverse, width));
    rotate_positions(placed, channels, width, 1);
    LITE_UNROLL
    for (int i = 0; i < channels; i++) v[i] = placed[i * (LANE_BYTES / width) % channels];
}

LITE_INLINE void deinterleave_odd(vec *v, int channels, int width) {
    if (width == LANE_BYTES) return;
    vec placed[MAX_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < channels; i++) placed[i * (LANE_BYTES / width) % channels] = v[i];
    rotate_positions(placed, channels, width, -1);
    LITE_UNROLL
    for (int c = 0; c < channels; c++)
        v[c] = vec_shuffle(placed[c], affine_pattern(channels, c, width));
}

/* ---- 2 to 8 channels: one vector per channel, to and from pixels in order ---- */

LITE_INLINE void interleave(vec *v, int channels, int width) {
    if (channels % 2) {
        interleave_odd(v, channels, width);
    } else if (channels == 6) { /* three channels of pairs */
        vec pairs[6];
        LITE_UNROLL
        for (int c = 0; c < 3; c++) {
            pairs[c] = vec_zip_low(v[2 * c], v[2 * c + 1], width);
            pairs[3 + c] = vec_zip_high(v[2 * c], v[2 * c + 1], width);
        }
        interleave_odd(pairs, 3, 2 * width);
        interleave_odd(pairs + 3, 3, 2 * width);
        copy_vectors(v, pairs, 6);
    } else {
        zip_rounds(v, channels, width, log2_of(channels));
    }
}

LITE_INLINE void deinterleave(vec *v, int channels, int width) {
    if (channels % 2) {
        deinterleave_odd(v, channels, width);
    } else if (channels == 6) {
        vec pairs[6];
        copy_vectors(pairs, v, 6);
        deinterleave_odd(pairs, 3, 2 * width);
        deinterleave_odd(pairs + 3, 3, 2 * width);
        LITE_UNROLL
        for (int c = 0; c < 3; c++)
            vec_unzip(pairs[c], pairs[3 + c], width, &v[2 * c], &v[2 * c + 1]);
    } else if (channels == 2) {
        vec_unzip(v[0], v[1], width, &v[0], &v[1]);
    } else {
        zip_rounds(v, channels, width, log2_of(LANE_BYTES / width));
    }
}
