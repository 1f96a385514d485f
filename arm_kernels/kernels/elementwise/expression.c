#include "kernels/elementwise/expression.h"

#include "kernels/elementwise/arrangements.h"
#include "kernels/elementwise/strips.h"
#include "kernels/layout/block.h"
#include "kernels/numbers/casts.h"
#include "kernels/numbers/numbers.h"
#include "runtime/overflow.h"

enum {
    MAX_VALUES = LITE_STEP_MAX_VIEWS + LITE_STEP_MAX_INSTRUCTIONS,
    /* A tile's part of all views and slots should stay in L1. */
    CACHED_BYTES = 24576,
    LEAST_TILE_BYTES = 2048,
    /* A lone instruction on dense views needs no slot, so its tiles only have to suit threads. */
    LONG_TILE_BYTES = 65536,
    /* Shorter rows are joined into one strip, which costs a pass for inputs that are broadcast. */
    LONG_ROW_BYTES = 768,
    FUNCTION_COST = 4,
};

/* How a view's part of a tile lies in memory. */
typedef enum { DENSE, SINGLE_VALUE, VALUE_PER_ROW, STRIDED } tile_form;

typedef struct {
    tile_form form;
    lite_dtype type;
    bool is_converted;
    uint8_t slot;
} view_plan;

typedef struct {
    const lite_strip_functions *strips;
    const lite_arrange_functions *arrangements;
    const lite_cast_functions *casts;
    const lite_compare_functions *comparisons; /* if they can give the result */
    lite_loops loops;
    lite_dtype type;
    size_t width, widest; /* of the arithmetic, and of it and the views */
    view_plan views[LITE_STEP_MAX_VIEWS];
    size_t tile_rows, tile_cols, tiles_down, tiles_across;
    size_t slot_bytes, slot_count;
    uint8_t result_slots[LITE_STEP_MAX_INSTRUCTIONS];
    uint8_t staging_slot; /* for views that are both arranged and converted */
    bool streams;
    /* Only the rounding of the result may fail the step, not the exp of 1 / (1 + exp(-x)). */
    bool hides_overflow;
    lite_instructions code;
    _Alignas(uint64_t) uint8_t constants[LITE_STEP_MAX_INSTRUCTIONS][LITE_STRIP_STEP];
} expression;

/* Whether instructions can work on the view where it lies. */
static bool is_direct(const view_plan *view) { return view->form == DENSE && !view->is_converted; }

/* ---- Running ---- */

typedef struct {
    const expression *e;
    const lite_view *views;
    uint8_t *slots;
    /* What each input's slot holds, so that a pattern that repeats is built once. */
    const uint8_t *held[LITE_STEP_MAX_VIEWS];
    size_t held_count[LITE_STEP_MAX_VIEWS];
    size_t rows, cols;
} tile_state;

static uint8_t *slot_at(const tile_state *t, size_t slot) {
    return t->slots + slot * t->e->slot_bytes;
}

static lite_tile_shape shape_in(const tile_state *t, int view) {
    const ptrdiff_t *strides = t->e->loops.strides[view];
    return (lite_tile_shape){t->rows, t->cols, t->views[view].element_bytes,
                             .row_stride = strides[1], .col_stride = strides[0]};
}

static void fill_slot(const tile_state *t, int view, const uint8_t *src) {
    const expression *e = t->e;
    const view_plan *plan = &e->views[view];
    lite_tile_shape shape = shape_in(t, view);
    if (plan->form == SINGLE_VALUE) {
        shape.rows = 1;
        shape.cols = plan->is_converted ? LITE_CAST_BLOCK : LITE_STRIP_STEP / shape.width;
    }
    if (plan->form != DENSE) {
        uint8_t *arranged = slot_at(t, plan->is_converted ? e->staging_slot : plan->slot);
        if (plan->form == STRIDED)
            e->arrangements->gather(arranged, src, &shape);
        else
            e->arrangements->spread(arranged, src, &shape);
        src = arranged;
    }
    if (plan->is_converted)
        e->casts->cast(e->type, plan->type, slot_at(t, plan->slot), src, shape.rows * shape.cols);
}

static lite_operand fetch(tile_state *t, int view, const uint8_t *src) {
    const view_plan *plan = &t->e->views[view];
    if (is_direct(plan)) return (lite_operand){src, SIZE_MAX};
    if (t->held[view] != src || t->held_count[view] < t->rows * t->cols) {
        fill_slot(t, view, src);
        t->held[view] = src;
        t->held_count[view] = t->rows * t->cols;
    }
    return (lite_operand){slot_at(t, plan->slot), plan->form == SINGLE_VALUE ? 0 : SIZE_MAX};
}

