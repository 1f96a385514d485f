/* The register tiles of GEMM and convolution. Compiled once per instruction set. */
#include "kernels/gemm/tiles.h"

#include "simd/partial.h"

enum { PANEL_COLS = GEMM_VECTORS * VF32_COUNT, UNROLL = 4 };

typedef vf32 accumulators[GEMM_ROWS][GEMM_VECTORS];

/* Adds `steps` columns of A, from column k on, times as many rows of B. */
LITE_INLINE void add_products(accumulators sums, const float *const *a, size_t k, const float *b,
                              int rows, int vectors, int steps) {
#if defined(VF32_HAS_LANE_FMA)
    /* One load then serves four steps, as a multiply can take a single lane. */
    vf32 quads[GEMM_ROWS];
    LITE_UNROLL
    for (int r = 0; r < rows; r++)
        quads[r] = steps == UNROLL ? vf32_load(a[r] + k) : vf32_splat(a[r][k]);
#endif
    LITE_UNROLL
    for (int s = 0; s < steps; s++) {
        vf32 row[GEMM_VECTORS];
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) row[v] = vf32_load(b + s * PANEL_COLS + v * VF32_COUNT);
        LITE_UNROLL
        for (int r = 0; r < rows; r++) {
#if defined(VF32_HAS_LANE_FMA)
            const vf32 factor = vf32_splat(quads[r][s]);
#else
            const vf32 factor = vf32_splat(a[r][k + (size_t)s]);
#endif
            LITE_UNROLL
            for (int v = 0; v < vectors; v++) {
                sums[r][v] = vf32_fma(row[v], factor, sums[r][v]);
                vf32_pin(&sums[r][v]);
            }
        }
    }
}

/* Where a tile is. `c` holds whole vectors for each of its rows. */
typedef struct {
    const float *const *a;
    uint8_t *const *c;
    size_t c_offset;
    const float *row_bias;
} tile_place;

LITE_INLINE void start_sums(accumulators sums, const lite_panel_product *p, tile_place at, int rows,
                            int vectors) {
    if (at.row_bias) {
        LITE_UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] = vf32_splat(at.row_bias[i / vectors]);
    } else if (p->bias) {
        LITE_UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] = vf32_load(p->bias + i % vectors * VF32_COUNT);
    } else {
        LITE_UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] = vf32_load((const float *)at.c[i / vectors] +
                                                       at.c_offset + i % vectors * VF32_COUNT);
    }
}

LITE_INLINE void multiply_tile(const lite_panel_product *p, tile_place at, int rows, int vectors) {
    accumulators sums;
    start_sums(sums, p, at, rows, vectors);
    const float *b = p->panel;
    const size_t first = p->offset, end = first + p->depth, unrolled_end = end - p->depth % UNROLL;
    for (size_t taps = p->taps; taps; taps--, at.a += GEMM_ROWS) {
        const float *a[GEMM_ROWS];
        LITE_UNROLL
        for (int r = 0; r < rows; r++) a[r] = at.a[r];
        size_t k = first;
        for (; k < unrolled_end; k += UNROLL, b += UNROLL * PANEL_COLS)
            add_products(sums, a, k, b, rows, vectors, UNROLL);
        for (; k < end; k++, b += PANEL_COLS) add_products(sums, a, k, b, rows, vectors, 1);
    }
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        float *c = (float *)at.c[r] + at.c_offset;
        prefetch(c, 2 * PANEL_COLS * sizeof(float) - 1); /* where the next panel's results end */
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) vf32_store(c + v * VF32_COUNT, sums[r][v]);
    }
}

/* Multiplies `count` tiles, one below the other, and spreads the prefetching over them. */
LITE_INLINE void multiply_tiles(const lite_panel_product *p, tile_place at, size_t count,
                                size_t lines, int rows, int vectors) {
    const size_t lines_per_tile = lite_divide_up(lines, count);
    uintptr_t place = p->fetch;
    for (size_t offset = 0; count; count--, at.a += p->a_tile_stride, at.c += rows) {
        for (size_t i = 0; i < lines_per_tile; i++) {
            __builtin_prefetch((const void *)(place + offset), 0, 2);
            if ((offset += LITE_CACHE_LINE) >= p->fetch_bytes)
                place += (uintptr_t)p->fetch_stride, offset = 0;
        }
        multiply_tile(p, at, rows, vectors);
        if (at.row_bias) at.row_bias += rows;
    }
}

