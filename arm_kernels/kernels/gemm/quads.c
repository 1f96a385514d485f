/* Products with too few columns to keep AVX-512 busy. A vector holds four columns by four rows of
 * B, so one load of A serves four terms, and no more than three columns are ever spare. */
#include "kernels/common/curves.h"
#include "kernels/common/in_order.h"
#include "kernels/gemm/tiles.h"

enum { QUAD = 4, MAX_VECTORS = 6, MAX_ROWS = 8, MAX_SUMS = 24, WIDENED = 64 };

/* These are constants wherever this is used. */
typedef struct {
    int rows, vectors;
} tile_size;

/* Adds `depth` floats of each row, from `offset` bytes on. */
LITE_INLINE void add_quads(vf32 *sums, const uint8_t *const *a, ptrdiff_t offset, const real *b,
                           size_t depth, lite_fetcher *fetcher, tile_size size) {
    const size_t width = (size_t)size.vectors * QUAD;
    for (const real *last = b + depth * width; b != last; b += QUAD * width) {
        vf32 quads[MAX_VECTORS];
        LITE_UNROLL
        for (int v = 0; v < size.vectors; v++) quads[v] = vreal_load(b + v * VF32_COUNT);
        LITE_UNROLL
        for (int r = 0; r < size.rows; r++) {
            const vf32 factors = vf32_repeat_quad((const float *)(a[r] + offset));
            LITE_UNROLL
            for (int v = 0; v < size.vectors; v++)
                sums[r * size.vectors + v] =
                    vf32_accumulate(quads[v], factors, sums[r * size.vectors + v]);
        }
        __builtin_prefetch((const void *)fetcher->next, 0, 2);
        fetcher->next += fetcher->step;
        offset += QUAD * (ptrdiff_t)sizeof(float);
        __asm__("" : "+r"(offset)); /* so that all rows share it as an index */
    }
}

/* The same for rows of halves, which are widened a few whole vectors at a time. */
LITE_INLINE void add_widened(vf32 *sums, const uint8_t *const *a, ptrdiff_t offset, const real *b,
                             size_t depth, lite_fetcher *fetcher, tile_size size) {
    _Alignas(vf32) float wide[MAX_ROWS][WIDENED];
    const uint8_t *rows[MAX_ROWS];
    LITE_UNROLL
    for (int r = 0; r < size.rows; r++) rows[r] = (const uint8_t *)wide[r];
    for (size_t done = 0; done < depth; done += WIDENED) {
        const size_t count = lite_min(WIDENED, depth - done);
        for (size_t i = 0; i < count; i += VF32_COUNT) {
            LITE_UNROLL
            for (int r = 0; r < size.rows; r++)
                vf32_store(wide[r] + i,
                           vf32_load_reals((const real *)(a[r] + offset) + done + i, count - i));
        }
        add_quads(sums, rows, 0, b + done * (size_t)size.vectors * QUAD, count, fetcher, size);
    }
}

LITE_INLINE void add_terms(vf32 *sums, lite_product *p, size_t row, size_t panel, tile_size size) {
    const uint8_t *a[MAX_ROWS] = {(uint8_t *)lite_row(p->a, row) +
                                  lite_offset(panel, p->a_panel_stride)};
    LITE_UNROLL
    for (int r = 1; r < size.rows; r++) a[r] = opaque(a[r - 1] + p->a.stride);
    const size_t width = (size_t)size.vectors * QUAD, depth = p->depth;
    const real *weights = (const real *)p->b + panel * p->panel_elements;
    lite_fetcher fetcher = {p->fetch, p->fetch_step};
    for (const lite_span *span = p->spans, *end = span + p->span_count; span != end; span++) {
        const real *b = weights + span->k * width;
        if (REAL_IS_HALF)
            add_widened(sums, a, span->offset, b, depth, &fetcher, size);
        else
            add_quads(sums, a, span->offset, b, depth, &fetcher, size);
    }
    p->fetch = fetcher.next;
}

/* The columns that up to four vectors hold, in order. */
LITE_INLINE vf32 columns_of(const vf32 *sums, int count) {
    const vf32 low = vf32_add_neighbours(sums[0], sums[count > 1]);
    const vf32 high = count > 2 ? vf32_add_neighbours(sums[2], sums[count - 1]) : low;
    return vf32_add_neighbours(low, high);
}

LITE_INLINE void add_rows(vf32 *x, int count, lite_rows rows, size_t row, size_t col,
                          size_t lanes) {
    LITE_UNROLL
    for (int r = 0; r < count; r++)
        x[r] += vf32_load_reals((const real *)lite_row(rows, row + (size_t)r) + col, lanes);
}

