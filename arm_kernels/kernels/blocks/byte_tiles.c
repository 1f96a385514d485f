/* Products of levels with inputs that were rounded to bytes. Sums within a span are exact.
 *
 * A run of 8 inputs meets two vectors of bytes, each with four levels of an output in a lane. Each
 * set defines how it adds those products to a `partial`, and how that becomes one sum a lane. */
#include "kernels/blocks/tile_form.h"
#include "simd/integer.h"

#if (defined(LITE_ISA_AVXVNNI) || defined(LITE_ISA_AVX512VNNI)) && !defined(LITE_EMULATE_AVX512)

/* With one vector, each product would wait for the broadcast of its inputs. */
enum { TILE_ROWS = VF32_COUNT == 16 ? 6 : 4, TILE_VECTORS = 2, SIGNS_BYTES = false };
typedef vsum partial;

LITE_INLINE void add_four(partial *sum, vu32 levels, int32_t x, int bits) {
    (void)bits;
#if defined(LITE_ISA_AVX512)
    *sum = (vsum)_mm512_dpbusd_epi32((__m512i)*sum, (__m512i)levels, _mm512_set1_epi32(x));
#else
    *sum = (vsum)_mm256_dpbusd_avx_epi32((__m256i)*sum, (__m256i)levels, _mm256_set1_epi32(x));
#endif
    vsum_pin(sum);
}

LITE_INLINE vi32 whole_sum(partial sum, int bits) {
    (void)bits;
    return (vi32)sum;
}

#elif defined(LITE_ISA_AVX2) && !defined(LITE_ISA_AVXVNNI)

enum { TILE_ROWS = 4, TILE_VECTORS = 2, SIGNS_BYTES = true };
typedef vsum partial;

/* 16 bits hold half a span of products with 4-bit levels, or two with the magnitudes of bytes. */
LITE_INLINE void add_four(partial *sum, vu32 levels, int32_t x, int bits) {
    const __m256i w = (__m256i)levels, inputs = _mm256_set1_epi32(x);
    if (bits == 4) {
        *sum = (vsum)_mm256_add_epi16((__m256i)*sum, _mm256_maddubs_epi16(w, inputs));
    } else {
        const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(inputs, w));
        *sum += (vsum)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    }
    vsum_pin(sum);
}

LITE_INLINE vi32 whole_sum(partial sum, int bits) {
    return bits == 4 ? (vi32)_mm256_madd_epi16((__m256i)sum, _mm256_set1_epi16(1)) : (vi32)sum;
}

#elif defined(LITE_ISA_I8MM) || defined(LITE_ISA_DOTPROD)

#if defined(LITE_ISA_I8MM)
enum { TILE_ROWS = 8, TILE_VECTORS = 2, SIGNS_BYTES = true };
#else
enum { TILE_ROWS = 4, TILE_VECTORS = 4, SIGNS_BYTES = true };
#endif
typedef vsum partial;

LITE_INLINE vi32 whole_sum(partial sum, int bits) {
    (void)bits;
    return (vi32)sum;
}

#elif defined(LITE_ISA_NEON)

enum { TILE_ROWS = VEC_REGISTERS / 8, TILE_VECTORS = 2, SIGNS_BYTES = true };

/* Each has two outputs: in 16 bits for 4-bit levels, and otherwise in 32. */
typedef struct {
    int32x4_t low, high;
} partial;

