/* What a "gemm" kernel does: multiplies evenly spaced rows of A by packed panels of B. */
#pragma once

#include "kernels/common/epilogue.h"

/* A part of a row of A that starts `offset` bytes into it, and meets B from row `k` on. A
 * convolution has one for each run of adjacent taps, and so needs no im2col. */
typedef struct {
    ptrdiff_t offset;
    size_t k;
} lite_span;

/* C = epilogue(A B + bias + before) + after, all in fp32 or all in fp16.
 *
 * A panel is [K][whole vectors]. If `cols` is no multiple of a vector, the last vector is moved
 * back to overlap its neighbour. If it is less than one, a whole vector is read from `bias` and
 * written to each row of C, in the order of the rows. */
typedef struct {
    size_t rows, cols, panels; /* each panel has `cols` columns */
    lite_rows a, c, before, after;
    const lite_span *spans;
    size_t span_count, depth; /* each span has `depth` elements */
    const void *b;
    size_t panel_elements;
    ptrdiff_t a_panel_stride;            /* in bytes; 0 unless each panel has an A of its own */
    const uint8_t *bias, *row_bias;      /* by column and by row; at most one is given */
    const lite_cheap_epilogue *epilogue; /* may be NULL */
    /* For each four products in a tile, the line at `fetch` is prefetched and it is moved on. */
    uintptr_t fetch;
    size_t fetch_step;
    ptrdiff_t next_a; /* how far on the next product's A lies, if that is known */
    void *room;       /* where a kernel that widens halves may keep the panels as floats */
    size_t room_bytes;
    size_t block_spans, block_depth; /* for the kernel's own use */
} lite_product;

/* Moves all that goes by the columns of C. */
static inline void lite_move_columns(lite_product *p, ptrdiff_t bytes) {
    p->c = lite_rows_moved(p->c, bytes);
    p->before = lite_rows_moved(p->before, bytes);
    p->after = lite_rows_moved(p->after, bytes);
    if (p->bias) p->bias += bytes;
}

typedef struct {
    size_t count;
    ptrdiff_t stride; /* in bytes */
} lite_source_axis;

/* One panel's part of B. Its row number is outer * inner.count + inner. */
typedef struct {
    const uint8_t *b;
    lite_source_axis cols, outer, inner;
    const float *scales; /* by column; may be NULL, and is for halves */
} lite_panel_source;

static inline const uint8_t *lite_source_row(const lite_panel_source *s, size_t outer,
                                             size_t inner) {
    return s->b + lite_offset(outer, s->outer.stride) + lite_offset(inner, s->inner.stride);
}

typedef struct {
    size_t element_bytes, lanes;  /* of A, B and C, and how many fill a vector */
    size_t tile_rows, panel_cols; /* of the best tile; a last panel may be a vector wider */
    size_t fetched_lines;         /* that it can prefetch at each step, if any */
    size_t product_cost;          /* of a "dot" kernel, in the vector products of a "gemm" one */
    void (*multiply)(lite_product *product);
    void (*pack)(void *panel, const lite_panel_source *source);
    /* Applies any epilogue to C in place. */
    void (*finish)(const lite_product *product, const lite_epilogue *epilogue);
} lite_gemm_functions;

/* A "dot" kernel multiplies and packs too, for one panel that is narrower than a vector. It adds
 * only the bias, and writes C transposed: `c` holds its columns, in whole vectors. */
