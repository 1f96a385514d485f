/* Products of exact inputs, with levels that become floats in their registers. */
#include "kernels/blocks/tile_form.h"

#if defined(LITE_ISA_AVX512)
enum { TILE_ROWS = 12, TILE_VECTORS = 1 };
#elif defined(VF32_HAS_LANE_FMA)
enum { TILE_ROWS = 8, TILE_VECTORS = 2 };
#else
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };
#endif
enum { TAKES_ONE_ROW = true, INPUT_BYTES = sizeof(float) };
enum { TILE_PANELS = 1, ROW_VECTORS = PANEL_VECTORS };
/* One row has too few sums to hide their latency, so its inputs take turns among several. */
enum { CHAINS = PANEL_VECTORS > 2 ? 2 : 4 };

typedef struct {
    vf32 of[TILE_ROWS][PANEL_VECTORS];
} span_sums;

LITE_INLINE void clear_sums(span_sums *sums, tile_form form) {
    const int rows = form.rows == 1 ? CHAINS : form.rows;
    LITE_UNROLL
    for (int i = 0; i < rows * form.vectors; i++)
        sums->of[i / form.vectors][i % form.vectors] = vf32_splat(0);
}

LITE_INLINE void settle_sums(span_sums *sums, tile_form form) {
    (void)sums;
    (void)form;
}

/* Times a power of two, which the staged input makes up for. */
LITE_INLINE vf32 levels_of(const uint8_t *lines, int vector, int k, tile_form form) {
    const int bits = form.bits, per_word = 32 / bits;
    const vu32 words = load_words(lines + k / per_word * LITE_PANEL_LINE, vector, form);
    const unsigned shift = lite_level_shift((size_t)bits, (size_t)(k % per_word));
    const bool is_topmost = k % per_word == per_word - 1;
    const vu32 levels = is_topmost ? words >> shift : words & ((1u << bits) - 1) << shift;
    return __builtin_convertvector((vi32)levels, vf32);
}

LITE_INLINE void add_run(span_sums *sums, const uint8_t *inputs, const uint8_t *lines,
                         tile_form form) {
    LITE_UNROLL
    for (int k = 0; k < LITE_STAGED_RUN; k++) {
        vf32 levels[PANEL_VECTORS] = {0};
        LITE_UNROLL
        for (int v = 0; v < form.vectors; v++) levels[v] = levels_of(lines, v, k, form);
        LITE_UNROLL
        for (int r = 0; r < form.rows; r++) {
            const vf32 x = vf32_splat(((const float *)inputs)[r * LITE_STAGED_RUN + k]);
            vf32 *row = sums->of[form.rows == 1 ? k % CHAINS : r];
            LITE_UNROLL
            for (int v = 0; v < form.vectors; v++) row[v] = vf32_accumulate(levels[v], x, row[v]);
        }
    }
}

LITE_INLINE vf32 sum_of(const span_sums *sums, int row, int vector, tile_form form) {
    vf32 sum = sums->of[row][vector];
    if (form.rows > 1) return sum;
    LITE_UNROLL
    for (int i = 1; i < CHAINS; i++) sum = vf32_add(sum, sums->of[i][vector]);
    return sum;
}

LITE_INLINE float level_offset(tile_form form) {
    (void)form;
    return 0;
}

#include "kernels/blocks/tile_loops.h"

enum { SLICE = 256 }; /* inputs whose weights are expanded at once, which L1 holds */

/* The weights for one run of inputs, which starts at `first`. */
LITE_INLINE void expand_run(float to[][LITE_PANEL_OUTPUTS], const lite_block_panels *p,
                            const uint8_t *block, size_t first, int bits) {
    const uint8_t *zeros = block + LITE_PANEL_OUTPUTS * p->scale_bytes;
    const uint8_t *lines =
        zeros + LITE_PANEL_OUTPUTS * p->zero_bytes + first * (size_t)bits / 32 * LITE_PANEL_LINE;
    for (int v = 0; v < PANEL_VECTORS; v++) {
        const size_t output = (size_t)v * VF32_COUNT;
        const vf32 scale = load_numbers(block + output * p->scale_bytes, p->scale_bytes);
        const vf32 zero = p->zero_bytes
                              ? load_numbers(zeros + output * p->zero_bytes, p->zero_bytes)
                              : vf32_splat(lite_middle_level((size_t)bits));
        LITE_UNROLL
        for (int k = 0; k < LITE_STAGED_RUN; k++) {
            const vu32 words =
                load_words(lines + k * bits / 32 * LITE_PANEL_LINE, v, (tile_form){0});
            const unsigned shift = lite_level_shift((size_t)bits, (size_t)(k % (32 / bits)));
            const vf32 levels =
                __builtin_convertvector((vi32)(words >> shift & ((1u << bits) - 1)), vf32);
            vf32_store(to[k] + output, vf32_mul(vf32_sub(levels, zero), scale));
        }
    }
}

static void multiply_expanded(const lite_block_product *p, const lite_expansion *expansion) {
    _Alignas(LITE_CACHE_LINE) float weights[SLICE][LITE_PANEL_OUTPUTS];
    _Alignas(LITE_CACHE_LINE) float results[LITE_MOST_EXPANDED_ROWS][LITE_PANEL_OUTPUTS];
    assert(p->rows <= LITE_MOST_EXPANDED_ROWS);
    const lite_rows sums = {(uint8_t *)results, sizeof *results};
    const uint8_t *block = p->panel;
    for (size_t first = 0, in_block = 0; first < expansion->depth; first += SLICE) {
        const size_t count = lite_min(SLICE, expansion->depth - first);
        for (size_t k = 0; k < count; k += LITE_STAGED_RUN) {
            if (p->panels->bits == 4)
                expand_run(weights + k, p->panels, block, in_block, 4);
            else
                expand_run(weights + k, p->panels, block, in_block, 8);
            in_block += LITE_STAGED_RUN;
            if (in_block < p->panels->block_size) continue;
            in_block = 0;
            block += p->panels->block_bytes;
        }
        expansion->gemm->multiply(
            &(lite_product){.rows = p->rows,
                            .cols = LITE_PANEL_OUTPUTS,
                            .panels = 1,
                            .a = expansion->inputs,
                            .c = sums,
                            .before = first ? sums : (lite_rows){0},
                            .spans = &(lite_span){.offset = lite_offset(first, sizeof(float))},
                            .span_count = 1,
                            .depth = count,
                            .b = weights});
    }
    finish_rows(results, p, 0, p->rows);
}

static const lite_block_functions functions = {TILE_ROWS, TILE_PANELS, TAKES_ONE_ROW,
                                               STAGE_ROW, multiply,    multiply_expanded};

const lite_kernel LITE_FOR_ISA(lite_block_floats_kernels)[] = {
    LITE_KERNEL("block_floats", "block_floats", "fp32", "any", &functions),
    {{0}},
};
