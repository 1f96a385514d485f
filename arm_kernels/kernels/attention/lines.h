/* Moves numbers between the rows of queries and the lines of a tile, which have a lane for each.
 * The file that includes this defines `line`. */
#pragma once

#include "simd/vec.h"

enum { QUAD = LANE_BYTES / sizeof(float) };

LITE_INLINE vf32 zipped(vf32 a, vf32 b, int half) {
#if defined(LITE_ISA_AVX2) || defined(LITE_ISA_AVX512) || defined(LITE_ISA_NEON)
    return (vf32)(half ? vec_zip_high((vec)a, (vec)b, 4) : vec_zip_low((vec)a, (vec)b, 4));
#else
    return (vf32){a[2 * half], b[2 * half], a[2 * half + 1], b[2 * half + 1]};
#endif
}

/* Puts lane i of four vectors side by side at to[i] + offset. */
LITE_INLINE void store_across(float *const to[VF32_COUNT], size_t offset, const vf32 v[QUAD]) {
    LITE_UNROLL
    for (int i = 0; i < QUAD; i++) {
        const vf32 quads = zipped(zipped(v[0], v[2], i / 2), zipped(v[1], v[3], i / 2), i % 2);
        LITE_UNROLL
        for (int first = 0; first < VF32_COUNT; first += QUAD)
            memcpy(to[first + i] + offset, (const float *)&quads + first, LANE_BYTES);
    }
}

/* lines[k][lane + i] = rows[i][k] * scale. */
LITE_NOINLINE void rows_to_lines(line *lines, size_t lane, const float *const rows[QUAD],
                                 size_t length, float scale) {
    size_t k = 0;
    for (; k + VF32_COUNT <= length; k += VF32_COUNT) {
        vf32 v[QUAD];
        float *to[VF32_COUNT];
        LITE_UNROLL
        for (size_t i = 0; i < QUAD; i++)
            v[i] = vf32_mul(vf32_load(rows[i] + k), vf32_splat(scale));
        LITE_UNROLL
        for (size_t i = 0; i < VF32_COUNT; i++) to[i] = lines[k + i];
        store_across(to, lane, v);
    }
    for (; k < length; k++)
        for (size_t i = 0; i < QUAD; i++) lines[k][lane + i] = rows[i][k] * scale;
}

/* rows[i][k] = lines[k][lane + i] * scales[i]. */
LITE_NOINLINE void lines_to_rows(float *const rows[VF32_COUNT], line *lines, size_t lane,
                                 size_t length, vf32 scales) {
    size_t k = 0;
    for (; k + QUAD <= length; k += QUAD) {
        vf32 v[QUAD];
        LITE_UNROLL
        for (size_t i = 0; i < QUAD; i++) v[i] = vf32_mul(vf32_load(lines[k + i] + lane), scales);
        store_across(rows, k, v);
    }
    for (; k < length; k++)
        for (size_t i = 0; i < VF32_COUNT; i++) rows[i][k] = lines[k][lane + i] * scales[i];
}
