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
            for (int v = 0; v < vectors; v++) sums[r][v] = vf32_fma(row[v], factor, sums[r][v]);
        }
    }
}

/* `c` holds whole vectors for each of the `rows` rows. */
LITE_INLINE void multiply_tile(const lite_panel_product *p, const float *const *pointers,
                               uint8_t *const *c, size_t c_offset, int rows, int vectors) {
    accumulators sums;
    LITE_UNROLL
    for (int i = 0; i < rows * vectors; i++) {
        const int r = i / vectors, v = i % vectors;
        sums[r][v] =
            vf32_load((p->bias ? p->bias : (const float *)c[r] + c_offset) + v * VF32_COUNT);
    }
    const float *b = p->panel;
    const size_t first = p->offset, end = first + p->depth, unrolled_end = end - p->depth % UNROLL;
    for (size_t taps = p->taps; taps; taps--, pointers += GEMM_ROWS) {
        const float *a[GEMM_ROWS];
        LITE_UNROLL
        for (int r = 0; r < rows; r++) a[r] = pointers[r];
        size_t k = first;
        for (; k < unrolled_end; k += UNROLL, b += UNROLL * PANEL_COLS)
            add_products(sums, a, k, b, rows, vectors, UNROLL);
        for (; k < end; k++, b += PANEL_COLS) add_products(sums, a, k, b, rows, vectors, 1);
    }
    LITE_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        vf32_store((float *)c[i / vectors] + c_offset + i % vectors * VF32_COUNT,
                   sums[i / vectors][i % vectors]);
}

typedef void tile_function(const lite_panel_product *p, const float *const *pointers,
                           uint8_t *const *c, size_t c_offset);

/* Each size is a function of its own, so that it has all the registers. */
#define DEFINE_TILE(name, rows, vectors)                                                           \
    LITE_NOINLINE void name(const lite_panel_product *p, const float *const *pointers,             \
                            uint8_t *const *c, size_t c_offset) {                                  \
        multiply_tile(p, pointers, c, c_offset, rows, vectors);                                    \
    }

DEFINE_TILE(full_tile, GEMM_ROWS, GEMM_VECTORS)
DEFINE_TILE(narrow_tile, GEMM_ROWS, GEMM_VECTORS / 2)
DEFINE_TILE(low_tile, GEMM_ROWS / 2, GEMM_VECTORS)

/* At an edge, the tile works on a buffer. */
static void multiply_edge(const lite_panel_product *p, const float *const *pointers,
                          uint8_t *const *c, size_t rows) {
    float buffer[GEMM_ROWS][PANEL_COLS] = {{0}};
    uint8_t *buffer_rows[GEMM_ROWS];
    for (size_t r = 0; r < GEMM_ROWS; r++) buffer_rows[r] = (uint8_t *)buffer[r];
    for (size_t r = 0; !p->bias && r < rows; r++)
        memcpy(buffer[r], (float *)c[r] + p->c_offset, p->cols * sizeof(float));
    tile_function *tile = p->cols <= PANEL_COLS / 2 ? narrow_tile
                          : rows <= GEMM_ROWS / 2   ? low_tile
                                                    : full_tile;
    tile(p, pointers, buffer_rows, 0);
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < p->cols; i += VF32_COUNT)
            vf32_store_first((float *)c[r] + p->c_offset + i, vf32_load(buffer[r] + i),
                             p->cols - i);
}

static void multiply(const lite_panel_product *p) {
    const size_t tiles = lite_divide_up(p->rows, GEMM_ROWS);
    const size_t lines = p->fetch_count * lite_divide_up(p->fetch_bytes, LITE_CACHE_LINE);
    const size_t lines_per_tile = lite_divide_up(lines, tiles);
    size_t fetched = 0, place = 0, place_offset = 0;
    for (size_t tile = 0, row = 0; tile < tiles; tile++, row += GEMM_ROWS) {
        for (const size_t goal = lite_min(fetched + lines_per_tile, lines); fetched < goal;
             fetched++) {
            __builtin_prefetch((const void *)(p->fetch +
                                              (uintptr_t)lite_step(place, p->fetch_stride) +
                                              place_offset),
                               0, 2);
            if ((place_offset += LITE_CACHE_LINE) >= p->fetch_bytes) place++, place_offset = 0;
        }
        for (size_t next = row + GEMM_ROWS; next < lite_min(row + 2 * GEMM_ROWS, p->rows); next++) {
            prefetch(p->c[next], (ptrdiff_t)(p->c_offset * sizeof(float)));
            prefetch(p->c[next], (ptrdiff_t)((p->c_offset + PANEL_COLS) * sizeof(float) - 1));
        }
        const float *const *pointers = p->a + tile * p->a_tile_stride;
        const size_t rows = lite_min(p->rows - row, GEMM_ROWS);
        if (rows == GEMM_ROWS && p->cols == PANEL_COLS)
            full_tile(p, pointers, p->c + row, p->c_offset);
        else if (rows == GEMM_ROWS && p->cols == PANEL_COLS / 2)
            narrow_tile(p, pointers, p->c + row, p->c_offset);
        else
            multiply_edge(p, pointers, p->c + row, rows);
    }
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
