/* Decides how a block goes through the caches. Sizes were measured on Zen 3 to 5. */
#include "kernels/layout/plan.h"

enum {
    LINE = LITE_CACHE_LINE,
    /* A typical L1: addresses this far apart compete for one set of so many lines. */
    SET_PERIOD = 4096,
    WAYS = 8,
    L1_BYTES = SET_PERIOD * WAYS,
    /* With more destination rows open at once, their pages outrun the TLB. */
    MAX_OPEN_COLS = 1024,
    /* Results this large come from beyond L2, and the hardware prefetches only so many rows. */
    FAR_BYTES = 4 << 20,
    MAX_TRACKED_STREAMS = 16,
    MAX_JOINED_ROWS = 256,
    STREAM_CHUNK_BYTES = 4096,
    FAR_PLANE_BYTES = 1 << 20,
    PIXELS_AHEAD = 2048,
};

/* The most lines that fall in one set when `count` rows are walked side by side. */
static size_t set_pressure(ptrdiff_t stride, size_t count) {
    const size_t step = lite_abs(stride);
    if (step <= LINE) return 1;
    uint16_t lines[SET_PERIOD / LINE] = {0};
    size_t most = 0;
    for (size_t i = 0; i < count; i++) most = lite_max(most, ++lines[i * step % SET_PERIOD / LINE]);
    return most;
}

static size_t elements_in(size_t bytes, const lite_block *block) { return bytes / block->width; }

static bool rows_thrash(const lite_block *block, size_t bytes) {
    return set_pressure(block->rows.src, lite_min(elements_in(bytes, block), block->rows.count)) >
           WAYS;
}

static bool cols_thrash(const lite_block *block, size_t bytes) {
    return set_pressure(block->cols.dst, lite_min(elements_in(bytes, block), block->cols.count)) >
           WAYS;
}

static lite_chunking chunk_of(size_t row_lines, size_t col_lines, const lite_block *block) {
    return (lite_chunking){.rows = elements_in(row_lines * LINE, block),
                           .cols = elements_in(col_lines * LINE, block)};
}

/* Strides near a power of two put many lines in one set, where they evict each other before they
 * are used up. Low strips and small chunks avoid that, unless a single register tile has too many
 * lines; then that side goes through a buffer. Returns whether prefetching still helps. */
static bool avoid_conflicts(lite_block *block, lite_chunking *chunking) {
    block->crowds_src = rows_thrash(block, LINE), block->crowds_dst = cols_thrash(block, LINE);
    block->tiling.cols_conflict = block->crowds_dst;
    const bool has_few_lines = block->width >= 4; /* narrower elements open more lines at once */
    if (rows_thrash(block, block->crowds_dst ? LINE : LINE / 2)) {
        *chunking = chunk_of(has_few_lines ? 4 : 2, 4, block);
        block->tiling.strip = chunking->rows;
        chunking->stages_src = true;
    } else if (cols_thrash(block, LINE / 4)) {
        *chunking = chunk_of(8, 1, block);
        chunking->stages_dst = true;
        block->tiling.strip = elements_in(LINE, block);
    } else if (has_few_lines && block->crowds_src && cols_thrash(block, 4 * LINE)) {
        /* Half-written lines would not last until the next strip. */
        *chunking = chunk_of(16, 8, block);
        block->tiling.strip = elements_in(LINE, block);
    } else if (block->crowds_src) {
        *chunking = chunk_of(2, 4, block);
        block->tiling.strip = elements_in(LINE / 2, block);
    } else if (block->crowds_dst && block->width > 1) {
        /* Columns are written in long runs, which the hardware prefetches. */
        block->tiling = (lite_tiling){.strip = elements_in(8 * LINE, block)};
        return false;
    } else if (rows_thrash(block, 2 * LINE)) {
        block->tiling.strip = elements_in(LINE, block);
    }
    return true;
}

