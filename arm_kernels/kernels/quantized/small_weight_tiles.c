/* AVX2's register tiles for weights of 7 bits, as quantisers write them with `reduce_range`. Two
 * products of those with unsigned bytes cannot saturate a word. */
#include "simd/integer.h"

enum { TILE_ROWS = 5, TILE_VECTORS = 2, STEP_BYTES = 4, LARGEST_WEIGHT = 64 };
_Static_assert(2 * LARGEST_WEIGHT * UINT8_MAX <= INT16_MAX, "the sums are exact");

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        int32_t four;
        memcpy(&four, inputs[r] + at, sizeof four);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) {
            const __m256i w = (__m256i)vsum_load(weights + v * sizeof(vsum));
            const vwords pairs = (vwords)_mm256_maddubs_epi16(_mm256_set1_epi32(four), w);
            sums[r][v] = vsum_add_pairs(sums[r][v], pairs, (vwords){0} + 1);
            vsum_pin(&sums[r][v]);
        }
    }
}

LITE_INLINE void regroup(vsum sums[TILE_ROWS][TILE_VECTORS]) { (void)sums; }

#include "kernels/quantized/tile_loops.h"

static void stage(uint8_t *dst, const uint8_t *src, size_t pixels, ptrdiff_t stride,
                  size_t channels, lite_levels levels) {
    stage_pixels(1, dst, src, pixels, stride, channels, levels);
}

static const lite_qproduct_functions functions = {.panel_cols = PANEL_COLS,
                                                  .col_unit = COL_UNIT,
                                                  .element_bytes = 1,
                                                  .lane_depth = STEP_BYTES,
                                                  .step_depth = STEP_BYTES,
                                                  .lowest_weight = -LARGEST_WEIGHT,
                                                  .largest_weight = LARGEST_WEIGHT,
                                                  .speed = 40,
                                                  .stage = stage,
                                                  .multiply = multiply};

const lite_kernel LITE_FOR_ISA(lite_qgemm_small_kernels)[] = {
    LITE_KERNEL("qgemm_small", "qgemm", "int8", "NHWC", &functions),
    {{0}},
};
