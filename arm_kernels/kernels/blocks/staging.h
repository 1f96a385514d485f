/* Brings inputs into the form of tiles.h, in vectors that are no longer than a run. */
#pragma once

#include "kernels/blocks/tiles.h"
#include "simd/functions.h"
#include "simd/integer.h"
#include "simd/lanes.h"
#include "simd/partial.h"

enum { MOST_VECTORS = LITE_LONGEST_SPAN / VF32_COUNT };

LITE_INLINE void load_span(vf32 x[MOST_VECTORS], const float *inputs, size_t first, size_t depth,
                           size_t span) {
    LITE_UNROLL
    for (size_t i = 0; i < span / VF32_COUNT; i++) {
        const size_t k = first + i * VF32_COUNT;
        x[i] = k < depth ? vf32_load_first(inputs + k, depth - k, 0) : vf32_splat(0);
    }
}

/* The largest magnitude becomes 127. One that is not finite spoils the sum, and so the result. */
LITE_INLINE void round_span(uint8_t *to, size_t row, size_t height, vf32 *x, size_t span) {
    vf32 magnitudes = vf32_abs(x[0]), sum = vf32_splat(0);
    LITE_UNROLL
    for (size_t i = 1; i < span / VF32_COUNT; i++)
        magnitudes = vf32_at_least(magnitudes, vf32_abs(x[i]));
    const float largest = vf32_fold_lanes(magnitudes, vf32_at_least)[0];
    const vf32 factor = vf32_splat(largest > 0x1p-100f ? 127 / largest : 0);
    const vlimits limits = vlimits_of(128, 1, 255);
    uint8_t bytes[LITE_LONGEST_SPAN];
    LITE_UNROLL
    for (size_t i = 0; i < span / VF32_COUNT; i++) {
        x[i] = vf32_sub(vf32_add(vf32_mul(x[i], factor), vf32_splat(ROUNDER)), vf32_splat(ROUNDER));
        sum = vf32_add(sum, x[i]);
    }
    LITE_UNROLL
    for (size_t i = 0; i < span / VF32_COUNT; i += 2)
        vlevels_store(bytes + i * VF32_COUNT, vlevels_rounded(x[i], x[i + 1], &limits) ^ 0x80,
                      LEVEL_COUNT);
    float *numbers = (float *)to;
    numbers[row] = largest / 127;
    numbers[height + row] = vf32_fold_lanes(sum, vf32_add)[0];
    uint8_t *runs = (uint8_t *)(numbers + 2 * height) + row * LITE_STAGED_RUN;
    LITE_UNROLL
    for (size_t k = 0; k < span; k += LITE_STAGED_RUN)
        memcpy(runs + k * height, bytes + k, LITE_STAGED_RUN);
}

LITE_INLINE void round_spans(uint8_t *tile, size_t row, const float *inputs, size_t depth,
                             lite_staging staging, size_t span) {
    for (size_t i = 0; i < staging.spans; i++) {
        vf32 x[MOST_VECTORS];
        load_span(x, inputs, i * span, depth, span);
        round_span(tile + i * staging.span_bytes, row, staging.height, x, span);
    }
}

static inline void stage_bytes(uint8_t *tile, size_t row, const float *inputs, size_t depth,
                               const lite_staging *staging, size_t bits) {
    (void)bits;
    if (staging->span == LITE_LONGEST_SPAN)
        round_spans(tile, row, inputs, depth, *staging, LITE_LONGEST_SPAN);
    else
        round_spans(tile, row, inputs, depth, *staging, LITE_LONGEST_SPAN / 2);
}

/* Tiles mask a level where it lies in its word and do not shift it, so its input is divided
 * instead. The topmost level, which would be a sign, is shifted. */
static inline void stage_floats(uint8_t *tile, size_t row, const float *inputs, size_t depth,
                                const lite_staging *staging, size_t bits) {
    static const float factors[2][LITE_STAGED_RUN] = {
        {1, 0x1p-8f, 0x1p-16f, 0x1p-24f, 0x1p-4f, 0x1p-12f, 0x1p-20f, 1},
        {1, 0x1p-8f, 0x1p-16f, 1, 1, 0x1p-8f, 0x1p-16f, 1}};
    const size_t height = staging->height, span = staging->span;
    for (size_t i = 0; i < staging->spans; i++) {
        float *numbers = (float *)(tile + i * staging->span_bytes);
        float *runs = numbers + 2 * height + row * LITE_STAGED_RUN;
        vf32 sum = vf32_splat(0);
        for (size_t k = 0; k < span; k += VF32_COUNT) {
            const size_t place = k % LITE_STAGED_RUN;
            vf32 x[MOST_VECTORS];
            load_span(x, inputs, i * span + k, depth, VF32_COUNT);
            sum = vf32_add(sum, x[0]);
            vf32_store(runs + (k - place) * height + place,
                       vf32_mul(x[0], vf32_load(factors[bits == 8] + place)));
        }
        numbers[row] = 1;
        numbers[height + row] = vf32_fold_lanes(sum, vf32_add)[0];
    }
}
