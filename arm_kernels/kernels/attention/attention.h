/* What the kernels of attention do. Each works on queries that share a head of keys and values. */
#pragma once

#include "runtime/registry.h"

typedef struct {
    const uint8_t *keys, *values;
    ptrdiff_t key_stride, value_stride, bias_stride; /* in bytes, from one key to the next */
    size_t depth, value_depth;
    float scale, cap; /* a cap of 0 is none */
} lite_attended_head;

typedef struct {
    const float *query;
    const uint8_t *bias; /* that of key 0, or NULL */
    size_t first, end;   /* the keys that it sees */
    float sink;          /* a score that has no value; minus infinity is none */
    float *result;
    float *probabilities; /* one for each key, all of which it then sees; or NULL */
} lite_query;

/* An "attention_tiles" kernel gives each query a lane of its vectors, and goes through the keys a
 * block at a time, with a softmax that it corrects as the largest score grows. */
enum { LITE_MOST_QUERIES = 48, LITE_KEY_BLOCK = 64 };

/* The scratch is so many lines of `most_queries` floats. For probabilities it keeps each block's
 * scores, and the largest so far. */
static inline size_t lite_attention_scratch_lines(size_t both_depths, size_t kept_keys) {
    return both_depths +
           lite_max(lite_divide_up(kept_keys, LITE_KEY_BLOCK), 1) * (LITE_KEY_BLOCK + 1);
}

typedef struct {
    size_t most_queries;
    void (*attend)(const lite_attended_head *head, const lite_query *queries, size_t count,
                   float *scratch);
    /* For a step on fp16. The floats are dense, and rows of halves are `stride` bytes apart. */
    void (*widen)(float *floats, const void *halves, ptrdiff_t stride, size_t rows, size_t length);
    void (*narrow)(void *halves, const float *floats, size_t length);
} lite_attention_tile_functions;

/* An "attention_dots" kernel is for too few queries to fill vectors. It takes one chunk of keys, so
 * that threads can share a head, and leaves the sums of each query for the step to merge. */
enum { LITE_KEY_CHUNK = 128, LITE_MOST_DOTTED = 8 };

typedef struct {
    float largest, total; /* of the scores, and of their exponentials below that */
    float values[];       /* weighted by those */
} lite_partial_attention;

static inline size_t lite_partial_attention_bytes(size_t value_depth) {
    return sizeof(lite_partial_attention) + value_depth * sizeof(float);
}

typedef struct {
    /* Each query's result is a lite_partial_attention, and its sink is left out. Its
     * probabilities are not yet divided by their total. */
    void (*attend)(const lite_attended_head *head, const lite_query *queries, size_t count,
                   size_t first_key, size_t end_key);
    /* Finishes the query from `count` of those, which lie side by side. */
    void (*merge)(const lite_query *query, const uint8_t *partials, size_t count,
                  size_t value_depth);
} lite_attention_dot_functions;

/* A "rotary" kernel turns `pairs` pairs of a row, which are its halves or else neighbours. */
typedef void lite_rotate_row(float *dst, const float *src, const float *cosines, const float *sines,
                             size_t pairs);

typedef struct {
    lite_rotate_row *halves, *neighbours;
} lite_rotary_functions;
