/* Takes a block through the caches: whole, in chunks, or by way of buffers in L1. */
#include "kernels/layout/plan.h"

#include <stdalign.h>
#include <stdlib.h>
#define KNOB(name, value) (getenv(name) ? (size_t)atoi(getenv(name)) : (size_t)(value))

enum {
    LINE = LITE_CACHE_LINE,
    /* A typical L1: addresses this far apart compete for one set of so many lines. */
    SET_PERIOD = 4096,
    WAYS = 8,
    L1_BYTES = SET_PERIOD * WAYS,
    /* The last chunk along an axis also takes a remainder too short for a kernel. A buffer holds
     * the largest that this makes, though most chunks use a small part of it. */
    BUFFER_BYTES = 160 << 10,
    SHORT_COLUMN_BYTES = 512,
};

/* The most lines that fall in one set when `count` rows are read side by side. */
static size_t set_pressure(ptrdiff_t stride, size_t count) {
    const size_t step = lite_abs(stride);
    if (step <= LINE) return 1;
    uint16_t lines[SET_PERIOD / LINE] = {0};
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = lite_max(most, ++lines[i * step % SET_PERIOD / LINE]);
    return most;
}

static size_t elements_in(size_t bytes, const lite_block *block) { return bytes / block->width; }

static void chunk_tiles(lite_block *block, lite_chunking *chunking) {
    const size_t rows = block->rows.count;
    block->strip = elements_in(rows * block->width <= 256 ? 256 : KNOB("STRIP", 128), block);
    if (rows * block->cols.count * block->width <= L1_BYTES / 2) return;
    while (block->strip > elements_in(KNOB("MINSTRIP", LINE), block) &&
           set_pressure(block->rows.src, lite_min(block->strip, rows)) > KNOB("WAYS", WAYS))
        block->strip /= 2;
    chunking->stages_src = set_pressure(block->rows.src, lite_min(block->strip, rows)) > KNOB("WAYS", WAYS);
    chunking->stages_dst =
        set_pressure(block->cols.dst, lite_min(elements_in(16, block), block->cols.count)) > WAYS;
    if (chunking->stages_src) {
        block->strip = elements_in(256, block);
        chunking->rows = elements_in(KNOB("SR", block->width == 1 ? 128 : 256), block);
        chunking->cols = elements_in(KNOB("SC", block->width == 1 ? 128 : 256), block);
        chunking->stages_dst &= KNOB("BOTH", 0);
    } else if (chunking->stages_dst) {
        chunking->rows = elements_in(KNOB("DR", 512), block);
        chunking->cols = elements_in(KNOB("DC", 64), block);
    } else if (rows > block->strip && block->cols.count > KNOB("CC", 256)) {
        chunking->rows = rows;
        chunking->cols = KNOB("CC", 256);
    }
}

static bool has_short_columns(const lite_block *block) {
    return lite_block_fills_plane(block) && (size_t)block->cols.dst <= SHORT_COLUMN_BYTES;
}

static void chunk_stream(lite_block *block, lite_chunking *chunking) {
    chunking->streams = chunking->stages_dst = true;
    if (has_short_columns(block)) { /* whole columns, which join into one run */
        chunking->rows = block->rows.count;
        chunking->cols = lite_max(elements_in(KNOB("TP", 4096) / block->rows.count, block) / LINE * LINE,
                                  LITE_LEAST_PIECE);
    } else if (block->cols.count <= 8) {
        chunking->rows = elements_in(KNOB("TD", 1024), block);
        chunking->cols = block->cols.count;
    } else {
        /* Columns that start at different places in a line each need one more, so they go longer. */
        chunking->rows = elements_in(block->cols.dst % LINE ? KNOB("TU", 256) : KNOB("TR", LINE), block);
        chunking->cols = KNOB("TC", LITE_LEAST_PIECE);
    }
}

void lite_choose_chunking(lite_copy_plan *plan, bool may_stream) {
    lite_block *block = &plan->block;
    const lite_move_kind kind = plan->mover->kind;
    plan->chunking = (lite_chunking){0};
    if (kind == LITE_MOVES_TILES) chunk_tiles(block, &plan->chunking);
    const bool long_runs = block->rows.count * block->width > SHORT_COLUMN_BYTES;
    if (!may_stream || kind == LITE_MOVES_ANY) return;
    if (kind == LITE_MOVES_RUNS)
        plan->chunking.streams = long_runs;
    else if (long_runs || (has_short_columns(block) &&
                           block->cols.count * (size_t)block->cols.dst >= SET_PERIOD))
        chunk_stream(block, &plan->chunking);
}

static void copy_runs(const lite_copy_plan *plan, lite_axis runs, size_t bytes, const uint8_t *src,
                      uint8_t *dst) {
    const lite_block block = {.planes = {1, 0, 0}, .rows = {bytes, 1, 1}, .cols = runs, .width = 1};
    plan->run_mover->move(&block, src, dst);
}

