/* Checks indices along one axis, and joins them to the places on the axes before it. */
#include "kernels/gather/indices.h"
#include "kernels/gather/tiles.h"
#include "kernels/numbers/numbers.h"

enum { VIEWS = FLAT_INDEX_OUTER + 1, TILE_ELEMENTS = 2048 };

typedef struct {
    lite_loops loops;
    lite_tiling tiling;
} flat_index;

LITE_INLINE void join_tile(const lite_indexed_call *work, const lite_tile *tile, lite_dtype type) {
    const lite_program_step *step = work->call->step;
    const lite_loops *loops = &((const flat_index *)step->state)->loops;
    const size_t length = (size_t)step->params[FLAT_INDEX_LENGTH], cols = tile->cols;
    const bool may_count_back = step->params[FLAT_INDEX_MAY_COUNT_BACK];
    const ptrdiff_t result_step = loops->strides[LITE_RESULT][0];
    const ptrdiff_t index_step = loops->strides[LITE_INPUT][0];
    const ptrdiff_t outer_step = loops->strides[FLAT_INDEX_OUTER][0];
    for (size_t row = 0; row < tile->rows; row++) {
        uint8_t *result = lite_tile_row(loops, tile, LITE_RESULT, row);
        const uint8_t *indices = lite_tile_row(loops, tile, LITE_INPUT, row);
        const uint8_t *outer = lite_tile_row(loops, tile, FLAT_INDEX_OUTER, row);
        for (size_t i = 0; i < cols; i++) {
            const int64_t index = lite_integer_at(indices + lite_offset(i, index_step), 0, type);
            *(uint64_t *)(result + lite_offset(i, result_step)) =
                *(const uint64_t *)(outer + lite_offset(i, outer_step)) * length +
                lite_checked_place(work, index, length, may_count_back);
        }
    }
}

static void join_tiles(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_indexed_call *work = argument;
    const flat_index *f = work->call->step->state;
    for (size_t number = begin; number < end; number++) {
        const lite_tile tile = lite_tile_at(&f->loops, &f->tiling, number, work->call->data);
        if (work->call->step->views[LITE_INPUT].dtype == LITE_INT64)
            join_tile(work, &tile, LITE_INT64);
        else
            join_tile(work, &tile, LITE_INT32);
    }
}

static lite_status run(const lite_call *call) {
    const flat_index *f = call->step->state;
    return lite_indexed_loop(call, f->tiling.count, join_tiles,
                             (size_t)call->step->params[FLAT_INDEX_LENGTH]);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    flat_index *f = lite_new_state(step, sizeof *f);
    if (!f) return lite_no_memory();
    lite_loops_init(&f->loops, step->views, VIEWS);
    f->tiling = lite_tiling_of(&f->loops, TILE_ELEMENTS, 1);
    step->kernel = "flat_index";
    step->work = lite_element_count(&step->views[LITE_RESULT]) * sizeof(int64_t);
    return LITE_OK;
}

const lite_step_functions lite_flat_index_step = {prepare, run};
