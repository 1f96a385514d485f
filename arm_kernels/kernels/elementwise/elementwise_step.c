/* Evaluates a fused expression tile by tile, keeping its inner values in L1.
 *
 * Views: the result, then the inputs, all of one shape; each is fp32 or, if a byte wide, boolean.
 * Parameters: the instructions. The result may be the very view of an input. */
#include "kernels/elementwise/strips.h"
#include "kernels/layout/block.h"
#include "program/step.h"

#include <string.h>

enum {
    MAX_VALUES = LITE_STEP_MAX_VIEWS + LITE_STEP_MAX_INSTRUCTIONS,
    /* A tile's part of all views and slots should stay in L1. */
    CACHED_FLOATS = 6144,
    LEAST_TILE_FLOATS = 512,
    /* A lone instruction on dense views needs no slot, so its tiles only have to suit threads. */
    LONG_TILE_FLOATS = 16384,
    /* Shorter rows are joined into one strip, which costs a pass for inputs that are broadcast. */
    LONG_ROW = 192,
    FUNCTION_COST = 4,
};

/* How a view's part of a tile lies in memory. */
typedef enum { DENSE, SINGLE_VALUE, VALUE_PER_ROW, STRIDED } tile_form;

typedef struct {
    const lite_strip_functions *kernel;
    lite_loops loops;
    tile_form forms[LITE_STEP_MAX_VIEWS];
    size_t tile_rows, tile_cols, tiles_down, tiles_across;
    size_t slot_floats, slot_count;
    uint8_t view_slots[LITE_STEP_MAX_VIEWS], result_slots[LITE_STEP_MAX_INSTRUCTIONS];
    bool streams;
    lite_instructions code;
    float constants[LITE_STEP_MAX_INSTRUCTIONS][LITE_STRIP_STEP];
} expression;

/* ---- Running ---- */

typedef struct {
    const expression *e;
    const lite_view *views;
    float *slots;
    /* What each input's slot holds, so that a pattern that repeats is built once. */
    const uint8_t *held[LITE_STEP_MAX_VIEWS];
    size_t held_count[LITE_STEP_MAX_VIEWS];
    size_t rows, cols;
} tile_state;

static void gather_rows(const tile_state *t, int view, const uint8_t *src, float *slot) {
    const ptrdiff_t *strides = t->e->loops.strides[view];
    if (t->views[view].element_bytes == sizeof(float)) {
        t->e->kernel->gather(slot, src, strides, t->rows, t->cols);
        return;
    }
    for (size_t row = 0; row < t->rows; row++, slot += t->cols) {
        const uint8_t *from = src + lite_step(row, strides[1]);
        if (strides[0] == 1)
            t->e->kernel->from_bools(slot, from, t->cols);
        else
            for (size_t i = 0; i < t->cols; i++) slot[i] = from[lite_step(i, strides[0])];
    }
}

static void scatter_rows(const tile_state *t, const float *slot, uint8_t *dst) {
    const ptrdiff_t *strides = t->e->loops.strides[0];
    if (t->views[0].element_bytes == sizeof(float)) {
        t->e->kernel->scatter(dst, strides, slot, t->rows, t->cols);
        return;
    }
    for (size_t row = 0; row < t->rows; row++, slot += t->cols) {
        uint8_t *to = dst + lite_step(row, strides[1]);
        if (strides[0] == 1)
            t->e->kernel->to_bools(to, slot, t->cols);
        else
            for (size_t i = 0; i < t->cols; i++) to[lite_step(i, strides[0])] = slot[i] != 0;
    }
}

static lite_operand fetch(tile_state *t, int view, const uint8_t *src) {
    const tile_form form = t->e->forms[view];
    if (form == DENSE) return (lite_operand){(const float *)src, SIZE_MAX};
    float *slot = t->slots + t->e->view_slots[view] * t->e->slot_floats;
    if (t->held[view] != src || t->held_count[view] < t->rows * t->cols) {
        if (form == SINGLE_VALUE)
            t->e->kernel->spread(slot, src, 0, 1, LITE_STRIP_STEP);
        else if (form == VALUE_PER_ROW)
            t->e->kernel->spread(slot, src, t->e->loops.strides[view][1], t->rows, t->cols);
        else
            gather_rows(t, view, src, slot);
        t->held[view] = src, t->held_count[view] = t->rows * t->cols;
    }
    return (lite_operand){slot, form == SINGLE_VALUE ? 0 : SIZE_MAX};
}

