/* Register tiles on 16-bit words. They take any weights and zero points, and Winograd's points. */
#include "simd/integer.h"

#if defined(LITE_ISA_AVX2) || defined(LITE_ISA_AVX512)

/* vpmaddubsw would do twice as many products, but its sums saturate. */
enum { TILE_ROWS = VF32_COUNT == 16 ? 8 : 6, TILE_VECTORS = VF32_COUNT / 4 };
enum { LANE_DEPTH = 2, STEP_BYTES = 4 };
#if defined(LITE_ISA_AVXVNNI) || defined(LITE_ISA_AVX512)
enum { SPEED = 44 }; /* the widest wait for L2, where Winograd keeps its points */
#else
enum { SPEED = 4 * VF32_COUNT };
#define MOST_STEPS_AT_ONCE 2 /* its steps have as many instructions as a core can decode */
#endif

/* Adds to each sum two products of words. */
LITE_INLINE vsum add_products(vsum sum, int32_t pair, vwords w) {
#if defined(LITE_EMULATE_AVX512) && (defined(LITE_ISA_AVX512) || defined(LITE_ISA_AVXVNNI))
    return sum + (vsum)(((vi32)((vsum)w << 16) >> 16) * (int16_t)pair) +
           (vsum)(((vi32)w >> 16) * (pair >> 16));
#elif defined(LITE_ISA_AVX512)
    return (vsum)_mm512_dpwssd_epi32((__m512i)sum, _mm512_set1_epi32(pair), (__m512i)w);
#elif defined(LITE_ISA_AVXVNNI)
    return (vsum)_mm256_dpwssd_avx_epi32((__m256i)sum, _mm256_set1_epi32(pair), (__m256i)w);
#else
    return sum + (vsum)_mm256_madd_epi16(_mm256_set1_epi32(pair), (__m256i)w);
#endif
}

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    vsum w[TILE_VECTORS];
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) {
        w[v] = vsum_load(weights + v * sizeof(vsum));
        vsum_pin(&w[v]); /* or each row would load it again */
    }
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        int32_t pair;
        memcpy(&pair, inputs[r] + at, sizeof pair);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = add_products(sums[r][v], pair, (vwords)w[v]);
            vsum_pin(&sums[r][v]);
        }
    }
}

#elif defined(LITE_ISA_NEON)

enum {
    TILE_ROWS = 4,
    TILE_VECTORS = sizeof(void *) / 2,
    LANE_DEPTH = 1,
    STEP_BYTES = 8,
    SPEED = 4
};

LITE_INLINE vsum add_products(vsum sum, int16x4_t w, int16x4_t x, int lane) {
    switch (lane) { /* which must be a literal */
    case 0: return (vsum)vmlal_lane_s16((int32x4_t)sum, w, x, 0);
    case 1: return (vsum)vmlal_lane_s16((int32x4_t)sum, w, x, 1);
    case 2: return (vsum)vmlal_lane_s16((int32x4_t)sum, w, x, 2);
    default: return (vsum)vmlal_lane_s16((int32x4_t)sum, w, x, 3);
    }
}

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    int16x4_t x[TILE_ROWS];
    LITE_UNROLL
    for (int r = 0; r < rows; r++) x[r] = (int16x4_t)vld1_u8(inputs[r] + at);
    LITE_UNROLL
    for (int i = 0; i < 4 * vectors; i += 2) {
        const int lane = i / vectors, v = i % vectors;
        const int16x8_t w = vld1q_s16((const int16_t *)weights + 4 * i);
        LITE_UNROLL
        for (int r = 0; r < rows; r++) {
            sums[r][v] = add_products(sums[r][v], vget_low_s16(w), x[r], lane);
            sums[r][v + 1] = add_products(sums[r][v + 1], vget_high_s16(w), x[r], lane);
        }
    }
}

#else

enum { TILE_ROWS = 4, TILE_VECTORS = 2, LANE_DEPTH = 1, STEP_BYTES = 2, SPEED = 1 };

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    (void)vectors;
    vsum w[2];
    vsum_of(vwords_load(weights), w);
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        int16_t x;
        memcpy(&x, inputs[r] + at, sizeof x);
        sums[r][0] += w[0] * (uint32_t)x;
        sums[r][1] += w[1] * (uint32_t)x;
    }
}

#endif

LITE_INLINE void regroup(vsum sums[TILE_ROWS][TILE_VECTORS]) { (void)sums; }

#include "kernels/quantized/tile_loops.h"
#include "kernels/quantized/winograd.h"

static void stage(uint8_t *dst, const uint8_t *src, size_t pixels, ptrdiff_t stride,
                  size_t channels, lite_levels levels) {
    stage_pixels(sizeof(int16_t), dst, src, pixels, stride, channels, levels);
}

static const lite_qproduct_functions functions = {.panel_cols = PANEL_COLS,
                                                  .col_unit = COL_UNIT,
                                                  .element_bytes = sizeof(int16_t),
                                                  .lane_depth = LANE_DEPTH,
                                                  .step_depth = STEP_BYTES / sizeof(int16_t),
                                                  .speed = SPEED,
                                                  .stage = stage,
                                                  .multiply = multiply,
                                                  .to_points = to_points,
                                                  .from_points = from_points};

const lite_kernel LITE_FOR_ISA(lite_qgemm_words_kernels)[] = {
    LITE_KERNEL("qgemm_words", "qgemm", "int8", "NHWC", &functions),
    {{0}},
};
