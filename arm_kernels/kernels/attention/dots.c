/* Attention for a few queries, as in decoding, where reading the cache takes most of the time.
 * Vectors run along a key or a value. Compiled once per instruction set. */
#include "kernels/attention/scores.h"
#include "simd/lanes.h"
#include "simd/partial.h"
#include "simd/streams.h"

enum { GROUP = 8 };         /* keys that each query meets before the next one does */
enum { VALUE_VECTORS = 8 }; /* sums that are kept in registers */
enum { VALUE_GROUP = 16 };

/* Lane i gets the sum of all lanes of v[i]. */
LITE_INLINE vf32 sums_of_lanes(const vf32 v[VF32_COUNT]) {
#if defined(LITE_ISA_AVX2)
    const vf32 low = _mm256_hadd_ps(_mm256_hadd_ps(v[0], v[1]), _mm256_hadd_ps(v[2], v[3]));
    const vf32 high = _mm256_hadd_ps(_mm256_hadd_ps(v[4], v[5]), _mm256_hadd_ps(v[6], v[7]));
    return vf32_add(_mm256_blend_ps(low, high, 0xf0), _mm256_permute2f128_ps(low, high, 0x21));
#elif defined(LITE_ISA_NEON) && defined(__aarch64__)
    return vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3]));
#else
    vf32 sums;
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++) sums[i] = vf32_fold_lanes(v[i], vf32_add)[0];
    return sums;
#endif
}

/* Prefetches a chunk of rows, which may have gaps between them. Its parts take turns. */
typedef struct {
    const uint8_t *base;
    ptrdiff_t stride;
    size_t row_bytes, first_row, part_rows;
    size_t next; /* counted from the first row */
} fetcher;

LITE_INLINE void fetch_rows(fetcher *f, size_t count) {
    for (; count; count--) {
        const ptrdiff_t offset = lite_offset(f->first_row + f->next, f->stride);
        for (size_t at = 0; at < f->row_bytes; at += LITE_CACHE_LINE)
            prefetch(f->base, offset + (ptrdiff_t)at);
        f->next += f->part_rows;
        if (f->next >= LITE_KEY_CHUNK) f->next -= LITE_KEY_CHUNK - 1;
    }
}

LITE_INLINE void add_dots(vf32 sums[GROUP], const float *query, const float *const keys[GROUP],
                          size_t k, size_t count) {
    const vf32 x = vf32_load_first(query + k, count, 0);
    LITE_UNROLL
    for (int j = 0; j < GROUP; j++)
        sums[j] = vf32_fma(x, vf32_load_first(keys[j] + k, count, 0), sums[j]);
}

LITE_INLINE void score_group(float *scores, const lite_attended_head *head, const float *query,
                             const float *const keys[GROUP]) {
    vf32 sums[GROUP];
    LITE_UNROLL
    for (int j = 0; j < GROUP; j++) sums[j] = vf32_splat(0);
    size_t k = 0;
    for (; k + VF32_COUNT <= head->depth; k += VF32_COUNT)
        add_dots(sums, query, keys, k, VF32_COUNT);
    if (k < head->depth) add_dots(sums, query, keys, k, head->depth - k);
    LITE_UNROLL
    for (int j = 0; j < GROUP; j += VF32_COUNT)
        vf32_store(scores + j, vf32_mul(sums_of_lanes(sums + j), vf32_splat(head->scale)));
}

/* Turns the scores of `keys` keys from `first` on into weights, in whole vectors. */
static void weigh(float *scores, const lite_attended_head *head, const lite_query *query,
                  size_t first, size_t keys) {
    const size_t padded = lite_round_up(keys, VF32_COUNT);
    for (size_t j = 0; head->cap != 0 && j < keys; j += VF32_COUNT)
        vf32_store(scores + j, capped(vf32_load(scores + j), head->cap));
    for (size_t j = 0; query->bias && j < keys; j++) scores[j] += bias_of(head, query, first + j);
    for (size_t j = first; j < lite_min(query->first, first + keys); j++)
        scores[j - first] = -INFINITY;
    for (size_t j = lite_max(lite_min(query->end, first + keys), first); j < first + padded; j++)
        scores[j - first] = -INFINITY;
    vf32 largest = vf32_splat(LOWEST_SCORE), total = vf32_splat(0);
    for (size_t j = 0; j < keys; j += VF32_COUNT)
        largest = vf32_at_least(largest, vf32_load(scores + j));
    largest = vf32_fold_lanes(largest, vf32_at_least);
    for (size_t j = 0; j < keys; j += VF32_COUNT) {
        const vf32 weight = weight_of(vf32_load(scores + j), largest);
        vf32_store(scores + j, weight);
        total = vf32_add(total, weight);
    }
    lite_partial_attention *partial = (lite_partial_attention *)query->result;
    partial->largest = largest[0];
    partial->total = vf32_fold_lanes(total, vf32_add)[0];
    memset(partial->values, 0, head->value_depth * sizeof(float));
    if (query->probabilities) memcpy(query->probabilities + first, scores, keys * sizeof(float));
}

/* Some weighted rows. */
typedef struct {
    const uint8_t *first;
    ptrdiff_t stride;
    const float *weights;
    size_t count;
} weighted_rows;

