/* The register tiles of GEMM and convolution. Compiled once per instruction set and precision. */
#include "kernels/common/activations.h"
#include "kernels/common/curves.h"
#include "kernels/common/in_order.h"
#include "kernels/gemm/factors.h"
#include "kernels/gemm/packing.h"
#include "kernels/gemm/triples.h"

/* For each width in vectors, the most rows whose sums fit the registers. */
#if defined(LITE_ISA_AVX512)
enum { BEST_VECTORS = 4, ROWS_1 = 8, ROWS_2 = 8, ROWS_3 = 8, ROWS_4 = 6, ROWS_5 = 4 };
#elif defined(LITE_ISA_AVX2)
enum { BEST_VECTORS = 2, ROWS_1 = 8, ROWS_2 = 6, ROWS_3 = 4, ROWS_4 = 0, ROWS_5 = 0 };
#elif defined(VF32_HAS_LANE_FMA)
enum { BEST_VECTORS = 4, ROWS_1 = 8, ROWS_2 = 8, ROWS_3 = 6, ROWS_4 = 5, ROWS_5 = 4 };
#else
enum { BEST_VECTORS = 2, ROWS_1 = 4, ROWS_2 = 4, ROWS_3 = 3, ROWS_4 = 0, ROWS_5 = 0 };
#endif
enum { MAX_ROWS = 8, MAX_VECTORS = 5, MAX_SUMS = 24, UNROLL = MOST_FACTORS };
enum { BEST_COLS = BEST_VECTORS * VREAL_COUNT, BEST_ROWS = BEST_VECTORS == 4 ? ROWS_4 : ROWS_2 };
/* Enough for eight tiles to prefetch as much of B as they read. */
enum { FETCHED_LINES = BEST_COLS * sizeof(real) > 2 * LITE_CACHE_LINE ? 2 : 1 };

static const uint8_t most_rows[MAX_VECTORS] = {ROWS_1, ROWS_2, ROWS_3, ROWS_4, ROWS_5};

/* The sizes are constants wherever this is used. */
typedef struct {
    int rows, vectors;
    lite_issue_order order;
    bool has_wide_b;   /* of floats, where reals are halves */
    int triple_stride; /* or 0, unless it is for triples.h */
} tile_size;

/* In reals. */
LITE_INLINE size_t b_vector_length(tile_size size) {
    return VREAL_COUNT * (size.has_wide_b ? 2 : 1);
}

LITE_INLINE vreal load_b(const real *b, int vector, tile_size size) {
    b += (size_t)vector * b_vector_length(size);
    vreal v;
    if (!size.has_wide_b) return vreal_load(b);
    memcpy(&v, b, sizeof v);
    return v;
}

LITE_INLINE void load_rows(factors *rows, const uint8_t *const *a, ptrdiff_t offset, tile_size size,
                           int steps) {
    LITE_UNROLL
    for (int r = 0; r < size.rows; r++)
        load_factors(&rows[r], (const real *)(a[r] + offset), steps);
}

/* Adds `steps` reals of each row of A, from `offset` bytes on, times as many rows of B. `loaded`
 * has those of A, or is NULL. */
LITE_INLINE void add_products(vreal *sums, const uint8_t *const *a, ptrdiff_t offset, const real *b,
                              tile_size size, int steps, factors *loaded) {
    factors own[MAX_ROWS], *rows = FACTORS_GO_AHEAD && steps == UNROLL ? loaded : own;
    if (!(FACTORS_GO_AHEAD && steps == UNROLL)) load_rows(own, a, offset, size, steps);
    LITE_UNROLL
    for (int s = 0; s < steps; s++) {
        vreal row[MAX_VECTORS];
        LITE_UNROLL
        for (int v = 0; v < size.vectors; v++) row[v] = load_b(b, s * size.vectors + v, size);
        LITE_UNROLL
        for (int r = 0; r < size.rows; r++) {
            const factor_place at = {(const real *)(a[r] + offset), steps, s};
            add_multiple(sums + r * size.vectors, row, size.vectors, &rows[r], at);
        }
    }
}

/* Hides a number's origin, so that all rows share it as an index and none is stepped by itself. */
LITE_INLINE ptrdiff_t shared_index(ptrdiff_t offset) {
    __asm__("" : "+r"(offset));
    return offset;
}

/* `depth` reals of each of some spans. `shift` is added to their offsets. */
typedef struct {
    const lite_span *spans, *end;
    size_t depth;
    ptrdiff_t shift;
    const real *panel;
} terms;

