/* What a "permute" kernel moves: a stack of matrices. */
#pragma once

#include "runtime/registry.h"

/* A length with its strides in bytes. */
typedef struct {
    size_t count;
    ptrdiff_t src, dst;
} lite_axis;

/* Advice, which a kernel may ignore. */
typedef struct {
    size_t strip;                   /* rows to take through all columns at once */
    ptrdiff_t src_ahead, dst_ahead; /* from a line in use to the one to prefetch; 0 for none */
    bool opens_few_cols;            /* the destination's lines share a set of L1 */
    bool streams;                   /* write past the caches */
} lite_tiling;

enum { LITE_MAX_GROUP = 256, LITE_MAX_WINDOWS = 128 };

/* Axes that are one run on one side, and where its elements lie on the other side. */
typedef struct {
    size_t size;  /* elements for each index of the outermost axis, which is the block's own */
    size_t steps; /* the indices that the offsets cover */
    int32_t offsets[LITE_MAX_GROUP];
} lite_group;

/* A box is a run of the destination. Each 16 bytes of it, the last overlapping, are picked from a
 * few windows of 16 bytes in the source. */
typedef struct {
    size_t bytes, cols; /* a box covers so many of the block's columns */
    size_t window_count;
    uint8_t lane_ends[16]; /* the window after each lane's last */
    int32_t starts[LITE_MAX_WINDOWS];
    uint8_t picks[LITE_MAX_WINDOWS][16];
} lite_boxes;

typedef struct {
    lite_group rows, cols;
    lite_boxes boxes;
} lite_tables;

/* A block of groups or boxes has more axes inside its rows and columns, which tables describe. */
typedef enum { LITE_MATRIX, LITE_GROUPS, LITE_BOXES } lite_form;

typedef struct {
    lite_axis planes;
    lite_axis rows; /* the axis along which the destination is densest */
    lite_axis cols; /* of the others, the one along which the source is densest */
    size_t width;   /* bytes in an element */
    size_t padding; /* zero elements to write after the last row */
    lite_tiling tiling;
    lite_form form;
    const lite_tables *tables;
} lite_block;

/* Runs of memory that will be read soon. They may lie outside any buffer. */
typedef struct {
    uintptr_t first;
    size_t bytes;
    ptrdiff_t stride;
} lite_prefetch;

/* Runs of bytes to write past the caches. Pieces of one long run that are written in turn can
 * meet on line boundaries: each but the first leaves the bytes before its first boundary to its
 * predecessor, and each but the last reads on to the boundary after its end. */
typedef struct {
    lite_axis runs;
    size_t bytes;
    bool has_predecessor, has_successor;
    lite_prefetch next; /* fetched a line for each line written, so that reads overlap writes */
} lite_stream;

typedef enum {
    LITE_MOVES_RUNS,
    LITE_MOVES_PIXELS,
    LITE_MOVES_TILES,
    LITE_MOVES_ANY,
    LITE_MOVES_FILLS,
    LITE_MOVES_GROUPS,
    LITE_MOVES_BOXES,
    LITE_MOVES_LINES,
} lite_move_kind;

/* A kernel that accepts a block also moves any part of it that keeps, along each axis, either all
 * indices or a line's worth of elements. */
typedef struct {
    lite_move_kind kind;
    bool (*accepts)(const lite_block *block); /* NULL if it takes every block of its form */
    void (*move)(const lite_block *block, const uint8_t *src, uint8_t *dst);
    /* Only of LITE_MOVES_RUNS kernels, on CPUs that can be told to bypass their caches. */
    void (*stream)(const lite_stream *stream, const uint8_t *src, uint8_t *dst);
} lite_mover;

/* Makes one kernel of two functions whose last argument is a constant width. */
#define LITE_DEFINE_MOVER(name, kind, accepts, move, width)                                        \
    static bool accepts_##name(const lite_block *block) { return accepts(block, width); }          \
    static void move_##name(const lite_block *block, const uint8_t *src, uint8_t *dst) {           \
        move(block, src, dst, width);                                                              \
    }                                                                                              \
    static const lite_mover name = {kind, accepts_##name, move_##name, NULL}

enum {
    LITE_SHORT_COLUMN_BYTES = 512,
    /* The largest chunk that a walk can stage, with the remainders that the last one takes. */
    LITE_CHUNK_BUFFER_BYTES = 88 << 10,
};

static inline lite_form lite_form_of(lite_move_kind kind) {
    return kind == LITE_MOVES_GROUPS  ? LITE_GROUPS
           : kind == LITE_MOVES_BOXES ? LITE_BOXES
                                      : LITE_MATRIX;
}

static inline bool lite_is_dense(ptrdiff_t stride, size_t bytes) {
    return stride == (ptrdiff_t)bytes;
}

/* Whether all that the block writes to one plane is a single run. */
static inline bool lite_block_fills_plane(const lite_block *block) {
    return lite_is_dense(block->rows.dst, block->width) &&
           lite_is_dense(block->cols.dst, (block->rows.count + block->padding) * block->width);
}

static inline size_t lite_bytes_to_line(const void *pointer) {
    return (0 - (uintptr_t)pointer) % LITE_CACHE_LINE;
}

/* Whether the destination's columns are long and all start at one place in a line, so that cutting
 * the rows in the right places gives whole lines. */
static inline bool lite_rows_can_align(const lite_block *block, const uint8_t *dst) {
    return block->rows.count * block->width > LITE_SHORT_COLUMN_BYTES &&
           block->cols.dst % LITE_CACHE_LINE == 0 && (uintptr_t)dst % block->width == 0;
}

/* The rows before the first such cut. */
static inline size_t lite_rows_to_line(const lite_block *block, const uint8_t *dst) {
    return lite_rows_can_align(block, dst) ? lite_bytes_to_line(dst) / block->width : 0;
}

/* Streamed stores become visible to other threads in order only after this. */
static inline void lite_stream_fence(void) {
#if defined(__x86_64__)
    __builtin_ia32_sfence();
#endif
}
