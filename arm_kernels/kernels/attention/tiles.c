/* Attention for many queries. They lie across the lanes, so keys and values are read as they are,
 * and the softmax never crosses a vector. Compiled once per instruction set. */
#include "kernels/attention/scores.h"

#if defined(LITE_ISA_AVX512)
enum { VECTORS = 3, ROWS = 8 };
#elif defined(VF32_HAS_LANE_FMA)
enum { VECTORS = 4, ROWS = 4 };
#elif defined(LITE_ISA_AVX2)
enum { VECTORS = 3, ROWS = 4 };
#else
enum { VECTORS = 2, ROWS = 4 };
#endif
enum { WIDTH = VECTORS * VF32_COUNT };
static_assert((int)WIDTH <= (int)LITE_MOST_QUERIES, "the step has room for a tile's queries");

/* A number for each query. */
typedef float line[WIDTH];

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

static void start_tile(tile *t, line *transposed) {
    const lite_query *queries = t->queries;
    t->first = t->common_end = SIZE_MAX;
    t->shares_bias = true;
    for (size_t i = 0; i < t->vectors * VF32_COUNT; i++) {
        const lite_query *query = &queries[lite_min(i, t->count - 1)];
        t->first = lite_min(t->first, query->first);
        t->end = lite_max(t->end, query->end);
        t->common_first = lite_max(t->common_first, query->first);
        t->common_end = lite_min(t->common_end, query->end);
        t->shares_bias &= query->bias == queries->bias;
        t->largest[i] = query->sink < LOWEST_SCORE ? LOWEST_SCORE : query->sink;
        t->total[i] = query->sink < LOWEST_SCORE ? 0 : 1;
        const float scale = t->head->scale, *from = query->query;
        for (size_t k = 0, depth = t->head->depth; k < depth; k++)
            transposed[k][i] = from[k] * scale;
    }
}

static void cap_scores(const tile *t, line *scores, size_t keys) {
    for (size_t j = 0; j < keys; j++)
        for (size_t i = 0; i < t->vectors * VF32_COUNT; i += VF32_COUNT)
            vf32_store(scores[j] + i, capped(vf32_load(scores[j] + i), t->head->cap));
}

static void add_bias(const tile *t, line *scores, size_t first, size_t keys) {
    const lite_attended_head head = *t->head;
    for (size_t j = 0; t->shares_bias && j < keys; j++) {
        const float bias = bias_of(&head, t->queries, first + j);
        for (size_t i = 0; bias != 0 && i < t->count; i += VF32_COUNT)
            vf32_store(scores[j] + i, vf32_add(vf32_load(scores[j] + i), vf32_splat(bias)));
    }
    for (size_t i = 0; !t->shares_bias && i < t->count; i++)
        for (size_t j = 0; j < keys; j++) scores[j][i] += bias_of(&head, &t->queries[i], first + j);
}

static void hide_unseen(const tile *t, line *scores, size_t first, size_t keys) {
    for (size_t i = 0; i < t->count; i++) {
        const lite_query *query = &t->queries[i];
        for (size_t j = first; j < lite_min(query->first, first + keys); j++)
            scores[j - first][i] = -INFINITY;
        for (size_t j = lite_max(query->end, first); j < first + keys; j++)
            scores[j - first][i] = -INFINITY;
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

static void attend(const lite_attended_head *head, const lite_query *queries, size_t count,
                   float *scratch) {
    line *transposed = (line *)scratch, *sums = transposed + head->depth;
    line *scores = sums + head->value_depth;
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
        if (queries->bias) add_bias(&t, scores, first, keys);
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
    }
    assert(t.first < t.end);
    for (size_t i = 0; i < count; i++) {
        const float share = 1 / t.total[i];
        float *result = queries[i].result;
        for (size_t k = 0, depth = head->value_depth; k < depth; k++)
            result[k] = sums[k][i] * share;
    }
}

static const lite_attention_tile_functions functions = {WIDTH, attend};

const lite_kernel LITE_FOR_ISA(lite_attention_tiles_kernels)[] = {
    LITE_KERNEL("attention_tiles", "attention_tiles", "fp32", "any", &functions),
    {{0}},
};