static void compute_tile(tile_state *t, uint8_t *const *data, bool streams) {
    const expression *e = t->e;
    const int views = e->loops.views;
    lite_operand values[MAX_VALUES], *next = values;
    for (int view = 1; view < views; view++) *next++ = fetch(t, view, data[view]);
    float *dst = NULL;
    for (int i = 0; i < e->code.count; i++) {
        const lite_instruction *in = &e->code.list[i];
        if (in->opcode == LITE_OP_CONSTANT) {
            *next++ = (lite_operand){e->constants[i], 0};
            continue;
        }
        const bool is_direct = i + 1 == e->code.count && e->forms[0] == DENSE;
        const lite_operand operands[3] = {values[in->operands[0]], values[in->operands[1]],
                                          values[in->operands[2]]};
        dst = is_direct ? (float *)data[0] : t->slots + e->result_slots[i] * e->slot_floats;
        e->kernel->apply(in->opcode, dst, operands, t->rows * t->cols, is_direct && streams);
        *next++ = (lite_operand){dst, SIZE_MAX};
    }
    if (e->forms[0] != DENSE) scatter_rows(t, dst, data[0]);
}

static void compute_tiles(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const expression *e = call->step->state;
    const lite_loops *loops = &e->loops;
    tile_state t = {e, call->step->views, (float *)lite_worker_scratch(call, worker)};
    bool streams = e->streams; /* but not in place, where the lines are in the cache already */
    for (int view = 1; view < loops->views; view++) streams &= call->data[view] != call->data[0];

    size_t across = begin % e->tiles_across, down = begin / e->tiles_across % e->tiles_down;
    size_t plane = begin / e->tiles_across / e->tiles_down;
    uint8_t *corner[LITE_STEP_MAX_VIEWS], *data[LITE_STEP_MAX_VIEWS];
    lite_loops_seek(loops, 2, plane, call->data, corner);
    for (size_t tile = begin; tile < end; tile++) {
        const size_t row = down * e->tile_rows, col = across * e->tile_cols;
        t.rows = lite_min(e->tile_rows, loops->shape[1] - row);
        t.cols = lite_min(e->tile_cols, loops->shape[0] - col);
        for (int v = 0; v < loops->views; v++)
            data[v] = corner[v] + lite_step(row, loops->strides[v][1]) +
                      lite_step(col, loops->strides[v][0]);
        compute_tile(&t, data, streams);
        if (++across < e->tiles_across) continue;
        across = 0;
        if (++down < e->tiles_down || tile + 1 == end) continue;
        down = 0;
        lite_loops_seek(loops, 2, ++plane, call->data, corner);
    }
    if (streams) lite_stream_fence();
}

static lite_status run(const lite_call *call) {
    const expression *e = call->step->state;
    lite_call_loop(call, lite_loops_count(&e->loops, 2) * e->tiles_down * e->tiles_across,
                   compute_tiles);
    return LITE_OK;
}

/* ---- Preparing ---- */

static bool takes_floats(lite_opcode opcode) { return opcode < LITE_OP_FLOOR_DIVIDE; }

static tile_form form_of(const expression *e, const lite_view *views, int view, bool one_row) {
    const ptrdiff_t *strides = e->loops.strides[view];
    const size_t cols = e->loops.shape[0];
    if (views[view].element_bytes != sizeof(float)) return STRIDED;
    if (strides[0] == sizeof(float) && (one_row || lite_is_dense(strides[1], cols * sizeof(float))))
        return DENSE;
    if (strides[0] || !view) return STRIDED;
    return one_row || !strides[1] ? SINGLE_VALUE : VALUE_PER_ROW;
}

