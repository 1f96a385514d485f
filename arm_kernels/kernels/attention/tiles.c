/* Attention for many queries. They lie across the lanes, so keys and values are read as they are,
 * and the softmax never crosses a vector. Compiled once per instruction set. */
#include "kernels/attention/scores.h"
#include "simd/halves.h"
#include "simd/partial.h"

#if defined(LITE_ISA_AVX512)
enum { VECTORS = 3, ROWS = 8 };
#elif defined(VF32_HAS_LANE_FMA)
enum { VECTORS = 4, ROWS = 4 };
#elif defined(LITE_ISA_AVX2)
enum { VECTORS = 3, ROWS = 4 };
#else
enum { VECTORS = 2, ROWS = 4 };
#endif
enum { WIDTH = VECTORS * VF32_COUNT, BLOCK_LINES = LITE_KEY_BLOCK + 1 };
static_assert((int)WIDTH <= (int)LITE_MOST_QUERIES, "the step has room for a tile's queries");

/* A number for each query. */
typedef float line[WIDTH];

#include "kernels/attention/lines.h"

/* result[r] = result[r] * kept + the sum over k of factors[r, k] * lines[k]. */
typedef struct {
    line *result;
    const float *kept; /* NULL to start from nothing */
    const uint8_t *factors;
    ptrdiff_t row_stride, k_stride;
    line *lines;
    size_t rows, depth;
} product;

LITE_INLINE void multiply_rows(const product *p, size_t first, int rows, int vectors) {
    vf32 sums[ROWS][VECTORS];
    LITE_UNROLL
    for (int i = 0; i < rows * vectors; i++) sums[i / vectors][i % vectors] = vf32_splat(0);
    const ptrdiff_t row_stride = p->row_stride, k_stride = p->k_stride;
    ptrdiff_t offset = lite_offset(first, row_stride);
    const uint8_t *factors[ROWS];
    LITE_UNROLL
    for (int r = 0; r < rows; r++) factors[r] = opaque(p->factors + offset + r * row_stride);
    offset = 0;
    for (line *next = p->lines, *end = next + p->depth; next != end; next++) {
        vf32 x[VECTORS];
        LITE_UNROLL
        for (int v = 0; v < vectors; v++) x[v] = vf32_load(*next + v * VF32_COUNT);
        LITE_UNROLL
        for (int r = 0; r < rows; r++) {
            const vf32 factor = vf32_splat(*(const float *)(factors[r] + offset));
            LITE_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = vf32_accumulate(x[v], factor, sums[r][v]);
        }
        offset += k_stride;
        __asm__("" : "+r"(offset)); /* or gcc steps each row by itself */
    }
    const float *kept = p->kept;
    line *result = p->result + first;
    LITE_UNROLL
    for (int i = 0; i < rows * vectors; i++) {
        const int lane = i % vectors * VF32_COUNT;
        float *to = result[i / vectors] + lane;
        const vf32 sum = sums[i / vectors][i % vectors];
        vf32_store(to, kept ? vf32_fma(vf32_load(to), vf32_load(kept + lane), sum) : sum);
    }
}

LITE_INLINE void multiply_vectors(const product *p, int vectors) {
    size_t row = 0;
    for (; row + ROWS <= p->rows; row += ROWS) multiply_rows(p, row, ROWS, vectors);
    for (; ROWS > 4 && row + 4 <= p->rows; row += 4) multiply_rows(p, row, 4, vectors);
    for (; row < p->rows; row++) multiply_rows(p, row, 1, vectors);
}

LITE_NOINLINE void multiply(const product *p, size_t vectors) {
    if (vectors == 1)
        multiply_vectors(p, 1);
    else if (vectors == 2)
        multiply_vectors(p, 2);
    else if (vectors == 3 && VECTORS > 3)
        multiply_vectors(p, VECTORS - 1);
    else
        multiply_vectors(p, VECTORS);
}

typedef struct {
    const lite_attended_head *head;
    const lite_query *queries;
    size_t count, vectors;
    size_t first, end;               /* of the keys that any query sees */
    size_t common_first, common_end; /* of those that all see */
    bool shares_bias;
    line largest, total, kept; /* the last is what a block leaves of the earlier sums */
} tile;

/* Lanes that are left over repeat the last query. */
LITE_INLINE const lite_query *query_in(const tile *t, size_t lane) {
    return &t->queries[lite_min(lane, t->count - 1)];
}

