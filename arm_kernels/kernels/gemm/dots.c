/* Products with too few columns to fill a vector, which runs along K instead. Compiled once per
 * instruction set and precision. The panel is [cols][K]. */
#include "kernels/gemm/tiles.h"
#include "simd/functions.h"
#include "simd/lanes.h"
#include "simd/reals.h"

enum { ROWS = 8 };

/* Lane i of the result is the sum of the lanes of v[i]. */
LITE_INLINE vf32 sum_each(const vf32 *v) {
#if defined(LITE_ISA_AVX2)
    vf32 pairs[4], quads[2];
    LITE_UNROLL
    for (int i = 0; i < 4; i++)
        pairs[i] =
            _mm256_unpacklo_ps(v[2 * i], v[2 * i + 1]) + _mm256_unpackhi_ps(v[2 * i], v[2 * i + 1]);
    LITE_UNROLL
    for (int i = 0; i < 2; i++)
        quads[i] = _mm256_shuffle_ps(pairs[2 * i], pairs[2 * i + 1], 0x44) +
                   _mm256_shuffle_ps(pairs[2 * i], pairs[2 * i + 1], 0xee);
    return _mm256_blend_ps(quads[0], quads[1], 0xf0) +
           _mm256_permute2f128_ps(quads[0], quads[1], 0x21);
#elif defined(VF32_HAS_LANE_FMA)
    return vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3]));
#else
    return (vf32){vf32_fold_lanes(v[0], vf32_add)[0], vf32_fold_lanes(v[1], vf32_add)[0],
                  vf32_fold_lanes(v[2], vf32_add)[0], vf32_fold_lanes(v[3], vf32_add)[0]};
#endif
}

/* Fewer than a vector. */
LITE_INLINE void add_few(vf32 *totals, const uint8_t *const *a, ptrdiff_t offset, const real *b,
                         size_t depth) {
    LITE_UNROLL
    for (int r = 0; r < ROWS; r++)
        for (size_t k = 0; k < depth; k++)
            totals[r] += (vf32){float_of(((const real *)(a[r] + offset))[k]) * float_of(b[k])};
}

/* Sums in fp16 are moved to the totals before a lane has more than a block. Others are the totals.
 */
typedef struct {
    vreal sums[ROWS];
    vf32 totals[ROWS];
    size_t terms;
} tally;

LITE_INLINE vf32 *totals_of(tally *t) { return VREAL_IS_HALF ? t->totals : (vf32 *)t->sums; }

LITE_INLINE void carry(tally *t) {
    if (!VREAL_IS_HALF) return;
    LITE_UNROLL
    for (int r = 0; r < ROWS; r++) {
        t->totals[r] += vreal_as_terms(t->sums[r]);
        t->sums[r] = vreal_splat(0);
    }
    t->terms = 0;
}

LITE_INLINE void add_vector(tally *t, const uint8_t *const *a, ptrdiff_t offset, const real *b,
                            vi32 mask) {
    if (VREAL_IS_HALF && t->terms == LITE_HALF_BLOCK) carry(t);
    t->terms++;
    const vreal weights = (vreal)((vi32)vreal_load(b) & mask);
    LITE_UNROLL
    for (int r = 0; r < ROWS; r++) {
        const vreal x = vreal_load((const real *)(a[r] + offset));
        t->sums[r] = vreal_fma((vreal)((vi32)x & mask), weights, t->sums[r]);
    }
}

LITE_INLINE void add_span(tally *t, const uint8_t *const *a, ptrdiff_t offset, const real *b,
                          size_t depth, vi32 tail_mask) {
    if (depth < VREAL_COUNT) {
        add_few(totals_of(t), a, offset, b, depth);
        return;
    }
    for (const real *end = b + depth / VREAL_COUNT * VREAL_COUNT; b != end; b += VREAL_COUNT) {
        add_vector(t, a, offset, b, ~(vi32){0});
        offset += VREAL_COUNT * (ptrdiff_t)sizeof(real);
    }
    if (depth % VREAL_COUNT == 0) return;
    /* The last vector overlaps the one before. Both sides are masked, as either may be infinite. */
    const size_t overlap = VREAL_COUNT - depth % VREAL_COUNT;
    add_vector(t, a, offset - (ptrdiff_t)(overlap * sizeof(real)), b - overlap, tail_mask);
}

static void multiply(lite_product *product) {
    const lite_product p = *product;
    const real *b = p.b, *bias = (const real *)p.bias, *row_bias = (const real *)p.row_bias;
    const size_t column_reals = p.panel_elements / p.cols;
    vreal places;
    for (int i = 0; i < VREAL_COUNT; i++) places[i] = (float)(VREAL_COUNT - 1 - i);
    const vi32 tail_mask = (vi32)vreal_less(places, vreal_splat((float)(p.depth % VREAL_COUNT)));
    for (size_t row = 0; row < p.rows; row += ROWS) {
        const uint8_t *a[ROWS] = {lite_row(p.a, row)};
        LITE_UNROLL
        for (size_t r = 1; r < ROWS; r++) a[r] = a[r - 1] + (row + r < p.rows ? p.a.stride : 0);
        for (size_t col = 0; col < p.cols; col++) {
            tally t = {0};
            for (const lite_span *span = p.spans; span != p.spans + p.span_count; span++)
                add_span(&t, a, span->offset, b + col * column_reals + span->k, p.depth, tail_mask);
            carry(&t);
            const vf32 start = vf32_splat(bias ? float_of(bias[col]) : 0);
            LITE_UNROLL
            for (size_t r = 0; r < ROWS; r += VF32_COUNT)
                vf32_store_reals((real *)lite_row(p.c, col) + row + r,
                                 sum_each(totals_of(&t) + r) + start, VF32_COUNT);
        }
    }
    for (size_t col = 0; row_bias && col < p.cols; col++) {
        real *sums = lite_row(p.c, col);
        for (size_t row = 0; row < p.rows; row++)
            sums[row] = real_of(float_of(sums[row]) + float_of(row_bias[row]));
    }
}

static void pack(void *packed, const lite_panel_source *source) {
    real *panel = packed;
    const lite_panel_source s = *source;
    for (size_t col = 0; col < s.cols.count; col++)
        for (size_t outer = 0; outer < s.outer.count; outer++) {
            const uint8_t *src =
                s.b + lite_offset(col, s.cols.stride) + lite_offset(outer, s.outer.stride);
            const real scale = !REAL_IS_HALF && s.scales ? (real)s.scales[col] : 1;
            for (size_t inner = 0; inner < s.inner.count; inner++)
                *panel++ = *(const real *)(src + lite_offset(inner, s.inner.stride)) * scale;
        }
}

static const lite_gemm_functions functions = {.element_bytes = sizeof(real),
                                              .lanes = VREAL_COUNT,
                                              .tile_rows = ROWS,
                                              .panel_cols = VREAL_COUNT,
                                              .product_cost = VREAL_IS_HALF ? 2 : 1,
                                              .multiply = multiply,
                                              .pack = pack};

const lite_kernel LITE_FOR_ISA(lite_dot_kernels)[] = {
    LITE_REAL_KERNEL("dot", "dot", "NHWC", &functions),
    {{0}, NULL},
};