static void deliver(const tile_state *t, uint8_t *dst, const uint8_t *values) {
    const expression *e = t->e;
    const view_plan *plan = &e->views[LITE_RESULT];
    if (plan->is_converted) {
        uint8_t *converted = plan->form == DENSE ? dst : slot_at(t, e->staging_slot);
        e->casts->cast(plan->type, e->type, converted, values, t->rows * t->cols);
        values = converted;
    }
    if (plan->form != DENSE) {
        const lite_tile_shape shape = shape_in(t, LITE_RESULT);
        e->arrangements->scatter(dst, values, &shape);
    }
}

/* Whether one truth settles a logical instruction, so that the other operand need not be read. */
static bool settles(const expression *e, lite_opcode opcode, lite_operand operand) {
    if (operand.mask || lite_is_real(e->type)) return false;
    const bool is_true = lite_unsigned_at(operand.data, 0, e->width);
    return opcode == (is_true ? LITE_OP_LOGICAL_OR : LITE_OP_LOGICAL_AND);
}

/* Passes within L1 would leave memory idle, so each fetches for a view: the first for the result,
 * and the others for the inputs' next tiles. */
static uintptr_t wanted_by(const tile_state *t, uint8_t *const *data, int pass) {
    const expression *e = t->e;
    const int view = pass < e->loops.views && e->views[pass].form == DENSE ? pass : 0;
    const size_t tile_bytes = t->rows * t->cols * t->views[view].element_bytes;
    return (uintptr_t)data[view] + (view ? tile_bytes : 0);
}

static void compute_tile(tile_state *t, uint8_t *const *data, bool streams) {
    const expression *e = t->e;
    const size_t count = t->rows * t->cols;
    const bool had_overflowed = e->hides_overflow && lite_has_overflowed();
    lite_operand values[MAX_VALUES], *next = values;
    for (int view = 1; view < e->loops.views; view++) *next++ = fetch(t, view, data[view]);
    for (int i = 0, pass = 0; i < e->code.count; i++) {
        const lite_instruction *in = &e->code.list[i];
        if (in->opcode == LITE_OP_CONSTANT) {
            *next++ = (lite_operand){e->constants[i], 0};
            continue;
        }
        const bool is_last = i + 1 == e->code.count, is_result = is_last && is_direct(e->views);
        lite_operand operands[3] = {values[in->operands[0]], values[in->operands[1]],
                                    values[in->operands[2]]};
        if (is_last && e->comparisons && count >= LITE_STRIP_STEP) {
            e->comparisons->compare(in->opcode, e->type, data[0], operands[0], operands[1], count);
            return;
        }
        if (settles(e, in->opcode, operands[0])) operands[1] = operands[0];
        if (settles(e, in->opcode, operands[1])) operands[0] = operands[1];
        uint8_t *dst = is_result ? data[0] : slot_at(t, e->result_slots[i]);
        lite_strip_advice advice = {is_result && streams, wanted_by(t, data, pass)};
        if (is_result && !pass) advice.wanted += LITE_STRIP_LOOKAHEAD;
        if (streams && advice.wanted == (uintptr_t)data[0]) advice.wanted = (uintptr_t)dst;
        e->strips->apply(in->opcode, e->type, dst, operands, count * e->width, advice);
        *next++ = (lite_operand){dst, SIZE_MAX};
        pass++;
    }
    if (e->hides_overflow) lite_exchange_overflow(had_overflowed);
    if (!is_direct(e->views)) deliver(t, data[0], next[-1].data);
}