static void start_tile(tile *t, line *transposed) {
    const lite_query *queries = t->queries;
    t->first = t->common_end = SIZE_MAX;
    t->shares_bias = true;
    for (size_t i = 0; i < t->vectors * VF32_COUNT; i++) {
        const lite_query *query = query_in(t, i);
        t->first = lite_min(t->first, query->first);
        t->end = lite_max(t->end, query->end);
        t->common_first = lite_max(t->common_first, query->first);
        t->common_end = lite_min(t->common_end, query->end);
        t->shares_bias &= query->bias == queries->bias;
        t->largest[i] = query->sink < LOWEST_SCORE ? LOWEST_SCORE : query->sink;
        t->total[i] = query->sink < LOWEST_SCORE ? 0 : 1;
    }
    for (size_t i = 0; i < t->vectors * VF32_COUNT; i += QUAD) {
        const float *rows[QUAD];
        for (size_t j = 0; j < QUAD; j++) rows[j] = query_in(t, i + j)->query;
        rows_to_lines(transposed, i, rows, t->head->depth, t->head->scale);
    }
}

static void cap_scores(const tile *t, line *scores, size_t keys) {
    for (size_t j = 0; j < keys; j++)
        for (size_t i = 0; i < t->vectors * VF32_COUNT; i += VF32_COUNT)
            vf32_store(scores[j] + i, capped(vf32_load(scores[j] + i), t->head->cap));
}

static void add_shared_bias(const tile *t, line *scores, size_t first, size_t keys) {
    const lite_attended_head head = *t->head;
    for (size_t j = 0; j < keys; j++) {
        const float bias = bias_of(&head, t->queries, first + j);
        for (size_t i = 0; bias != 0 && i < t->count; i += VF32_COUNT)
            vf32_store(scores[j] + i, vf32_add(vf32_load(scores[j] + i), vf32_splat(bias)));
    }
}

LITE_NOINLINE void add_own_biases(const tile *t, line *scores, size_t first, size_t keys) {
    _Alignas(LITE_CACHE_LINE) line biases[LITE_KEY_BLOCK];
    const size_t lanes = t->vectors * VF32_COUNT;
    const bool are_dense = t->head->bias_stride == sizeof(float);
    for (size_t i = 0; are_dense && i < lanes; i += QUAD) {
        const float *rows[QUAD];
        for (size_t j = 0; j < QUAD; j++) rows[j] = (const float *)query_in(t, i + j)->bias + first;
        rows_to_lines(biases, i, rows, keys, 1);
    }
    for (size_t j = 0; j < keys; j++) {
        for (size_t i = 0; !are_dense && i < lanes; i++)
            biases[j][i] = bias_of(t->head, query_in(t, i), first + j);
        for (size_t i = 0; i < lanes; i += VF32_COUNT)
            vf32_store(scores[j] + i, vf32_add(vf32_load(scores[j] + i), vf32_load(biases[j] + i)));
    }
}

static void hide_unseen(const tile *t, line *scores, size_t first, size_t keys) {
    for (size_t i = 0; i < t->vectors * VF32_COUNT; i += VF32_COUNT) {
        int32_t bounds[2][VF32_COUNT]; /* of what each query sees, within the block */
        for (size_t lane = 0; lane < VF32_COUNT; lane++) {
            const lite_query *query = query_in(t, i + lane);
            bounds[0][lane] = (int32_t)lite_min(lite_max(query->first, first) - first, keys);
            bounds[1][lane] = (int32_t)lite_min(lite_max(query->end, first) - first, keys);
        }
        vi32 begin, end;
        memcpy(&begin, bounds[0], sizeof begin);
        memcpy(&end, bounds[1], sizeof end);
        for (int32_t j = 0; j < (int32_t)keys; j++) {
            const vf32 is_seen = (vf32)((begin <= j) & (end > j));
            vf32_store(scores[j] + i,
                       vf32_select(is_seen, vf32_load(scores[j] + i), vf32_splat(-INFINITY)));
        }
    }
}

/* Turns scores into weights, below the largest score so far. */
static void weigh(tile *t, line *scores, size_t keys) {
    for (size_t i = 0; i < t->vectors * VF32_COUNT; i += VF32_COUNT) {
        const vf32 before = vf32_load(t->largest + i);
        vf32 largest = before, other = before, total = vf32_splat(0);
        for (size_t j = 0; j < (keys + 1) / 2; j++) {
            largest = vf32_at_least(largest, vf32_load(scores[j] + i));
            other = vf32_at_least(other, vf32_load(scores[keys - 1 - j] + i));
        }
        largest = vf32_at_least(largest, other);
        for (size_t j = 0; j < keys; j++) {
            const vf32 weight = weight_of(vf32_load(scores[j] + i), largest);
            vf32_store(scores[j] + i, weight);
            total = vf32_add(total, weight);
        }
        const vf32 kept = weight_of(before, largest);
        vf32_store(t->kept + i, kept);
        vf32_store(t->largest + i, largest);
        vf32_store(t->total + i, vf32_fma(vf32_load(t->total + i), kept, total));
    }
}