/* An odd number of lines, so that a buffer's rows spread over all sets. */
static ptrdiff_t buffer_stride(size_t bytes) { return (ptrdiff_t)(lite_round_up(bytes, LINE) | LINE); }

/* A chunk's place along one axis of its plane. */
typedef struct {
    size_t first, count;
    bool is_last;
} span;

static span span_at(size_t first, size_t wanted, size_t total) {
    const bool is_last = total - first < wanted + LITE_LEAST_PIECE;
    return (span){first, is_last ? total - first : wanted, is_last};
}

static void move_from(const lite_copy_plan *plan, lite_block *chunk, const uint8_t *src,
                      uint8_t *dst) {
    alignas(LINE) uint8_t buffer[BUFFER_BYTES];
    if (plan->chunking.stages_src) {
        const size_t bytes = chunk->cols.count * chunk->width;
        const lite_axis runs = {chunk->rows.count, chunk->rows.src, buffer_stride(bytes)};
        copy_runs(plan, runs, bytes, src, buffer);
        chunk->rows.src = runs.dst;
        src = buffer;
    }
    plan->mover->move(chunk, src, dst);
}

/* `joined`: the chunk's columns are whole and follow one another, so they make one run. */
static void move_by_buffer(const lite_copy_plan *plan, lite_block *chunk, span along, bool joined,
                           bool ends_on_line, const uint8_t *src, uint8_t *dst) {
    alignas(LINE) uint8_t buffer[BUFFER_BYTES];
    lite_axis *axis = joined ? &chunk->cols : &chunk->rows;
    const size_t index_bytes = (size_t)axis->dst, bytes = axis->count * index_bytes;
    const bool streams = plan->chunking.streams;
    if (streams && !along.is_last && !ends_on_line) axis->count += lite_divide_up(LINE, index_bytes);
    lite_axis runs = {1, 0, 0};
    if (!joined) {
        runs = (lite_axis){chunk->cols.count, buffer_stride(axis->count * index_bytes),
                           chunk->cols.dst};
        chunk->cols.dst = runs.src;
    }
    move_from(plan, chunk, src, buffer);
    if (streams)
        plan->run_mover->stream(&(lite_stream){runs, bytes, along.first > 0, !along.is_last}, buffer,
                                dst);
    else
        copy_runs(plan, runs, bytes, buffer, dst);
}

static void move_chunks(const lite_copy_plan *plan, const lite_block *block, const uint8_t *src,
                        uint8_t *dst) {
    const lite_chunking chunking = plan->chunking;
    const bool joined = chunking.streams && has_short_columns(&plan->block) &&
                        block->rows.count == plan->block.rows.count;
    /* If all columns start at one place in a line, chunks can be cut on line boundaries. */
    const bool ends_on_line = chunking.streams && !joined && block->cols.dst % LINE == 0 &&
                              lite_bytes_to_line(dst) % block->width == 0;
    const size_t lead = ends_on_line ? lite_bytes_to_line(dst) / block->width : 0;
    span rows = {0}, cols;
    while (!rows.is_last) {
        const size_t first = rows.first + rows.count;
        rows = span_at(first, chunking.rows + (first ? 0 : lead), block->rows.count);
        for (cols = (span){0}; !cols.is_last;) {
            cols = span_at(cols.first + cols.count, chunking.cols, block->cols.count);
            lite_block chunk = *block;
            chunk.planes.count = 1, chunk.rows.count = rows.count, chunk.cols.count = cols.count;
            const uint8_t *from =
                src + lite_step(rows.first, block->rows.src) + lite_step(cols.first, block->cols.src);
            uint8_t *to =
                dst + lite_step(rows.first, block->rows.dst) + lite_step(cols.first, block->cols.dst);
            if (chunking.stages_dst)
                move_by_buffer(plan, &chunk, joined ? cols : rows, joined, ends_on_line, from, to);
            else
                move_from(plan, &chunk, from, to);
        }
    }
}

void lite_move_block(const lite_copy_plan *plan, const lite_block *block, const uint8_t *src,
                     uint8_t *dst) {
    if (!plan->chunking.rows && !plan->chunking.streams) {
        plan->mover->move(block, src, dst);
        return;
    }
    for (size_t p = 0; p < block->planes.count; p++) {
        const uint8_t *from = src + lite_step(p, block->planes.src);
        uint8_t *to = dst + lite_step(p, block->planes.dst);
        if (plan->chunking.rows)
            move_chunks(plan, block, from, to);
        else
            plan->run_mover->stream(&(lite_stream){.runs = block->cols, .bytes = block->rows.count * block->width},
                                    from, to);
    }
}
