/* Moves a block as its plan's chunking says: whole, in chunks, or by way of buffers in L1. */
#include "kernels/layout/plan.h"

#include <stdalign.h>

enum { LINE = LITE_CACHE_LINE, PREFETCH_CHUNKS = 3, PREFETCH_RUN_BYTES = 2048 };

/* A chunk's place along one axis of its plane. */
typedef struct {
    size_t first, count;
    bool is_last;
} span;

typedef struct {
    lite_block block;
    const uint8_t *src;
    uint8_t *dst;
    span along;         /* the axis along which its destination runs */
    bool ends_on_line;  /* in every column */
    ptrdiff_t src_step; /* to the chunk after it */
} chunk;

/* The last span also takes a remainder that would be too short for a kernel. */
static span span_after(span previous, size_t wanted, size_t total, size_t width) {
    const size_t first = previous.first + previous.count;
    const bool is_last = total - first < wanted + LINE / width;
    return (span){first, is_last ? total - first : wanted, is_last};
}

/* An odd number of lines, so that a buffer's rows spread over all sets. */
static ptrdiff_t buffer_stride(size_t bytes) {
    return (ptrdiff_t)(lite_round_up(bytes, LINE) | LINE);
}

static void copy_runs(const lite_copy_plan *plan, lite_axis runs, size_t bytes, const uint8_t *src,
                      uint8_t *dst) {
    const lite_block block = {.planes = {1, 0, 0}, .rows = {bytes, 1, 1}, .cols = runs, .width = 1};
    plan->run_mover->move(&block, src, dst);
}

LITE_NOINLINE void move_from_buffer(const lite_copy_plan *plan, lite_block block,
                                    const uint8_t *src, uint8_t *dst) {
    alignas(LINE) uint8_t buffer[LITE_CHUNK_BUFFER_BYTES];
    const size_t bytes = block.cols.count * block.width;
    const lite_axis runs = {block.rows.count, block.rows.src, buffer_stride(bytes)};
    copy_runs(plan, runs, bytes, src, buffer);
    block.rows.src = runs.dst;
    plan->mover->move(&block, buffer, dst);
}

static void move_to(const lite_copy_plan *plan, const chunk *c, uint8_t *dst) {
    if (plan->chunking.stages_src)
        move_from_buffer(plan, c->block, c->src, dst);
    else
        plan->mover->move(&c->block, c->src, dst);
}

static lite_prefetch later_source(const chunk *c) {
    const size_t row_bytes = c->block.cols.count * c->block.width;
    const bool one_run = lite_abs(c->block.rows.src) <= lite_max(row_bytes, LINE);
    return (lite_prefetch){(uintptr_t)c->src + (uintptr_t)c->src_step * PREFETCH_CHUNKS,
                           one_run ? SIZE_MAX : row_bytes, c->block.rows.src};
}

LITE_NOINLINE void move_through_buffer(const lite_copy_plan *plan, chunk *c, bool joins_cols) {
    alignas(LINE) uint8_t buffer[LITE_CHUNK_BUFFER_BYTES];
    lite_axis *along = joins_cols ? &c->block.cols : &c->block.rows;
    const size_t index_bytes = (size_t)along->dst;
    lite_stream out = {{1, 0, 0},
                       along->count * index_bytes,
                       c->along.first > 0,
                       !c->along.is_last,
                       later_source(c)};
    if (plan->chunking.streams) {
        c->block.tiling.ahead = plan->mover->kind == LITE_MOVES_TILES ? c->src_step : 0;
        if (out.has_successor && !c->ends_on_line)
            along->count += lite_divide_up(LINE, index_bytes);
    }
    if (!joins_cols) {
        out.runs = (lite_axis){c->block.cols.count, buffer_stride(along->count * index_bytes),
                               c->block.cols.dst};
        c->block.cols.dst = out.runs.src;
    }
    move_to(plan, c, buffer);
    if (plan->chunking.streams)
        plan->run_mover->stream(&out, buffer, c->dst);
    else
        copy_runs(plan, out.runs, out.bytes, buffer, c->dst);
}

static void move_plane(const lite_copy_plan *plan, const lite_block *block, const uint8_t *src,
                       uint8_t *dst) {
    const lite_chunking chunking = plan->chunking;
    const lite_axis rows = block->rows, cols = block->cols;
    /* A thread's piece may hold only part of each column. */
    const bool joins_cols = chunking.joins_cols && rows.count == plan->block.rows.count;
    const bool ends_on_line = lite_rows_can_align(block, dst);
    size_t lead = lite_rows_to_line(block, dst);
    for (span r = {0}; !r.is_last; lead = 0) {
        r = span_after(r, chunking.rows + lead, rows.count, block->width);
        for (span c = {0}; !c.is_last;) {
            c = span_after(c, chunking.cols, cols.count, block->width);
            chunk piece = {
                *block,
                src + lite_step(r.first, rows.src) + lite_step(c.first, cols.src),
                dst + lite_step(r.first, rows.dst) + lite_step(c.first, cols.dst),
                joins_cols ? c : r,
                ends_on_line,
                c.is_last ? lite_step(r.count, rows.src) - lite_step(c.first, cols.src)
                          : lite_step(c.count, cols.src),
            };
            piece.block.planes.count = 1;
            piece.block.rows.count = r.count, piece.block.cols.count = c.count;
            if (chunking.stages_dst)
                move_through_buffer(plan, &piece, joins_cols);
            else
                move_to(plan, &piece, piece.dst);
        }
    }
}

static void stream_runs(const lite_copy_plan *plan, const lite_block *block, const uint8_t *src,
                        uint8_t *dst) {
    const size_t bytes = block->rows.count * block->width;
    const ptrdiff_t ahead = bytes > 4 * PREFETCH_RUN_BYTES ? PREFETCH_RUN_BYTES : block->cols.src;
    const lite_prefetch next = {(uintptr_t)src + (uintptr_t)ahead, bytes, block->cols.src};
    plan->run_mover->stream(&(lite_stream){block->cols, bytes, .next = next}, src, dst);
}

/* Whether every run straddles lines, where it would not have to. */
static bool is_off_lines(const uint8_t *first, ptrdiff_t run_stride, ptrdiff_t plane_stride) {
    return run_stride % LINE == 0 && ((uintptr_t)first | (uintptr_t)plane_stride) % LINE;
}

void lite_move_block(const lite_copy_plan *plan, const lite_block *block, const uint8_t *src,
                     uint8_t *dst) {
    if (plan->line_mover && !is_off_lines(src, block->rows.src, block->planes.src) &&
        !is_off_lines(dst, block->cols.dst, block->planes.dst)) {
        lite_block lines = *block;
        lines.streams = plan->streams_lines;
        plan->line_mover->move(&lines, src, dst);
        return;
    }
    if (!plan->chunking.rows && (!plan->chunking.streams || block->streams)) {
        plan->mover->move(block, src, dst);
        return;
    }
    for (size_t p = 0; p < block->planes.count; p++)
        (plan->chunking.rows ? move_plane : stream_runs)(plan, block,
                                                         src + lite_step(p, block->planes.src),
                                                         dst + lite_step(p, block->planes.dst));
}