/* Makes one vector of each row of C, from the `first` of its sums on. */
LITE_INLINE void store_columns(const vf32 *sums, const lite_product *p, size_t row, size_t panel,
                               int first, tile_size size) {
    const int count = size.vectors - first < QUAD ? size.vectors - first : QUAD;
    const size_t col = panel * p->cols + (size_t)first * QUAD;
    const size_t lanes = first + QUAD < size.vectors ? VF32_COUNT : p->cols - (size_t)first * QUAD;
    const lite_rows c = p->c;
    vf32 x[MAX_ROWS];
    LITE_UNROLL
    for (int r = 0; r < size.rows; r++) x[r] = columns_of(sums + r * size.vectors + first, count);
    /* Spare lanes repeat others, and without their bias could overflow a half. */
    LITE_UNROLL
    for (int r = 0; r < size.rows; r++)
        if (REAL_IS_HALF) x[r] = vf32_load_first((const float *)&x[r], lanes, 0);
    if (p->bias) add_rows(x, size.rows, (lite_rows){(uint8_t *)p->bias}, 0, col, lanes);
    if (p->before.first) add_rows(x, size.rows, p->before, row, col, lanes);
    if (p->epilogue) apply_cheap_epilogue(x, size.rows, p->epilogue);
    if (p->after.first) add_rows(x, size.rows, p->after, row, col, lanes);
    LITE_UNROLL
    for (int r = 0; r < size.rows; r++)
        vf32_store_reals((real *)lite_row(c, row + (size_t)r) + col, x[r], lanes);
}

/* Takes as many tiles as there are rows for, and returns the first row that is left. */
LITE_INLINE size_t multiply_tiles(lite_product *p, size_t row, tile_size size) {
    for (; row + (size_t)size.rows <= p->rows; row += (size_t)size.rows)
        for (size_t panel = 0; panel < p->panels; panel++) {
            vf32 sums[MAX_SUMS];
            LITE_UNROLL
            for (int i = 0; i < size.rows * size.vectors; i++) sums[i] = vf32_splat(0);
            add_terms(sums, p, row, panel, size);
            store_columns(sums, p, row, panel, 0, size);
            if (size.vectors > QUAD) store_columns(sums, p, row, panel, QUAD, size);
        }
    return row;
}

LITE_INLINE void multiply_rows(lite_product *p, int vectors) {
    const int most = vectors <= 3 ? MAX_ROWS : MAX_SUMS / vectors;
    size_t row = multiply_tiles(p, 0, (tile_size){most, vectors});
    if (most > 4) row = multiply_tiles(p, row, (tile_size){4, vectors});
    row = multiply_tiles(p, row, (tile_size){2, vectors});
    multiply_tiles(p, row, (tile_size){1, vectors});
}

static void multiply(lite_product *p) {
    assert(p->depth % QUAD == 0 && !p->row_bias);
    switch (lite_divide_up(p->cols, QUAD)) {
    case 1: multiply_rows(p, 1); break;
    case 2: multiply_rows(p, 2); break;
    case 3: multiply_rows(p, 3); break;
    case 4: multiply_rows(p, 4); break;
    case 5: multiply_rows(p, 5); break;
    default: multiply_rows(p, MAX_VECTORS);
    }
}

/* A panel is [K / 4][column][4]. Only constant weights come here, so it need not be quick. */
static void pack(void *whole, const lite_panel_source *s) {
    real *panel = whole;
    for (size_t outer = 0; outer < s->outer.count; outer++)
        for (size_t inner = 0; inner < s->inner.count; inner += QUAD)
            for (size_t col = 0; col < lite_round_up(s->cols.count, QUAD); col++)
                for (size_t k = inner; k < inner + QUAD; k++, panel++) {
                    *panel = 0;
                    if (col >= s->cols.count) continue;
                    *panel = *(const real *)(lite_source_row(s, outer, k) +
                                             lite_offset(col, s->cols.stride));
                    if (s->scales) *panel = real_of(float_of(*panel) * s->scales[col]);
                }
}

static const lite_gemm_functions functions = {.element_bytes = sizeof(real),
                                              .lanes = VF32_COUNT,
                                              .tile_rows = MAX_ROWS,
                                              .panel_cols = MAX_VECTORS * QUAD,
                                              .fetched_lines = 1,
                                              .multiply = multiply,
                                              .pack = pack};

const lite_kernel LITE_FOR_ISA(lite_quad_kernels)[] = {
    LITE_REAL_KERNEL("quad", "quad", "NHWC", &functions),
    {{0}, NULL},
};
