/* Decides how a block goes through the caches. Sizes were measured on Zen 3. */
#include "kernels/layout/plan.h"

enum {
    LINE = LITE_CACHE_LINE,
    /* A typical L1: addresses this far apart compete for one set of so many lines. */
    SET_PERIOD = 4096,
    WAYS = 8,
    L1_BYTES = SET_PERIOD * WAYS,
    /* With more destination rows open at once, their pages outrun the TLB. */
    MAX_OPEN_COLS = 1024,
    MAX_JOINED_ROWS = 256,
    STREAM_CHUNK_BYTES = 4096,
};

/* The most lines that fall in one set when `count` rows are walked side by side. */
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

static bool strip_thrashes(const lite_block *block) {
    return set_pressure(block->rows.src, lite_min(block->strip, block->rows.count)) > WAYS;
}

/* Strides near a power of two put a tile's lines in one set, where they evict each other before
 * they are used up. A lower strip may avoid that; else that side goes through a buffer. */
static void avoid_conflicts(lite_block *block, lite_chunking *chunking) {
    while (block->strip > elements_in(LINE, block) && strip_thrashes(block)) block->strip /= 2;
    const size_t tile_cols = lite_min(elements_in(16, block), block->cols.count);
    if (strip_thrashes(block)) {
        block->strip = elements_in(2 * LINE, block);
        *chunking = (lite_chunking){block->strip, elements_in(4 * LINE, block), .stages_src = true};
    } else if (set_pressure(block->cols.dst, tile_cols) > WAYS) {
        block->strip = elements_in(LINE, block);
        *chunking = (lite_chunking){elements_in(8 * LINE, block), elements_in(LINE, block),
                                    .stages_dst = true};
    } else if (block->rows.count > block->strip && block->cols.count > MAX_OPEN_COLS) {
        *chunking = (lite_chunking){.rows = block->rows.count, .cols = MAX_OPEN_COLS};
    }
}

static void chunk_tiles(lite_block *block, lite_chunking *chunking) {
    const size_t column_bytes = block->rows.count * block->width;
    block->strip = elements_in(column_bytes <= 4 * LINE ? 4 * LINE : 2 * LINE, block);
    if (column_bytes * block->cols.count > L1_BYTES / 2) avoid_conflicts(block, chunking);
    /* Long source rows are prefetched along their length, short ones a strip ahead. */
    block->ahead = block->cols.count * block->width > 8 * LINE
                       ? 2 * LINE
                       : lite_step(block->strip, block->rows.src);
}

static bool can_join_cols(const lite_block *block) {
    return lite_block_fills_plane(block) && block->rows.count <= MAX_JOINED_ROWS &&
           block->cols.count * (size_t)block->cols.dst >= STREAM_CHUNK_BYTES;
}

static void chunk_stream(const lite_block *block, lite_move_kind kind, lite_chunking *chunking) {
    if (block->rows.count * block->width <= LITE_SHORT_COLUMN_BYTES) {
        if (kind == LITE_MOVES_RUNS || !can_join_cols(block)) return;
        const size_t cols = STREAM_CHUNK_BYTES / (size_t)block->cols.dst;
        chunking->joins_cols = true;
        chunking->rows = block->rows.count;
        chunking->cols = lite_max(cols / LINE * LINE, LINE);
    } else if (kind == LITE_MOVES_PIXELS) {
        chunking->rows = elements_in(STREAM_CHUNK_BYTES / 4, block);
        chunking->cols = block->cols.count;
    } else if (kind == LITE_MOVES_TILES) {
        /* Columns that start at different places in a line each cost one more, so they go longer. */
        const size_t lines = block->cols.dst % LINE ? 4 : block->cols.count > LINE ? 2 : 1;
        chunking->rows = elements_in(lines * LINE, block);
        chunking->cols = LINE;
    }
    chunking->streams = true;
    chunking->stages_dst = kind != LITE_MOVES_RUNS;
}

void lite_choose_chunking(lite_copy_plan *plan, bool may_stream) {
    const lite_move_kind kind = plan->mover->kind;
    plan->chunking = (lite_chunking){0};
    if (kind == LITE_MOVES_TILES) chunk_tiles(&plan->block, &plan->chunking);
    if (may_stream && kind != LITE_MOVES_ANY) chunk_stream(&plan->block, kind, &plan->chunking);
}