/* What weights that were taken below `largest` are worth in the end. */
LITE_INLINE vf32 shares_of(const tile *t, const line largest, size_t lane) {
    const vf32 kept = weight_of(vf32_load(largest + lane), vf32_load(t->largest + lane));
    return vf32_div(kept, vf32_load(t->total + lane));
}

static void write_results(const tile *t, line *sums, line *blocks) {
    for (size_t i = 0; i < t->count; i += VF32_COUNT) {
        float *rows[VF32_COUNT];
        for (size_t j = 0; j < VF32_COUNT; j++) rows[j] = query_in(t, i + j)->result;
        lines_to_rows(rows, sums, i, t->head->value_depth, shares_of(t, t->largest, i));
        line *block = blocks;
        for (size_t first = 0; t->queries->probabilities && first < t->end;
             first += LITE_KEY_BLOCK) {
            for (size_t j = 0; j < VF32_COUNT; j++)
                rows[j] = query_in(t, i + j)->probabilities + first;
            lines_to_rows(rows, block, i, lite_min(LITE_KEY_BLOCK, t->end - first),
                          shares_of(t, block[LITE_KEY_BLOCK], i));
            block += BLOCK_LINES;
        }
    }
}

static void attend(const lite_attended_head *head, const lite_query *queries, size_t count,
                   float *scratch) {
    line *transposed = (line *)scratch, *sums = transposed + head->depth;
    line *blocks = sums + head->value_depth, *scores = blocks;
    tile t = {head, queries, count, .vectors = lite_divide_up(count, VF32_COUNT)};
    start_tile(&t, transposed);
    for (size_t first = t.first; first < t.end; first += LITE_KEY_BLOCK) {
        const size_t keys = lite_min(LITE_KEY_BLOCK, t.end - first);
        multiply(&(product){.result = scores,
                            .factors = head->keys + lite_offset(first, head->key_stride),
                            .row_stride = head->key_stride,
                            .k_stride = sizeof(float),
                            .lines = transposed,
                            .rows = keys,
                            .depth = head->depth},
                 t.vectors);
        if (head->cap != 0) cap_scores(&t, scores, keys);
        if (queries->bias)
            (t.shares_bias ? add_shared_bias : add_own_biases)(&t, scores, first, keys);
        if (first < t.common_first || first + keys > t.common_end)
            hide_unseen(&t, scores, first, keys);
        weigh(&t, scores, keys);
        multiply(&(product){.result = sums,
                            .kept = first == t.first ? NULL : t.kept,
                            .factors = head->values + lite_offset(first, head->value_stride),
                            .row_stride = sizeof(float),
                            .k_stride = head->value_stride,
                            .lines = scores,
                            .rows = head->value_depth,
                            .depth = keys},
                 t.vectors);
        if (!queries->probabilities) continue;
        memcpy(scores[LITE_KEY_BLOCK], t.largest, sizeof(line));
        scores += BLOCK_LINES;
    }
    assert(t.first < t.end);
    write_results(&t, sums, blocks);
}

static void widen(float *floats, const void *halves, ptrdiff_t stride, size_t rows, size_t length) {
    for (size_t r = 0; r < rows; r++, floats += length) {
        const uint16_t *row = (const uint16_t *)((const uint8_t *)halves + lite_offset(r, stride));
        for (size_t i = 0; i < length; i += VF32_COUNT)
            vf32_store_first(floats + i, vf32_load_halves(row + i, length - i), length - i);
    }
}

static void narrow(void *halves, const float *floats, size_t length) {
    for (size_t i = 0; i < length; i += VF32_COUNT)
        vf32_store_halves((uint16_t *)halves + i, vf32_load_first(floats + i, length - i, 0),
                          length - i);
}

static const lite_attention_tile_functions functions = {WIDTH, attend, widen, narrow};

const lite_kernel LITE_FOR_ISA(lite_attention_tiles_kernels)[] = {
    LITE_KERNEL("attention_tiles", "attention_tiles", "fp32", "any", &functions),
    {{0}},
};
