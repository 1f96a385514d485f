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

/* Times a power of two, which the staged input makes up for. */
LITE_INLINE vf32 levels_of(const uint8_t *lines, int vector, int k, int bits) {
    const int per_word = 32 / bits;
    const vu32 words = load_words(lines + k / per_word * LITE_PANEL_LINE, vector);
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
        for (int v = 0; v < form.vectors; v++) levels[v] = levels_of(lines, v, k, form.bits);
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

const lite_kernel LITE_FOR_ISA(lite_block_floats_kernels)[] = {
    LITE_KERNEL("block_floats", "block_floats", "fp32", "any", &functions),
    {{0}},
};
