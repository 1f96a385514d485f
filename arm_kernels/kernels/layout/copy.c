/* Runs a copy plan: walks its outer axes and shares the work among threads. */
#include "kernels/layout/plan.h"

/* In elements. Pieces then end on line boundaries and are long enough for any kernel. */
enum { PIECE_STEP = LITE_CACHE_LINE };

/* An item of work is one plane, or one of the `pieces` that each plane is cut into. */
typedef struct {
    const lite_copy_plan *plan;
    const uint8_t *src;
    uint8_t *dst;
    size_t pieces, piece_length;
    bool cuts_rows;
} copy_work;

static size_t count_planes(const lite_copy_plan *plan) {
    size_t count = plan->block.planes.count;
    for (int i = 0; i < plan->outer_rank; i++) count *= plan->outer[i].count;
    return count;
}

/* A position among the outer axes, with the offsets that it stands for. */
typedef struct {
    size_t index[LITE_MAX_RANK];
    ptrdiff_t src, dst;
} odometer;

static void odometer_set(odometer *at, const lite_copy_plan *plan, size_t position) {
    at->src = plan->src_offset, at->dst = plan->dst_offset;
    for (int i = 0; i < plan->outer_rank; i++) {
        at->index[i] = position % plan->outer[i].count;
        position /= plan->outer[i].count;
        at->src += lite_step(at->index[i], plan->outer[i].src);
        at->dst += lite_step(at->index[i], plan->outer[i].dst);
    }
}

static void odometer_advance(odometer *at, const lite_copy_plan *plan) {
    for (int i = 0; i < plan->outer_rank; i++) {
        const lite_axis axis = plan->outer[i];
        at->src += axis.src, at->dst += axis.dst;
        if (++at->index[i] < axis.count) return;
        at->index[i] = 0;
        at->src -= lite_step(axis.count, axis.src), at->dst -= lite_step(axis.count, axis.dst);
    }
}

/* Moves planes [begin, end) of the whole view, each of them cut down to `block`. */
static void move_planes(const lite_copy_plan *plan, lite_block block, size_t begin, size_t end,
                        const uint8_t *src, uint8_t *dst) {
    const lite_axis planes = plan->block.planes;
    block.tables = &plan->tables;
    odometer at;
    odometer_set(&at, plan, begin / planes.count);
    for (size_t first = begin % planes.count; begin < end; begin += block.planes.count, first = 0) {
        block.planes.count = lite_min(planes.count - first, end - begin);
        lite_move_block(plan, &block, src + (at.src + lite_step(first, planes.src)),
                        dst + (at.dst + lite_step(first, planes.dst)));
        odometer_advance(&at, plan);
    }
}

static void move_piece(const copy_work *work, size_t item) {
    const size_t plane = item / work->pieces, piece = item % work->pieces;
    lite_block block = work->plan->block;
    lite_axis *cut = work->cuts_rows ? &block.rows : &block.cols;
    const size_t first = piece * work->piece_length;
    cut->count = piece + 1 < work->pieces ? work->piece_length : cut->count - first;
    move_planes(work->plan, block, plane, plane + 1, work->src + lite_step(first, cut->src),
                work->dst + lite_step(first, cut->dst));
}

static void move_items(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const copy_work *work = argument;
    if (work->pieces == 1)
        move_planes(work->plan, work->plan->block, begin, end, work->src, work->dst);
    else
        for (size_t item = begin; item < end; item++) move_piece(work, item);
    if (work->plan->chunking.streams || work->plan->streams_lines) lite_stream_fence();
}

void lite_copy_on_this_thread(const lite_copy_plan *plan, const void *src, void *dst) {
    if (plan->bytes) move_planes(plan, plan->block, 0, count_planes(plan), src, dst);
}

void lite_copy_in_job(const lite_job *job, const lite_copy_plan *plan, const void *src, void *dst) {
    if (!plan->bytes) return;
    const lite_block *block = &plan->block;
    const size_t planes = count_planes(plan), tasks = lite_job_tasks(job, plan->bytes);
    copy_work work = {plan, src, dst, .pieces = 1};
    if (planes < tasks) {
        /* Cutting columns keeps threads off each other's lines, so it is preferred. */
        const size_t wanted = lite_divide_up(tasks, planes);
        work.cuts_rows = !block->padding && block->cols.count < wanted * PIECE_STEP &&
                         block->rows.count > block->cols.count;
        const size_t length = work.cuts_rows ? block->rows.count : block->cols.count;
        work.piece_length = lite_round_up(lite_divide_up(length, wanted), PIECE_STEP);
        work.pieces = lite_max(length / work.piece_length, 1);
        work.pieces += length >= work.pieces * work.piece_length + PIECE_STEP;
    }
    lite_job_loop(job, planes * work.pieces, plan->bytes, move_items, &work);
}

lite_status lite_copy_run(lite_context *context, const lite_copy_plan *plan, const void *src,
                          void *dst) {
    if (!context || !plan || (plan->bytes && (!src || !dst))) return lite_refuse_null();
    lite_status status =
        plan->bytes ? lite_check_disjoint(src, plan->src_extent, dst, plan->dst_extent) : LITE_OK;
    lite_job job;
    if (status || (status = lite_job_begin(context, plan->bytes, &job))) return status;
    lite_copy_in_job(&job, plan, src, dst);
    return lite_job_end(&job);
}
