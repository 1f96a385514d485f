/* Register tiles on bytes, for the sets that multiply them without losing a bit. */
#include "simd/integer.h"

#if defined(LITE_ISA_I8MM)

enum { TILE_ROWS = 6, TILE_VECTORS = 4, LANE_DEPTH = 8, STEP_BYTES = 8 };
enum { FLIP = 0x80, LOWEST_WEIGHT = -128, SPEED = 64 };

/* A vector of sums is two columns of two rows. */
LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    int8x16_t x[TILE_ROWS / 2];
    LITE_UNROLL
    for (int r = 0; r < rows; r += 2)
        x[r / 2] = (int8x16_t)vcombine_u8(vld1_u8(inputs[r] + at),
                                          vld1_u8(inputs[r + (r + 1 < rows)] + at));
    LITE_UNROLL
    for (int i = 0; i < 2 * vectors; i++) {
        const int8x16_t w = (int8x16_t)vld1q_u8(weights + 16 * i);
        LITE_UNROLL
        for (int r = 0; r < rows; r += 2) {
            vsum *sum = &sums[r + i % 2][i / 2];
            *sum = (vsum)vmmlaq_s32((int32x4_t)*sum, x[r / 2], w);
        }
    }
}

#elif defined(LITE_ISA_DOTPROD)

enum { TILE_ROWS = 6, TILE_VECTORS = 4, LANE_DEPTH = 4, STEP_BYTES = 4 };
enum { FLIP = 0x80, LOWEST_WEIGHT = -128, SPEED = 32 };
#define MOST_STEPS_AT_ONCE 4
#define HAS_ACCUMULATE_STEPS

/* Given the intrinsic, gcc moves the sums from register to register. The lane must be a literal. */
#define SDOT(lane) __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(sum) : "w"(w), "w"(x))

LITE_INLINE vsum add_products(vsum sum, int8x16_t w, int8x16_t x, int lane) {
    switch (lane) {
    case 0: SDOT(0); break;
    case 1: SDOT(1); break;
    case 2: SDOT(2); break;
    default: SDOT(3);
    }
    return sum;
}

LITE_INLINE int8x16_t load_steps(const uint8_t *p, int steps) {
    if (steps == 4) return (int8x16_t)vld1q_u8(p);
    if (steps == 2) return (int8x16_t)vcombine_u8(vld1_u8(p), vdup_n_u8(0));
    int8x16_t x; /* intrinsics would clear the other lanes first */
    __asm__("ldr %s0, %1" : "=w"(x) : "m"(*(const uint8_t(*)[4])p));
    return x;
}

LITE_INLINE void accumulate_steps(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                                  int steps, const uint8_t *const *inputs, size_t at,
                                  const uint8_t *weights) {
    int8x16_t x[TILE_ROWS];
    LITE_UNROLL
    for (int r = 0; r < rows; r++) x[r] = load_steps(inputs[r] + at, steps);
    LITE_UNROLL
    for (int i = 0; i < steps * vectors; i += 2) {
        const int8x16_t w[2] = {(int8x16_t)vld1q_u8(weights + 16 * i),
                                (int8x16_t)vld1q_u8(weights + 16 * (i + 1))};
        LITE_UNROLL
        for (int k = 0; k < 2 * rows; k++) {
            vsum *sum = &sums[k % rows][i % vectors + k / rows];
            *sum = add_products(*sum, w[k / rows], x[k % rows], i / vectors);
        }
    }
}

#elif defined(LITE_ISA_NEON)

/* Two products share a word, which holds them unless both are -128 times -128. */
enum { TILE_ROWS = 4, TILE_VECTORS = sizeof(void *) / 2, LANE_DEPTH = 2, STEP_BYTES = 4 };
enum { FLIP = 0x80, LOWEST_WEIGHT = -127, SPEED = 6 };
#define READS_PAST_RUNS true /* it loads 8 bytes for a step */

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    int8x8_t w[2][TILE_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < 2 * vectors; i++)
        w[i / vectors][i % vectors] = (int8x8_t)vld1_u8(weights + 8 * i);
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        int16x4_t pairs = (int16x4_t)vld1_u8(inputs[r] + at);
        __asm__("" : "+w"(pairs)); /* or gcc takes each pair through a general register */
        const int8x8_t first = (int8x8_t)vdup_lane_s16(pairs, 0),
                       second = (int8x8_t)vdup_lane_s16(pairs, 1);
        int16x8_t products[TILE_VECTORS];
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) products[v] = vmull_s8(w[0][v], first);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) products[v] = vmlal_s8(products[v], w[1][v], second);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = (vsum)vpadalq_s16((int32x4_t)sums[r][v], products[v]);
    }
}