/* Adds columns from `k` on to the result: whole vectors, or else one with `lanes` of them. */
LITE_INLINE void add_columns(float *result, weighted_rows rows, size_t k, int vectors,
                             size_t lanes) {
    vf32 sums[VALUE_VECTORS];
    LITE_UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vf32_load_first(result + k + v * VF32_COUNT, lanes, 0);
    for (size_t j = 0; j < rows.count; j++) {
        const float *row = (const float *)(rows.first + lite_offset(j, rows.stride)) + k;
        const vf32 weight = vf32_splat(rows.weights[j]);
        LITE_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = vf32_fma(vf32_load_first(row + v * VF32_COUNT, lanes, 0), weight, sums[v]);
    }
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) vf32_store_first(result + k + v * VF32_COUNT, sums[v], lanes);
}

static void add_rows(float *result, weighted_rows rows, size_t depth) {
    size_t k = 0;
    for (; k + VALUE_VECTORS * VF32_COUNT <= depth; k += VALUE_VECTORS * VF32_COUNT)
        add_columns(result, rows, k, VALUE_VECTORS, VF32_COUNT);
    for (; k + 2 * VF32_COUNT <= depth; k += 2 * VF32_COUNT)
        add_columns(result, rows, k, 2, VF32_COUNT);
    for (; k < depth; k += VF32_COUNT) add_columns(result, rows, k, 1, depth - k);
}

/* While the queries meet keys, the values are fetched, and then the keys of the next chunk. Each
 * query fetches its share, which keeps memory busy all the time. */
static void attend(const lite_attended_head *head, const lite_query *queries, size_t count,
                   size_t first, size_t end) {
    float scores[LITE_MOST_DOTTED][LITE_KEY_CHUNK];
    const size_t keys = end - first;
    assert(count <= LITE_MOST_DOTTED && keys <= LITE_KEY_CHUNK);
    const uint8_t *values = head->values + lite_offset(first, head->value_stride);
    const size_t part_rows = LITE_KEY_CHUNK / (keys == LITE_KEY_CHUNK ? pages_at_once() : 1);
    fetcher ahead = {values, head->value_stride, head->value_depth * sizeof(float), 0, part_rows};
    for (size_t j = 0; j < keys; j += GROUP) {
        const float *group[GROUP];
        LITE_UNROLL
        for (size_t i = 0; i < GROUP; i++) {
            const size_t key = lite_min(first + j + i, end - 1);
            group[i] = (const float *)(head->keys + lite_offset(key, head->key_stride));
        }
        for (size_t i = 0; i < count; i++) {
            fetch_rows(&ahead, (GROUP + i) / count);
            score_group(scores[i] + j, head, queries[i].query, group);
        }
    }
    for (size_t i = 0; i < count; i++) weigh(scores[i], head, &queries[i], first, keys);
    ahead = (fetcher){head->keys, head->key_stride, head->depth * sizeof(float), end, part_rows};
    for (size_t j = 0; j < keys; j += VALUE_GROUP) {
        for (size_t i = 0; i < count; i++) {
            if (keys == LITE_KEY_CHUNK) fetch_rows(&ahead, (VALUE_GROUP + i) / count);
            const weighted_rows rows = {values + lite_offset(j, head->value_stride),
                                        head->value_stride, scores[i] + j,
                                        lite_min(VALUE_GROUP, keys - j)};
            add_rows(((lite_partial_attention *)queries[i].result)->values, rows,
                     head->value_depth);
        }
    }
}

static void scale_row(float *row, size_t count, float factor) {
    for (size_t k = 0; k < count; k += VF32_COUNT) {
        const vf32 x = vf32_load_first(row + k, count - k, 0);
        vf32_store_first(row + k, vf32_mul(x, vf32_splat(factor)), count - k);
    }
}

static void merge(const lite_query *query, const uint8_t *partials, size_t count, size_t depth) {
    const size_t bytes = lite_partial_attention_bytes(depth);
    float largest = query->sink < LOWEST_SCORE ? LOWEST_SCORE : query->sink;
    for (size_t i = 0; i < count; i++) {
        const lite_partial_attention *partial = (const void *)(partials + i * bytes);
        if (partial->largest > largest) largest = partial->largest;
    }
    float total = weight_of(vf32_splat(query->sink), vf32_splat(largest))[0];
    memset(query->result, 0, depth * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        const lite_partial_attention *partial = (const void *)(partials + i * bytes);
        const float weight = weight_of(vf32_splat(partial->largest), vf32_splat(largest))[0];
        total += weight * partial->total;
        add_rows(query->result, (weighted_rows){(const uint8_t *)partial->values, 0, &weight, 1},
                 depth);
    }
    scale_row(query->result, depth, 1 / total);
    for (size_t i = 0; query->probabilities && i < count; i++) {
        const lite_partial_attention *partial = (const void *)(partials + i * bytes);
        const size_t first = i * LITE_KEY_CHUNK;
        scale_row(query->probabilities + first, lite_min(LITE_KEY_CHUNK, query->end - first),
                  weight_of(vf32_splat(partial->largest), vf32_splat(largest))[0] / total);
    }
}

static const lite_attention_dot_functions functions = {attend, merge};

const lite_kernel LITE_FOR_ISA(lite_attention_dots_kernels)[] = {
    LITE_KERNEL("attention_dots", "attention_dots", "fp32", "any", &functions),
    {{0}},
};