static void compute_tiles(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const expression *e = call->step->state;
    const lite_loops *loops = &e->loops;
    tile_state t = {e, call->step->views, lite_worker_scratch(call, worker)};
    bool streams = e->streams; /* but not in place, where the lines are in the cache already */
    for (int view = LITE_INPUT; view < loops->views; view++)
        streams &= call->data[view] != call->data[LITE_RESULT];

    size_t across = begin % e->tiles_across, down = begin / e->tiles_across % e->tiles_down;
    size_t plane = begin / e->tiles_across / e->tiles_down;
    uint8_t *corner[LITE_STEP_MAX_VIEWS], *data[LITE_STEP_MAX_VIEWS];
    lite_loops_seek(loops, 2, plane, call->data, corner);
    for (size_t tile = begin; tile < end; tile++) {
        const size_t row = down * e->tile_rows, col = across * e->tile_cols;
        t.rows = lite_min(e->tile_rows, loops->shape[1] - row);
        t.cols = lite_min(e->tile_cols, loops->shape[0] - col);
        for (int v = 0; v < loops->views; v++)
            data[v] = corner[v] + lite_offset(row, loops->strides[v][1]) +
                      lite_offset(col, loops->strides[v][0]);
        compute_tile(&t, data, streams);
        if (++across < e->tiles_across) continue;
        across = 0;
        if (++down < e->tiles_down || tile + 1 == end) continue;
        down = 0;
        lite_loops_seek(loops, 2, ++plane, call->data, corner);
    }
    if (streams) lite_stream_fence();
}

lite_status lite_run_expression(const lite_call *call) {
    const expression *e = call->step->state;
    lite_call_loop(call, lite_loops_count(&e->loops, 2) * e->tiles_down * e->tiles_across,
                   compute_tiles);
    return LITE_OK;
}

/* ---- Preparing ---- */

static bool compares(lite_opcode opcode) {
    return opcode >= LITE_OP_LESS && opcode <= LITE_OP_NOT_EQUAL;
}

static bool gives_truth(lite_opcode opcode) {
    return compares(opcode) || (opcode >= LITE_OP_LOGICAL_NOT && opcode <= LITE_OP_LOGICAL_XOR);
}

/* Booleans are bytes already, and so is a truth that was computed on bytes. */
static bool needs_conversion(const expression *e, int view) {
    const lite_dtype type = e->views[view].type;
    if (!e->code.count) return view == LITE_RESULT;
    if (type != LITE_BOOL || e->width != 1) return type != e->type;
    return view == LITE_RESULT && !gives_truth(e->code.list[e->code.count - 1].opcode);
}

static tile_form form_of(const expression *e, int view, bool one_row) {
    const ptrdiff_t *strides = e->loops.strides[view];
    const size_t cols = e->loops.shape[0], width = lite_width_of(e->views[view].type);
    if (strides[0] == (ptrdiff_t)width && (one_row || lite_is_dense(strides[1], cols * width)))
        return DENSE;
    if (strides[0] || view == LITE_RESULT) return STRIDED;
    /* Only instructions can read a single value as a strip. */
    return e->code.count && (one_row || !strides[1]) ? SINGLE_VALUE : VALUE_PER_ROW;
}

/* Inputs keep their slots from tile to tile. A result takes over that of a value that is spent. */
static void choose_slots(expression *e) {
    const int inputs = e->loops.views - 1;
    int last_reads[MAX_VALUES] = {0}, busy_until[LITE_STEP_MAX_INSTRUCTIONS], results = 0;
    for (int i = 0; i < e->code.count; i++)
        for (int j = 0; j < lite_operand_count(e->code.list[i].opcode); j++)
            last_reads[e->code.list[i].operands[j]] = i;
    for (int i = 0; i < e->code.count; i++) {
        const bool is_result = i + 1 == e->code.count && is_direct(&e->views[LITE_RESULT]);
        if (is_result || e->code.list[i].opcode == LITE_OP_CONSTANT) continue;
        int slot = 0;
        while (slot < results && busy_until[slot] > i) slot++;
        results += slot == results;
        e->result_slots[i] = (uint8_t)slot;
        busy_until[slot] = last_reads[inputs + i];
    }
    e->slot_count = (size_t)results;
    bool stages = false;
    for (int view = 0; view <= inputs; view++) {
        view_plan *plan = &e->views[view];
        if (view != LITE_RESULT && !is_direct(plan)) plan->slot = (uint8_t)e->slot_count++;
        stages |= plan->is_converted && plan->form != DENSE;
    }
    if (stages) e->staging_slot = (uint8_t)e->slot_count++;
}

static bool should_join_rows(const expression *e) {
    const size_t cols = e->loops.shape[0];
    bool rows_repeat = true; /* or follow on, in every view; joining them is then free */
    for (int view = 0; view < e->loops.views; view++) {
        const ptrdiff_t *strides = e->loops.strides[view];
        rows_repeat &= !strides[1] || (size_t)strides[1] == cols * (size_t)strides[0];
    }
    return cols < LONG_ROW_BYTES / e->widest ||
           (rows_repeat && cols <= LEAST_TILE_BYTES / e->widest);
}