LITE_INLINE void add_terms(vreal *sums, lite_product *p, const uint8_t *const *a, terms t,
                           tile_size size) {
    const size_t width = (size_t)size.vectors * b_vector_length(size),
                 fetch_step = p->fetch_step * UNROLL / 4;
    uintptr_t fetch = p->fetch;
    for (const lite_span *span = t.spans; span != t.end; span++) {
        const real *b = t.panel + span->k * width;
        ptrdiff_t offset = span->offset + t.shift;
        const real *last = b + t.depth / UNROLL * UNROLL * width;
#if defined(IN_ORDER_PRODUCT)
        if (size.order && b != last) {
            lite_fetcher fetcher = {fetch, fetch_step};
            add_turns_in_order(size.order, sums, a, offset, b, t.depth / UNROLL, &fetcher);
            fetch = fetcher.next;
            offset += lite_offset(t.depth / UNROLL, UNROLL * sizeof(real));
            b = last;
        }
#endif
        factors rounds[2][MAX_ROWS], *now = rounds[0], *next = rounds[1];
        if (FACTORS_GO_AHEAD && b != last) load_rows(now, a, offset, size, UNROLL);
        while (b != last) {
            if (FACTORS_GO_AHEAD && b + UNROLL * width != last)
                load_rows(next, a, offset + UNROLL * (ptrdiff_t)sizeof(real), size, UNROLL);
            add_products(sums, a, offset, b, size, UNROLL, now);
            factors *spent = now;
            now = next;
            next = spent;
            __builtin_prefetch((const void *)fetch, 0, 2);
            if (FETCHED_LINES > 1 && size.vectors > 2)
                __builtin_prefetch((const void *)(fetch + LITE_CACHE_LINE), 0, 2);
            offset = shared_index(offset + UNROLL * (ptrdiff_t)sizeof(real));
            b += UNROLL * width;
            fetch += fetch_step;
        }
        for (size_t left = t.depth % UNROLL; left >= 2; left -= 2) {
            add_products(sums, a, offset, b, size, 2, NULL);
            offset = shared_index(offset + 2 * (ptrdiff_t)sizeof(real));
            b += 2 * width;
        }
        if (t.depth & 1) add_products(sums, a, offset, b, size, 1, NULL);
    }
    p->fetch = fetch;
}

#if VREAL_IS_HALF

/* Moves the sums of a block to the totals, or at the end those back to the sums. */
LITE_INLINE void carry(vreal *sums, vf32 *totals, int count, bool is_first, bool is_last) {
    totals = (vf32 *)opaque((uint8_t *)totals); /* or they would compete for registers */
    LITE_UNROLL
    for (int i = 0; i < count; i++) {
        vf32 low = vreal_low_floats(sums[i]), high = vreal_high_floats(sums[i]);
        if (!is_first) {
            low += totals[2 * i];
            high += totals[2 * i + 1];
        }
        if (!is_last) {
            totals[2 * i] = low;
            totals[2 * i + 1] = high;
        }
        sums[i] = is_last ? vreal_from_floats(low, high) : vreal_splat(0);
    }
}

/* Each sum in fp16 takes one block of terms: some whole spans, or a part of one. */
LITE_INLINE void add_all_terms(vreal *sums, lite_product *p, const uint8_t *const *a, terms all,
                               tile_size size) {
    const int count = size.rows * size.vectors;
    vf32 totals[2 * MAX_SUMS];
    bool is_first = true;
    for (size_t done = 0;; is_first = false) {
        const terms block = {all.spans,
                             all.spans + lite_min(p->block_spans, (size_t)(all.end - all.spans)),
                             lite_min(p->block_depth, all.depth - done),
                             all.shift + (ptrdiff_t)(done * sizeof(real)),
                             all.panel + done * (size_t)size.vectors * VREAL_COUNT};
        add_terms(sums, p, a, block, size);
        done += block.depth;
        if (done == all.depth) {
            if (block.end == all.end) break;
            all.spans = block.end;
            done = 0;
        }
        if (is_first)
            carry(sums, totals, count, true, false);
        else
            carry(sums, totals, count, false, false);
    }
    if (!is_first) carry(sums, totals, count, false, true);
}

static void choose_blocks(lite_product *p) {
    const size_t depth = lite_max(p->depth, 1), parts = lite_divide_up(depth, LITE_HALF_BLOCK);
    p->block_spans = parts > 1 ? 1 : LITE_HALF_BLOCK / depth;
    p->block_depth = lite_round_up(lite_divide_up(depth, parts), UNROLL);
}

#else
#define add_all_terms add_terms
#define choose_blocks(p)
#endif