typedef void tile_function(const lite_panel_product *p, const tile_place *at, size_t count,
                           size_t lines);

/* Each size is a function of its own, so that it has all the registers. */
#define DEFINE_TILES(name, rows, vectors)                                                          \
    LITE_NOINLINE void name(const lite_panel_product *p, const tile_place *at, size_t count,       \
                            size_t lines) {                                                        \
        multiply_tiles(p, *at, count, lines, rows, vectors);                                       \
    }

DEFINE_TILES(full_tiles, GEMM_ROWS, GEMM_VECTORS)
DEFINE_TILES(narrow_tiles, GEMM_ROWS, GEMM_VECTORS / 2)
DEFINE_TILES(low_tiles, GEMM_ROWS / 2, GEMM_VECTORS)

/* At an edge, the tile works on a buffer. */
static void multiply_edge(const lite_panel_product *p, size_t first_row, size_t lines) {
    const size_t rows = lite_min(p->rows - first_row, GEMM_ROWS);
    uint8_t *const *c = p->c + first_row, *buffer_rows[GEMM_ROWS];
    float buffer[GEMM_ROWS][PANEL_COLS] = {{0}}, row_bias[GEMM_ROWS] = {0};
    for (size_t r = 0; r < GEMM_ROWS; r++) buffer_rows[r] = (uint8_t *)buffer[r];
    for (size_t r = 0; r < rows; r++) {
        if (p->row_bias) row_bias[r] = p->row_bias[first_row + r];
        if (!p->bias) memcpy(buffer[r], (float *)c[r] + p->c_offset, p->cols * sizeof(float));
    }
    const tile_place at = {p->a + first_row / GEMM_ROWS * p->a_tile_stride, buffer_rows, 0,
                           p->row_bias ? row_bias : NULL};
    tile_function *tile = p->cols <= PANEL_COLS / 2 ? narrow_tiles
                          : rows <= GEMM_ROWS / 2   ? low_tiles
                                                    : full_tiles;
    tile(p, &at, 1, lines);
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < p->cols; i += VF32_COUNT)
            vf32_store_first((float *)c[r] + p->c_offset + i, vf32_load(buffer[r] + i),
                             p->cols - i);
}

static void multiply(const lite_panel_product *p) {
    const size_t lines = p->fetch_count * lite_divide_up(p->fetch_bytes, LITE_CACHE_LINE);
    const size_t whole =
        p->cols == PANEL_COLS || p->cols == PANEL_COLS / 2 ? p->rows / GEMM_ROWS : 0;
    const tile_place top = {p->a, p->c, p->c_offset, p->row_bias};
    if (whole) (p->cols == PANEL_COLS ? full_tiles : narrow_tiles)(p, &top, whole, lines);
    for (size_t row = whole * GEMM_ROWS; row < p->rows; row += GEMM_ROWS)
        multiply_edge(p, row, row ? 0 : lines);
}

static void pack(float *panel, const uint8_t *src, ptrdiff_t stride, size_t depth) {
    for (size_t k = 0; k < depth; k++, panel += PANEL_COLS) {
        LITE_UNROLL
        for (int v = 0; v < GEMM_VECTORS; v++)
            vf32_store(panel + v * VF32_COUNT,
                       vf32_load((const float *)(src + lite_step(k, stride)) + v * VF32_COUNT));
    }
}

static const lite_gemm_functions functions = {GEMM_ROWS, PANEL_COLS, multiply, pack};

const lite_kernel LITE_FOR_ISA(lite_gemm_kernels)[] = {
    LITE_KERNEL("gemm_fp32", "gemm", "fp32", "NHWC", &functions),
    {{0}, NULL},
};
