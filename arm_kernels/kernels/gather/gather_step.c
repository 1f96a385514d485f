/* Picks elements of any width by their indices, tile by tile. */
#include "kernels/gather/indices.h"
#include "kernels/gather/tiles.h"

#include <string.h>

enum { VIEWS = GATHER_INDEX + 1 };
enum { TILE_BYTES = 16384 };

typedef struct {
    lite_loops loops;
    size_t bytes;  /* that one index picks */
    size_t length; /* of the axis to pick along */
    ptrdiff_t stride;
    lite_tiling tiling;
    bool is_wide;
} gather;

LITE_INLINE void pick(const lite_indexed_call *work, uint8_t *const *at, size_t count, size_t bytes,
                      bool is_wide) {
    const gather *g = work->call->step->state;
    const size_t length = g->length;
    const ptrdiff_t stride = g->stride, result_step = g->loops.strides[LITE_RESULT][0],
                    source_step = g->loops.strides[LITE_INPUT][0],
                    index_step = g->loops.strides[GATHER_INDEX][0];
    uint8_t *const result = at[LITE_RESULT], *const values = at[LITE_INPUT],
                   *const indices = at[GATHER_INDEX];
    const bool picks_in_one_row = !source_step && stride == (ptrdiff_t)bytes;
    const ptrdiff_t index_bytes = is_wide ? sizeof(int64_t) : sizeof(int32_t);
    if (picks_in_one_row && result_step == stride && index_step == index_bytes) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            const int64_t index =
                is_wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
            const size_t place = lite_place_of(work, index, length);
            memmove(result + i * bytes, values + place * bytes, bytes);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const void *given = indices + lite_offset(i, index_step);
        const int64_t index = is_wide ? *(const int64_t *)given : *(const int32_t *)given;
        const ptrdiff_t offset = lite_offset(lite_place_of(work, index, length), stride);
        memmove(result + lite_offset(i, result_step), values + lite_offset(i, source_step) + offset,
                bytes);
    }
}

LITE_INLINE void pick_bytes(const lite_indexed_call *work, uint8_t *const *at, size_t count,
                            size_t bytes) {
    const gather *g = work->call->step->state;
    if (g->is_wide)
        pick(work, at, count, bytes, true);
    else
        pick(work, at, count, bytes, false);
}

static void gather_row(const lite_indexed_call *work, uint8_t *const *at, size_t count) {
    const gather *g = work->call->step->state;
    switch (g->bytes) {
    case 1: pick_bytes(work, at, count, 1); break;
    case 2: pick_bytes(work, at, count, 2); break;
    case 4: pick_bytes(work, at, count, 4); break;
    case 8: pick_bytes(work, at, count, 8); break;
    default: pick_bytes(work, at, count, g->bytes);
    }
}

static void gather_tiles(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_indexed_call *work = argument;
    const gather *g = work->call->step->state;
    for (size_t number = begin; number < end; number++) {
        const lite_tile tile = lite_tile_at(&g->loops, &g->tiling, number, work->call->data);
        for (size_t row = 0; row < tile.rows; row++) {
            uint8_t *at[VIEWS];
            for (int v = 0; v < VIEWS; v++) at[v] = lite_tile_row(&g->loops, &tile, v, row);
            gather_row(work, at, tile.cols);
        }
    }
}

static lite_status run(const lite_call *call) {
    const gather *g = call->step->state;
    return lite_indexed_loop(call, g->tiling.count, gather_tiles, g->length);
}

/* Dense rows that have one index become the elements. */
static void join_rows(gather *g) {
    lite_loops *loops = &g->loops;
    if (loops->strides[GATHER_INDEX][0] || loops->strides[LITE_RESULT][0] != (ptrdiff_t)g->bytes ||
        loops->strides[LITE_INPUT][0] != (ptrdiff_t)g->bytes)
        return;
    g->bytes *= loops->shape[0];
    for (int axis = 1; axis < loops->rank; axis++) {
        loops->shape[axis - 1] = loops->shape[axis];
        for (int v = 0; v < VIEWS; v++) loops->strides[v][axis - 1] = loops->strides[v][axis];
    }
    loops->shape[loops->rank - 1] = 1;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    const lite_view *result = &step->views[LITE_RESULT], *input = &step->views[LITE_INPUT];
    gather *g = lite_new_state(step, sizeof *g);
    if (!g) return lite_no_memory();
    lite_loops_init(&g->loops, step->views, VIEWS);
    g->bytes = result->element_bytes;
    join_rows(g);
    g->length = input->shape[result->rank];
    g->stride = input->strides[result->rank];
    g->is_wide = step->views[GATHER_INDEX].dtype == LITE_INT64;
    g->tiling = lite_tiling_of(&g->loops, lite_divide_up(TILE_BYTES, g->bytes), 1);
    step->kernel = "gather";
    step->work = lite_element_count(result) * result->element_bytes;
    return LITE_OK;
}

const lite_step_functions lite_gather_step = {prepare, run};