static void choose_tiles(expression *e) {
    const size_t cols = e->loops.shape[0], rows = e->loops.shape[1];
    const bool joins_rows = should_join_rows(e);
    size_t strips = 0, single_values = 0, step = LITE_STRIP_STEP / e->width;
    for (int view = 0; view < e->loops.views; view++) {
        view_plan *plan = &e->views[view];
        plan->form = form_of(e, view, !joins_rows || rows == 1);
        strips += plan->form == DENSE;
        single_values += plan->form == SINGLE_VALUE;
        if (plan->is_converted) step = LITE_CAST_BLOCK;
    }
    choose_slots(e);
    const size_t filled = e->slot_count - single_values;
    const size_t bytes =
        filled ? lite_max(CACHED_BYTES / (strips + filled), LEAST_TILE_BYTES) : LONG_TILE_BYTES;
    const size_t count = bytes / e->widest;
    e->tile_rows = joins_rows ? lite_min(count / cols, rows) : 1;
    /* Tiles of whole steps need no short loops at their ends. */
    if (e->tile_rows < rows && e->tile_rows > step) e->tile_rows -= e->tile_rows % step;
    e->tile_cols = joins_rows ? cols : lite_min(cols, count - count % step);
    e->tiles_down = lite_divide_up(rows, e->tile_rows);
    e->tiles_across = lite_divide_up(cols, e->tile_cols);
    const size_t held = lite_round_up(filled ? e->tile_rows * e->tile_cols : 1, step);
    e->slot_bytes = held * e->widest + LITE_STRIP_STEP;
}

/* In passes over the result. */
static size_t cost_of(const lite_instructions *code) {
    size_t cost = 1;
    for (int i = 0; i < code->count; i++) {
        const lite_opcode opcode = code->list[i].opcode;
        if ((opcode >= LITE_OP_EXP && opcode <= LITE_OP_ERF) || opcode == LITE_OP_POWER ||
            opcode == LITE_OP_SIN || opcode == LITE_OP_COS || opcode >= LITE_OP_FLOOR_DIVIDE)
            cost += FUNCTION_COST;
    }
    return cost;
}

lite_status lite_prepare_expression(lite_program_step *step, const lite_context *context,
                                    lite_dtype arithmetic, const lite_instructions *code) {
    expression *e = lite_new_state(step, sizeof *e);
    if (!e) return lite_no_memory();
    e->code = *code;
    e->type = arithmetic;
    e->hides_overflow = lite_checks_overflow(step) && code->count && arithmetic == LITE_FLOAT32;
    e->width = e->widest = lite_width_of(e->type);
    for (int i = 0; i < e->code.count; i++)
        for (size_t j = 0; j < LITE_STRIP_STEP / e->width; j++)
            lite_set_bits(e->constants[i], j, e->width, (uint64_t)e->code.list[i].constant);
    for (int view = 0; view < step->view_count; view++) {
        e->views[view].type = step->views[view].dtype;
        e->views[view].is_converted = needs_conversion(e, view);
        e->widest = lite_max(e->widest, step->views[view].element_bytes);
    }
    lite_loops_init(&e->loops, step->views, step->view_count);
    choose_tiles(e);
    /* The step is named after the last kernel that it takes, which does most of its work. */
    e->casts = lite_choose_kernel(step, context, "cast");
    bool is_arranged = false;
    for (int view = 0; view < step->view_count; view++) is_arranged |= e->views[view].form != DENSE;
    if (is_arranged) e->arrangements = lite_choose_kernel(step, context, "arrange");
    if (e->code.count) e->strips = lite_choose_strips(step, context, e->type);
    if (e->code.count && !e->strips)
        return lite_fail(LITE_INVALID_ARGUMENT,
                         "step %zu computes in %s, but this lite was built for other models",
                         step->number, lite_dtype_name(e->type));
    if (e->code.count && compares(e->code.list[e->code.count - 1].opcode) && e->width > 1 &&
        e->views->type == LITE_BOOL && e->views->form == DENSE &&
        e->tile_rows * e->tile_cols >= LITE_STRIP_STEP)
        e->comparisons = lite_choose_kernel(step, context, "compare");

    const size_t bytes = lite_capped_product(lite_element_count(step->views), e->widest);
    e->streams = is_direct(&e->views[LITE_RESULT]) && bytes >= context->tuning.stream_floor;
    step->work = lite_capped_product(bytes, cost_of(&e->code));
    step->worker_scratch = e->slot_count * e->slot_bytes;
    return LITE_OK;
}