LITE_INLINE void add_four(partial *sum, vu32 levels, int32_t x, int bits) {
    const int8x16_t inputs = (int8x16_t)vdupq_n_s32(x), w = (int8x16_t)levels;
#if defined(__aarch64__)
    /* From intrinsics, gcc copies the upper halves and the sums to other registers. */
    if (bits == 4) {
        __asm__("smlal %0.8h, %1.8b, %2.8b" : "+w"(sum->low) : "w"(w), "w"(inputs));
        __asm__("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(sum->high) : "w"(w), "w"(inputs));
        return;
    }
    int16x8_t high;
    __asm__("smull2 %0.8h, %1.16b, %2.16b" : "=w"(high) : "w"(w), "w"(inputs));
#else
    if (bits == 4) {
        sum->low = (int32x4_t)vmlal_s8((int16x8_t)sum->low, vget_low_s8(w), vget_low_s8(inputs));
        sum->high = (int32x4_t)vmlal_s8((int16x8_t)sum->high, vget_high_s8(w), vget_low_s8(inputs));
        return;
    }
    const int16x8_t high = vmull_s8(vget_high_s8(w), vget_low_s8(inputs));
#endif
    sum->low = vpadalq_s16(sum->low, vmull_s8(vget_low_s8(w), vget_low_s8(inputs)));
    sum->high = vpadalq_s16(sum->high, high);
}

LITE_INLINE vi32 whole_sum(partial sum, int bits) {
    const int32x4_t low = bits == 4 ? vpaddlq_s16((int16x8_t)sum.low) : sum.low;
    const int32x4_t high = bits == 4 ? vpaddlq_s16((int16x8_t)sum.high) : sum.high;
#if defined(__aarch64__)
    return (vi32)vpaddq_s32(low, high);
#else
    return (vi32)vcombine_s32(vpadd_s32(vget_low_s32(low), vget_high_s32(low)),
                              vpadd_s32(vget_low_s32(high), vget_high_s32(high)));
#endif
}

#else

enum { TILE_ROWS = 2, TILE_VECTORS = 1, SIGNS_BYTES = false };
typedef vi32 partial;

LITE_INLINE void add_four(partial *sum, vu32 levels, int32_t x, int bits) {
    (void)bits;
    for (int shift = 0; shift < 32; shift += 8)
        *sum += (vi32)(levels >> shift & 0xff) * (int8_t)((uint32_t)x >> shift);
}

LITE_INLINE vi32 whole_sum(partial sum, int bits) {
    (void)bits;
    return sum;
}

#endif

enum { INPUT_BYTES = 1, TILE_PANELS = (TILE_VECTORS - 1) / PANEL_VECTORS + 1 };
enum { ROW_VECTORS = TILE_PANELS * PANEL_VECTORS };

typedef struct {
    partial of[TILE_ROWS][ROW_VECTORS];
} span_sums;

LITE_INLINE void clear_sums(span_sums *sums, tile_form form) {
    LITE_UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++)
        sums->of[i / form.vectors][i % form.vectors] = (partial){0};
}

/* Without this, gcc copies every sum in every run, to have it for the code behind the loop. */
LITE_INLINE void settle_sums(span_sums *sums, tile_form form) {
    LITE_UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++) {
        partial *sum = &sums->of[i / form.vectors][i % form.vectors];
        if (sizeof *sum == sizeof(vsum)) vsum_pin((vsum *)sum);
    }
}

LITE_INLINE float level_offset(tile_form form) { return form.bits == 8 && SIGNS_BYTES ? 128 : 0; }

/* Those that meet the first or the second four inputs of a run. */
LITE_INLINE vu32 levels_of(const uint8_t *lines, int vector, int half, tile_form form) {
    if (form.bits == 8)
        return load_words(lines + half * LITE_PANEL_LINE, vector, form) ^
               (SIGNS_BYTES ? 0x80808080 : 0);
#if defined(LITE_ISA_NEON)
    if (half) return (vu32)vshrq_n_u8((uint8x16_t)load_words(lines, vector, form), 4);
#endif
    return load_words(lines, vector, form) >> (4 * half) & 0x0f0f0f0f;
}

#if defined(LITE_ISA_I8MM)

/* A vector of sums is two outputs of two rows, so a single row is left to a lesser set. */
enum { TAKES_ONE_ROW = false };