/* Inputs keep their slots from tile to tile. A result takes over that of a value that is spent. */
static void choose_slots(expression *e) {
    const int inputs = e->loops.views - 1;
    int last_reads[MAX_VALUES] = {0}, busy_until[LITE_STEP_MAX_INSTRUCTIONS], results = 0;
    for (int i = 0; i < e->code.count; i++)
        for (int j = 0; j < lite_operand_count(e->code.list[i].opcode); j++)
            last_reads[e->code.list[i].operands[j]] = i;
    for (int i = 0; i < e->code.count; i++) {
        const bool is_direct = i + 1 == e->code.count && e->forms[0] == DENSE;
        if (is_direct || e->code.list[i].opcode == LITE_OP_CONSTANT) continue;
        int slot = 0;
        while (slot < results && busy_until[slot] > i) slot++;
        results += slot == results;
        e->result_slots[i] = (uint8_t)slot, busy_until[slot] = last_reads[inputs + i];
    }
    e->slot_count = (size_t)results;
    for (int view = 1; view <= inputs; view++)
        if (e->forms[view] != DENSE) e->view_slots[view] = (uint8_t)e->slot_count++;
}

static void choose_tiles(expression *e, const lite_view *views) {
    const size_t cols = e->loops.shape[0], rows = e->loops.shape[1];
    bool rows_repeat = true; /* or follow on, in every view; joining them is then free */
    for (int view = 0; view < e->loops.views; view++) {
        const ptrdiff_t *strides = e->loops.strides[view];
        rows_repeat &= !strides[1] || (size_t)strides[1] == cols * (size_t)strides[0];
    }
    const bool joins_rows = cols < LONG_ROW || (rows_repeat && cols <= LEAST_TILE_FLOATS);
    size_t strips = 0, single_values = 0;
    for (int view = 0; view < e->loops.views; view++) {
        e->forms[view] = form_of(e, views, view, !joins_rows || rows == 1);
        strips += e->forms[view] == DENSE, single_values += e->forms[view] == SINGLE_VALUE;
    }
    choose_slots(e);
    const size_t filled = e->slot_count - single_values;
    const size_t floats =
        filled ? lite_max(CACHED_FLOATS / (strips + filled), LEAST_TILE_FLOATS) : LONG_TILE_FLOATS;
    e->tile_rows = joins_rows ? lite_min(floats / cols, rows) : 1;
    /* Tiles of whole lines need no short loops at their ends. */
    if (e->tile_rows < rows && e->tile_rows > LITE_STRIP_STEP)
        e->tile_rows -= e->tile_rows % LITE_STRIP_STEP;
    e->tile_cols = joins_rows ? cols : lite_min(cols, floats - floats % LITE_STRIP_STEP);
    e->tiles_down = lite_divide_up(rows, e->tile_rows);
    e->tiles_across = lite_divide_up(cols, e->tile_cols);
    e->slot_floats =
        lite_round_up(filled ? e->tile_rows * e->tile_cols : 0, LITE_STRIP_STEP) + LITE_STRIP_STEP;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    for (int i = 0; i < step->view_count; i++) {
        const size_t width = step->views[i].element_bytes;
        if (!lite_same_shape(step->views, &step->views[i]) ||
            (width != 1 && width != sizeof(float)))
            return lite_malformed("an elementwise step needs fp32 or boolean views of one shape");
    }
    expression *e = lite_new_state(step, sizeof *e);
    if (!e) return lite_no_memory();
    if (!lite_decode_instructions(&e->code, step, 0, takes_floats))
        return lite_malformed("an elementwise step has a bad instruction");
    for (int i = 0; i < e->code.count; i++)
        for (int j = 0; j < LITE_STRIP_STEP; j++)
            e->constants[i][j] = lite_float_param(e->code.list[i].constant);
    e->kernel = lite_choose_kernel(step, context, "elementwise");
    lite_loops_init(&e->loops, step->views, step->view_count);
    choose_tiles(e, step->views);

    const size_t bytes = lite_view_count(step->views) * sizeof(float);
    e->streams = bytes >= context->tuning.stream_floor;
    size_t cost = 1;
    for (int i = 0; i < e->code.count; i++) {
        const lite_opcode opcode = e->code.list[i].opcode;
        if ((opcode >= LITE_OP_EXP && opcode <= LITE_OP_ERF) || opcode == LITE_OP_POWER ||
            opcode == LITE_OP_SIN || opcode == LITE_OP_COS)
            cost += FUNCTION_COST;
    }
    step->work = lite_work(bytes, cost);
    step->worker_scratch = e->slot_count * e->slot_floats * sizeof(float);
    return LITE_OK;
}

const lite_step_functions lite_elementwise_step = {prepare, run};