static void chunk_tiles(lite_block *block, lite_chunking *chunking, size_t total_bytes) {
    const size_t rows = block->rows.count, cols = block->cols.count;
    block->tiling.strip = elements_in(2 * LINE, block);
    if (rows * cols * block->width > L1_BYTES / 2 && !avoid_conflicts(block, chunking)) return;
    if (chunking->cols && chunking->cols < cols && !chunking->stages_src) {
        block->tiling.ahead = (ptrdiff_t)(chunking->cols * block->width);
        return;
    }
    /* Long source rows are prefetched along their length, short ones a strip ahead. */
    const bool long_rows = cols * block->width > 8 * LINE;
    block->tiling.ahead = long_rows ? 2 * LINE : lite_step(block->tiling.strip, block->rows.src);
    if (chunking->rows) return;
    if (rows > block->tiling.strip && cols > MAX_OPEN_COLS)
        *chunking = (lite_chunking){.rows = rows, .cols = MAX_OPEN_COLS};
    block->tiling.prefetches_dst = !long_rows && total_bytes > FAR_BYTES &&
                                   cols > MAX_TRACKED_STREAMS &&
                                   rows * cols * block->width > 2 * L1_BYTES;
}

static bool can_join_cols(const lite_block *block) {
    return lite_block_fills_plane(block) && block->rows.count <= MAX_JOINED_ROWS &&
           block->cols.count * (size_t)block->cols.dst >= STREAM_CHUNK_BYTES;
}

/* Such planes, like one run of pixels, are streamed straight from registers. */
static bool has_few_whole_planes(const lite_block *block) {
    return block->cols.count <= LITE_MOST_STREAMED_PLANES && block->cols.dst % LINE == 0 &&
           lite_is_dense(block->rows.src, block->cols.count * block->width);
}

static void chunk_stream(lite_block *block, lite_move_kind kind, lite_chunking *chunking) {
    const bool long_cols = block->rows.count * block->width > LITE_SHORT_COLUMN_BYTES;
    if (!long_cols && (kind == LITE_MOVES_RUNS || !can_join_cols(block))) return;
    chunking->streams = true;
    if (kind == LITE_MOVES_RUNS) return;
    if (kind == LITE_MOVES_PIXELS && (!long_cols || has_few_whole_planes(block))) {
        block->streams = true;
        return;
    }
    chunking->stages_dst = true;
    block->tiling.prefetches_dst = block->tiling.cols_conflict = false;
    if (!long_cols) {
        const size_t cols = STREAM_CHUNK_BYTES / (size_t)block->cols.dst;
        chunking->joins_cols = true;
        chunking->rows = block->rows.count;
        chunking->cols = lite_max(cols / LINE * LINE, LINE);
    } else if (kind == LITE_MOVES_PIXELS) {
        chunking->rows = elements_in(STREAM_CHUNK_BYTES / 4, block);
        chunking->cols = block->cols.count;
    } else {
        /* Columns that start at different places in a line each cost one more, so they go longer.
         */
        const size_t lines = block->cols.dst % LINE ? 4 : block->cols.count > LINE ? 2 : 1;
        chunking->rows = elements_in(lines * LINE, block);
        chunking->cols = LINE;
    }
}

/* Beyond L2, pixels outrun the prefetchers of cores that predate AVX-512. Newer ones are hindered
 * by help. */
static bool pixels_need_prefetch(const lite_block *block, size_t isa) {
    if (block->rows.count * block->cols.count * block->width <= FAR_PLANE_BYTES) return false;
    const lite_kernel *widest = lite_kernel_next(&(lite_kernel_cursor){.isa = isa}, "permute");
    return widest->lanes <= LITE_NARROW_LANES;
}

void lite_choose_chunking(lite_copy_plan *plan, size_t isa, size_t stream_floor) {
    const lite_move_kind kind = plan->mover->kind;
    plan->chunking = (lite_chunking){0};
    if (kind == LITE_MOVES_TILES) chunk_tiles(&plan->block, &plan->chunking, plan->bytes);
    if (kind == LITE_MOVES_PIXELS && pixels_need_prefetch(&plan->block, isa))
        plan->block.tiling.ahead = PIXELS_AHEAD;
    /* Scattered stores suffer most from a miss, so they bypass the cache before it is full. */
    if (kind != LITE_MOVES_RUNS) stream_floor /= 2;
    if (plan->run_mover->stream && plan->bytes >= stream_floor && kind < LITE_MOVES_ANY)
        chunk_stream(&plan->block, kind, &plan->chunking);
}