#elif !defined(LITE_ISA_AVXVNNI) && !defined(LITE_ISA_AVX512VNNI)

/* AVX2. It is slower than on words, so it serves layers that wait for their weights. With the
 * input's signs moved to the weights, two products cannot saturate a word. */
enum { TILE_ROWS = 4, TILE_VECTORS = 2, LANE_DEPTH = 4, STEP_BYTES = 4 };
enum { FLIP = 0x80, LOWEST_WEIGHT = -127, SPEED = 22 };

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        int32_t four;
        memcpy(&four, inputs[r] + at, sizeof four);
        const __m256i x = _mm256_set1_epi32(four), sizes = _mm256_abs_epi8(x);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) {
            const __m256i w = _mm256_sign_epi8((__m256i)vsum_load(weights + v * sizeof(vsum)), x);
            sums[r][v] =
                vsum_add_pairs(sums[r][v], (vwords)_mm256_maddubs_epi16(sizes, w), (vwords){0} + 1);
            vsum_pin(&sums[r][v]);
        }
    }
}

#else

/* VNNI, in vectors of either width. */
enum { TILE_ROWS = VF32_COUNT == 16 ? 8 : 6, TILE_VECTORS = VF32_COUNT / 4 };
enum { LANE_DEPTH = 4, STEP_BYTES = 4 };
enum { FLIP = 0, LOWEST_WEIGHT = -128, SPEED = VF32_COUNT == 16 ? 128 : 88 };

LITE_INLINE void accumulate(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    vsum w[TILE_VECTORS];
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) {
        w[v] = vsum_load(weights + v * sizeof(vsum));
        vsum_pin(&w[v]);
    }
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        uint32_t four;
        memcpy(&four, inputs[r] + at, sizeof four);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = vsum_add_quads(sums[r][v], (vsum){0} + four, w[v]);
    }
}

#endif

#if !defined(READS_PAST_RUNS)
#define READS_PAST_RUNS false
#endif

LITE_INLINE void regroup(vsum sums[TILE_ROWS][TILE_VECTORS]) {
#if defined(LITE_ISA_I8MM)
    LITE_UNROLL
    for (int i = 0; i < TILE_ROWS / 2 * TILE_VECTORS; i++) {
        vsum *upper = &sums[i / TILE_VECTORS * 2][i % TILE_VECTORS];
        vsum *lower = &sums[i / TILE_VECTORS * 2 + 1][i % TILE_VECTORS];
        const uint64x2_t a = (uint64x2_t)*upper, b = (uint64x2_t)*lower;
        *upper = (vsum)vzip1q_u64(a, b);
        *lower = (vsum)vzip2q_u64(a, b);
    }
#else
    (void)sums;
#endif
}

#include "kernels/quantized/tile_loops.h"

static void stage(uint8_t *dst, const uint8_t *src, size_t pixels, ptrdiff_t stride,
                  size_t channels, lite_levels levels) {
    levels.flip ^= FLIP;
    stage_pixels(1, dst, src, pixels, stride, channels, levels);
}

static const lite_qproduct_functions functions = {.panel_cols = PANEL_COLS,
                                                  .col_unit = COL_UNIT,
                                                  .element_bytes = 1,
                                                  .lane_depth = LANE_DEPTH,
                                                  .step_depth = STEP_BYTES,
                                                  .lowest_weight = LOWEST_WEIGHT,
                                                  .flip = FLIP,
                                                  .reads_past_runs = READS_PAST_RUNS,
                                                  .speed = SPEED,
                                                  .stage = stage,
                                                  .multiply = multiply};

const lite_kernel LITE_FOR_ISA(lite_qgemm_bytes_kernels)[] = {
    LITE_KERNEL("qgemm_bytes", "qgemm", "int8", "NHWC", &functions),
    {{0}},
};