/* Where a tile is. `last` is the column of its last vector, counted from `col`. */
typedef struct {
    size_t row, col, last;
} tile_place;

LITE_INLINE size_t column_of(tile_place at, tile_size size, int vector) {
    return vector && vector == size.vectors - 1 ? at.last : (size_t)vector * VREAL_COUNT;
}

/* On AArch64 a move takes the place of a product, and a load does not. */
#if defined(VF32_HAS_LANE_FMA)
enum { RELOADS_BIAS = sizeof(vreal) == VREAL_COUNT * sizeof(real) };
#else
enum { RELOADS_BIAS = false };
#endif

/* Sums of halves get their bias last, or each product would be rounded at its size. */
LITE_INLINE void start_sums(vreal *sums, const lite_product *p, tile_place at, tile_size size) {
    const int count = size.rows * size.vectors;
    if (p->bias && !VREAL_IS_HALF) {
        const real *bias = (const real *)p->bias + at.col;
        LITE_UNROLL
        for (int i = 0; i < count; i++) {
            if (RELOADS_BIAS && i % size.vectors == 0)
                bias = (const real *)opaque((const uint8_t *)bias);
            sums[i] = vreal_load(bias + column_of(at, size, i % size.vectors));
        }
    } else if (p->row_bias && !VREAL_IS_HALF) {
        LITE_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = vreal_splat_real(((const real *)p->row_bias + at.row)[i / size.vectors]);
    } else {
        LITE_UNROLL
        for (int i = 0; i < count; i++) sums[i] = vreal_splat(0);
    }
}

LITE_INLINE void add_late_bias(vreal *sums, const lite_product *p, tile_place at, tile_size size) {
    const int count = size.rows * size.vectors;
    if (p->bias) {
        const real *bias = (const real *)p->bias + at.col;
        LITE_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] += vreal_load(bias + column_of(at, size, i % size.vectors));
    } else if (p->row_bias) {
        LITE_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] += vreal_splat_real(((const real *)p->row_bias + at.row)[i / size.vectors]);
    }
}

/* Adds the tile's part of `rows` to the sums, or stores them there. */
LITE_INLINE void exchange(vreal *sums, lite_rows rows, tile_place at, tile_size size, bool stores) {
    uint8_t *row = (uint8_t *)((real *)lite_row(rows, at.row) + at.col);
    LITE_UNROLL
    for (int r = 0; r < size.rows; r++) {
        if (r) row = opaque(row + rows.stride);
        LITE_UNROLL
        for (int v = 0; v < size.vectors; v++) {
            vreal *sum = &sums[r * size.vectors + v];
            real *place = (real *)row + column_of(at, size, v);
            if (stores)
                vreal_store(place, *sum);
            else
                *sum += vreal_load(place);
        }
    }
}

LITE_INLINE void end_sums(vreal *sums, const lite_product *p, tile_place at, tile_size size) {
    if (VREAL_IS_HALF) add_late_bias(sums, p, at, size);
    if (p->before.first) exchange(sums, p->before, at, size, false);
    if (p->epilogue) apply_cheap_epilogue(sums, size.rows * size.vectors, p->epilogue);
    if (p->after.first) exchange(sums, p->after, at, size, false);
    exchange(sums, p->c, at, size, true);
}

/* Each tile of rows passes over all the panels. */
LITE_INLINE void multiply_tiles(lite_product *p, size_t first, size_t end, tile_size size) {
    for (size_t row = first; row < end; row += (size_t)size.rows) {
        const uint8_t *a[MAX_ROWS] = {(const uint8_t *)lite_row(p->a, row)};
        LITE_UNROLL
        for (int r = 1; r < size.rows; r++) a[r] = opaque(a[r - 1] + p->a.stride);
        const real *panel = size.has_wide_b ? p->room : p->b;
        ptrdiff_t shift = 0;
        for (size_t col = 0, left = p->panels; left; left--) {
            const tile_place at = {row, col, p->cols - VREAL_COUNT};
            vreal sums[MAX_SUMS];
            start_sums(sums, p, at, size);
            const terms all = {p->spans, p->spans + p->span_count, p->depth, shift, panel};
            if (size.triple_stride)
                add_triples(sums, p, a[0] + shift, panel,
                            (triple_tile){size.rows, size.vectors, size.triple_stride});
            else
                add_all_terms(sums, p, a, all, size);
            end_sums(sums, p, at, size);
            col += p->cols;
            panel += p->panel_elements * (size.has_wide_b ? 2 : 1);
            shift += p->a_panel_stride;
        }
    }
}