LITE_INLINE void add_run(span_sums *sums, const uint8_t *inputs, const uint8_t *lines,
                         tile_form form) {
    LITE_UNROLL
    for (int v = 0; v < form.vectors; v++) {
        const uint32x4_t first = (uint32x4_t)levels_of(lines, v, 0, form),
                         second = (uint32x4_t)levels_of(lines, v, 1, form);
        const uint32x4_t pairs[] = {vzip1q_u32(first, second), vzip2q_u32(first, second)};
        LITE_UNROLL
        for (int r = 0; r < form.rows; r++) {
            const int8x16_t x = (int8x16_t)vld1q_u8(inputs + r / 2 * 2 * LITE_STAGED_RUN);
            partial *sum = &sums->of[r][v];
            *sum = (vsum)vmmlaq_s32((int32x4_t)*sum, x, (int8x16_t)pairs[r % 2]);
            vsum_pin(sum);
        }
    }
}

LITE_INLINE vf32 sum_of(const span_sums *sums, int row, int vector, tile_form form) {
    const uint64x2_t left = (uint64x2_t)sums->of[row & ~1][vector],
                     right = (uint64x2_t)sums->of[row | 1][vector];
    const vsum sum = (vsum)(row % 2 ? vzip2q_u64(left, right) : vzip1q_u64(left, right));
    return __builtin_convertvector(whole_sum(sum, form.bits), vf32);
}

#else

enum { TAKES_ONE_ROW = true };

LITE_INLINE void add_row(partial *sums, const vu32 *levels, const uint8_t *inputs, int row,
                         int half, tile_form form) {
#if defined(LITE_ISA_DOTPROD)
    /* One load serves both halves of two rows. */
    const int8x16_t x =
        (int8x16_t)(form.rows == 1 ? vec_load_half_lanes(inputs, NULL)
                                   : vec_load(inputs + row / 2 * 2 * LITE_STAGED_RUN));
    const int lane = row % 2 * 2 + half;
    LITE_UNROLL
    for (int v = 0; v < form.vectors; v++) {
        const int32x4_t sum = (int32x4_t)sums[v];
        const int8x16_t w = (int8x16_t)levels[v];
        sums[v] = (vsum)(lane == 0   ? vdotq_laneq_s32(sum, w, x, 0)
                         : lane == 1 ? vdotq_laneq_s32(sum, w, x, 1)
                         : lane == 2 ? vdotq_laneq_s32(sum, w, x, 2)
                                     : vdotq_laneq_s32(sum, w, x, 3));
        vsum_pin(&sums[v]);
    }
#else
    int32_t x;
    memcpy(&x, inputs + row * LITE_STAGED_RUN + (size_t)half * sizeof x, sizeof x);
    LITE_UNROLL
    for (int v = 0; v < form.vectors; v++) add_four(&sums[v], levels[v], x, form.bits);
#endif
}

LITE_INLINE void add_run(span_sums *sums, const uint8_t *inputs, const uint8_t *lines,
                         tile_form form) {
    LITE_UNROLL
    for (int half = 0; half < 2; half++) {
        vu32 levels[ROW_VECTORS] = {0};
        LITE_UNROLL
        for (int v = 0; v < form.vectors; v++) levels[v] = levels_of(lines, v, half, form);
        LITE_UNROLL
        for (int r = 0; r < form.rows; r++) add_row(sums->of[r], levels, inputs, r, half, form);
    }
}

LITE_INLINE vf32 sum_of(const span_sums *sums, int row, int vector, tile_form form) {
    return __builtin_convertvector(whole_sum(sums->of[row][vector], form.bits), vf32);
}

#endif

#include "kernels/blocks/tile_loops.h"

static const lite_block_functions functions = {TILE_ROWS, TILE_PANELS, TAKES_ONE_ROW, STAGE_ROW,
                                               multiply};

const lite_kernel LITE_FOR_ISA(lite_block_bytes_kernels)[] = {
    LITE_KERNEL("block_bytes", "block_bytes", "int8", "any", &functions),
    {{0}},
};
