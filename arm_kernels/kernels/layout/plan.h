/* The copy engine: a view reduced to a block, a kernel for it, and a way through the caches. */
#pragma once

#include "kernels/layout/block.h"
#include "runtime/context.h"

/* The bytes that a view touches, relative to its first element. */
typedef struct {
    ptrdiff_t begin, end;
} lite_extent;

/* How a block's planes are cut so that they suit the caches. */
typedef struct {
    size_t rows, cols; /* of a chunk; 0 if the kernel takes whole blocks */
    bool stages_src;   /* chunks are first copied to a buffer in L1 */
    bool stages_dst;   /* chunks are moved to such a buffer and then copied out */
    bool joins_cols;   /* a chunk's columns are whole and make one run */
    bool streams;      /* the result is written past the caches */
} lite_chunking;

struct lite_copy_plan {
    size_t bytes; /* written; 0 for an empty view */
    lite_extent src_extent, dst_extent;
    ptrdiff_t src_offset, dst_offset; /* of the corner at which the loops start */
    lite_block block;
    const lite_kernel *kernel;
    const lite_mover *mover, *run_mover;
    const lite_mover *line_mover; /* may be NULL */
    bool streams_lines;
    lite_chunking chunking;
    int outer_rank;
    lite_axis outer[LITE_MAX_RANK]; /* loops round the block, innermost first */
    lite_tables tables;
};

/* plan.c. `stream_floor` and `only` are as in lite_tuning. */
lite_status lite_copy_plan_init(lite_copy_plan *plan, const lite_copy_desc *desc, size_t isa,
                                size_t stream_floor, const lite_kernel_info *only);
lite_extent lite_view_extent(int rank, const size_t *shape, const ptrdiff_t *strides,
                             size_t element_bytes);
lite_status lite_check_disjoint(const void *src, lite_extent src_extent, const void *dst,
                                lite_extent dst_extent);

/* chunking.c */
void lite_choose_chunking(lite_copy_plan *plan, size_t isa, size_t stream_floor);

/* chunks.c. Moves the plan's block, or a piece of it. */
void lite_move_block(const lite_copy_plan *plan, const lite_block *block, const uint8_t *src,
                     uint8_t *dst);

/* copy.c. Neither checks for overlap. The first leaves lite_stream_fence() to its caller. */
void lite_copy_on_this_thread(const lite_copy_plan *plan, const void *src, void *dst);
void lite_copy_in_job(const lite_job *job, const lite_copy_plan *plan, const void *src, void *dst);