/* The fewest heights are the most and 1; 2 where the most is over 4; and for floats 4. */
LITE_INLINE bool has_tile(size_t rows, size_t most) {
    const bool is_kept =
        !LITE_SAVES_BYTES || rows == 1 || (rows == 2 && most > 4) || (rows == 4 && !REAL_IS_HALF);
    return rows == most || (rows < most && is_kept);
}

/* Each size is a function of its own, so that it has all the registers. */
#define DEFINE_TILES(rows, vectors)                                                                \
    static void tiles_##rows##_by_##vectors(lite_product *p, size_t first, size_t end) {           \
        if (has_tile(rows, ROWS_##vectors))                                                        \
            multiply_tiles(p, first, end, (tile_size){rows, vectors});                             \
    }
#define NAME_TILES(rows, vectors) tiles_##rows##_by_##vectors,
#define EACH_HEIGHT(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v)
#define EACH_SIZE(F)                                                                               \
    EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2) EACH_HEIGHT(F, 3) EACH_HEIGHT(F, 4) EACH_HEIGHT(F, 5)

EACH_SIZE(DEFINE_TILES)

typedef void tile_function(lite_product *p, size_t first, size_t end);

static tile_function *const tiles[MAX_VECTORS * MAX_ROWS] = {EACH_SIZE(NAME_TILES)};

/* multiply_specially() takes the first rows if the CPU has a better way, and says how many. */
#if defined(IN_ORDER_PRODUCT)

LITE_NOINLINE void tiles_for_a53(lite_product *p, size_t end) {
    if (!REAL_IS_HALF)
        multiply_tiles(p, 0, end, (tile_size){IN_ORDER_ROWS, IN_ORDER_VECTORS, LITE_AS_A53});
}

LITE_NOINLINE void tiles_for_a55(lite_product *p, size_t end) {
    multiply_tiles(p, 0, end, (tile_size){IN_ORDER_ROWS, IN_ORDER_VECTORS, LITE_AS_A55});
}

static size_t multiply_specially(lite_product *p) {
    if (lite_divide_up(p->cols, VREAL_COUNT) != IN_ORDER_VECTORS || p->depth < UNROLL) return 0;
    const size_t rows = p->rows - p->rows % IN_ORDER_ROWS;
    const lite_issue_order order =
        choose_order(rows, p->panels * p->span_count * p->depth * sizeof(real));
    if (order == LITE_OUT_OF_ORDER || (order == LITE_AS_A53 && REAL_IS_HALF)) return 0;
    (order == LITE_AS_A53 ? tiles_for_a53 : tiles_for_a55)(p, rows);
    return rows;
}

#elif defined(LITE_HALF) && (defined(LITE_ISA_AVX2) || defined(LITE_ISA_AVX512))

/* Widening takes turns with the products on x86, so B is widened once if enough tiles share it. */
enum { LEAST_SHARING_TILES = 4 };

LITE_NOINLINE void tiles_on_floats(lite_product *p, size_t end) {
    multiply_tiles(p, 0, end, (tile_size){BEST_ROWS, BEST_VECTORS, .has_wide_b = true});
}

static size_t multiply_specially(lite_product *p) {
    const size_t count = p->panels * p->panel_elements, tile_count = p->rows / BEST_ROWS;
    if (p->cols != BEST_COLS || count * sizeof(float) > p->room_bytes ||
        tile_count < LEAST_SHARING_TILES)
        return 0;
    for (size_t i = 0; i < count; i += 2 * VREAL_COUNT)
        widen_two_vectors((float *)p->room + i, (const uint16_t *)p->b + i);
    /* One whole tile is left to share its rows with a low one. */
    const size_t rows = (tile_count - (p->rows % BEST_ROWS != 0)) * BEST_ROWS;
    tiles_on_floats(p, rows);
    return rows;
}

#else
#define multiply_specially(p) 0
#endif

/* These two return how many rows they took. */
LITE_INLINE size_t multiply_triples_by(lite_product *p, int vectors) {
    const int rows = triple_rows(vectors);
    if (!rows) return 0;
    const size_t end = p->rows - p->rows % (size_t)rows;
    if (!LITE_SAVES_BYTES && p->a.stride == sizeof(real))
        multiply_tiles(p, 0, end, (tile_size){rows, vectors, .triple_stride = 1});
    else
        multiply_tiles(p, 0, end, (tile_size){rows, vectors, .triple_stride = 2});
    return end;
}

LITE_NOINLINE size_t multiply_triples(lite_product *p) {
    switch (lite_divide_up(p->cols, VREAL_COUNT)) {
    case 1: return multiply_triples_by(p, 1);
    case 2: return multiply_triples_by(p, 2);
    case 3: return multiply_triples_by(p, 3);
    case 4: return multiply_triples_by(p, 4);
    default: return 0;
    }
}

LITE_INLINE bool has_triples(const lite_product *p) {
    return !REAL_IS_HALF && p->depth == TRIPLE &&
           ((!LITE_SAVES_BYTES && p->a.stride == sizeof(real)) || p->a.stride == 2 * sizeof(real));
}

/* A lone row meets several panels at once. Its sums then need not wait for each other, and memory
 * gives several streams faster than one. */
enum { LONE_PANELS = 4 };

LITE_INLINE void multiply_lone_row_by(lite_product *p, size_t first) {
    const tile_size size = {1, BEST_VECTORS};
    vreal sums[LONE_PANELS][BEST_VECTORS];
    tile_place places[LONE_PANELS];
    LITE_UNROLL
    for (size_t i = 0; i < LONE_PANELS; i++) {
        places[i] = (tile_place){0, (first + i) * BEST_COLS, BEST_COLS - VREAL_COUNT};
        start_sums(sums[i], p, places[i], size);
    }
    const size_t depth = p->depth, panel_elements = p->panel_elements;
    for (const lite_span *span = p->spans; span != p->spans + p->span_count; span++) {
        const uint8_t *a = p->a.first + span->offset;
        const real *b = (const real *)p->b + first * panel_elements + span->k * BEST_COLS;
        for (size_t k = 0; k < depth; k++, a += sizeof(real), b += BEST_COLS) {
            LITE_UNROLL
            for (size_t i = 0; i < LONE_PANELS; i++)
                add_products(sums[i], &a, 0, b + i * panel_elements, size, 1, NULL);
        }
    }
    LITE_UNROLL
    for (size_t i = 0; i < LONE_PANELS; i++) end_sums(sums[i], p, places[i], size);
}

LITE_NOINLINE void multiply_lone_row(lite_product *p) {
    size_t first = 0;
    for (; first + LONE_PANELS <= p->panels; first += LONE_PANELS) multiply_lone_row_by(p, first);
    lite_product rest = *p;
    const ptrdiff_t bytes = (ptrdiff_t)(first * BEST_COLS * sizeof(real));
    rest.panels -= first;
    rest.b = (const real *)p->b + first * p->panel_elements;
    lite_move_columns(&rest, bytes);
    tiles[(BEST_VECTORS - 1) * MAX_ROWS](&rest, 0, 1);
}

LITE_INLINE bool has_lone_row(const lite_product *p) {
    return !REAL_IS_HALF && p->rows == 1 && p->panels >= LONE_PANELS && p->cols == BEST_COLS &&
           !p->a_panel_stride;
}

static void multiply(lite_product *p) {
    if (has_lone_row(p)) {
        multiply_lone_row(p);
        return;
    }
    const size_t width = (p->cols - 1) / VREAL_COUNT, most = most_rows[width], end = p->rows;
    choose_blocks(p);
    tile_function *const *by_height = tiles + width * MAX_ROWS;
    size_t row = has_triples(p) ? multiply_triples(p) : multiply_specially(p);
    if (!LITE_SAVES_BYTES && row < end) {
        /* A low tile waits for its loads and its own sums, so all share the rows evenly. */
        const size_t count = lite_divide_up(end - row, most), spare = count * most - (end - row);
        const size_t high = spare < count ? most : lite_divide_up(end - row, count);
        const size_t middle = end - (count * high - (end - row)) * (high - 1);
        by_height[high - 1](p, row, middle);
        if (middle < end) by_height[high - 2](p, middle, end);
        return;
    }
    for (size_t height = most; row < end; height--) {
        const size_t taken = has_tile(height, most) ? (end - row) / height * height : 0;
        if (taken) by_height[height - 1](p, row, row + taken);
        row += taken;
    }
}

static void finish(const lite_product *p, const lite_epilogue *e) {
    finish_sums((sums_to_finish){p->rows, p->cols * p->panels, p->c, p->before, p->after}, e);
}

static const lite_gemm_functions functions = {.element_bytes = sizeof(real),
                                              .lanes = VREAL_COUNT,
                                              .tile_rows = BEST_ROWS,
                                              .panel_cols = BEST_COLS,
                                              .fetched_lines = FETCHED_LINES,
                                              .multiply = multiply,
                                              .pack = pack_panel,
                                              .finish = finish};

const lite_kernel LITE_FOR_ISA(lite_gemm_kernels)[] = {
    LITE_REAL_KERNEL("gemm", "gemm", "NHWC", &functions),
    {{0}, NULL},
};
