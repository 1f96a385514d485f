/* Replaces rows of any width by their indices, or folds updates into them. */
#include "kernels/elementwise/strips.h"
#include "kernels/gather/indices.h"
#include "kernels/numbers/numbers.h"

enum { ROWS_AHEAD = 4 }; /* are prefetched */

static const lite_opcode OPCODES[LITE_SCATTER_COUNT] = {[LITE_SCATTER_ADD] = LITE_OP_ADD,
                                                        [LITE_SCATTER_MUL] = LITE_OP_MULTIPLY,
                                                        [LITE_SCATTER_MAX] = LITE_OP_MAXIMUM,
                                                        [LITE_SCATTER_MIN] = LITE_OP_MINIMUM};

typedef struct {
    const lite_indexed_call *work;
    const lite_strip_functions *strips;
    lite_scatter_reduction reduction;
    lite_dtype type;
    uint8_t *result;
    const uint8_t *updates;
    const int64_t *indices;
    size_t rows, count, row_bytes;
} scatter;

LITE_INLINE uint8_t *target_of(const scatter *s, size_t update, size_t row_bytes) {
    return s->result + lite_place_of(s->work, s->indices[update], s->rows) * row_bytes;
}

LITE_INLINE void replace_rows(const scatter s, size_t bytes) {
    for (size_t i = 0; i < s.count; i++)
        memmove(target_of(&s, i, bytes), s.updates + i * bytes, bytes);
}

static void replace(const scatter *s) {
    switch (s->row_bytes) {
    case 1: replace_rows(*s, 1); break;
    case 2: replace_rows(*s, 2); break;
    case 4: replace_rows(*s, 4); break;
    case 8: replace_rows(*s, 8); break;
    default: replace_rows(*s, s->row_bytes);
    }
}

/* A sum or product of floats is the same when it is rounded from that of doubles. NaN stays. */
LITE_INLINE double fold_reals(lite_scatter_reduction reduction, double a, double b) {
    if (reduction == LITE_SCATTER_ADD) return a + b;
    if (reduction == LITE_SCATTER_MUL) return a * b;
    if (__builtin_expect(a != a, 0)) return a;
    if (reduction == LITE_SCATTER_MAX) return a > b ? a : b;
    return a < b ? a : b;
}

LITE_INLINE uint64_t fold_integers(lite_scatter_reduction reduction, int64_t a, int64_t b,
                                   lite_dtype type) {
    if (reduction == LITE_SCATTER_ADD) return (uint64_t)a + (uint64_t)b;
    if (reduction == LITE_SCATTER_MUL) return (uint64_t)a * (uint64_t)b;
    const bool is_less = type == LITE_UINT64 ? (uint64_t)a < (uint64_t)b : a < b;
    return (uint64_t)(is_less == (reduction == LITE_SCATTER_MIN) ? a : b);
}

LITE_INLINE void fold_elements(const scatter s, lite_scatter_reduction reduction, lite_dtype type) {
    const size_t width = lite_width_of(type), columns = s.row_bytes / width;
    for (size_t i = 0; i < s.count; i++) {
        uint8_t *row = target_of(&s, i, s.row_bytes);
        const uint8_t *update = s.updates + i * s.row_bytes;
        for (size_t j = 0; j < columns; j++)
            if (lite_is_real(type))
                lite_set_real(row, j, type,
                              fold_reals(reduction, lite_real_at(row, j, type),
                                         lite_real_at(update, j, type)));
            else
                lite_set_bits(row, j, width,
                              fold_integers(reduction, lite_integer_at(row, j, type),
                                            lite_integer_at(update, j, type), type));
    }
}

LITE_INLINE void fold_elements_by(const scatter *s, lite_scatter_reduction reduction) {
    switch (s->type) {
    case LITE_FLOAT32: fold_elements(*s, reduction, LITE_FLOAT32); break;
    case LITE_INT32: fold_elements(*s, reduction, LITE_INT32); break;
    case LITE_INT64: fold_elements(*s, reduction, LITE_INT64); break;
    default: fold_elements(*s, reduction, s->type);
    }
}

static void fold_short_rows(const scatter *s) {
    switch (s->reduction) {
    case LITE_SCATTER_ADD: fold_elements_by(s, LITE_SCATTER_ADD); break;
    case LITE_SCATTER_MUL: fold_elements_by(s, LITE_SCATTER_MUL); break;
    case LITE_SCATTER_MAX: fold_elements_by(s, LITE_SCATTER_MAX); break;
    default: fold_elements_by(s, LITE_SCATTER_MIN);
    }
}

static void fold_long_rows(const scatter *s) {
    for (size_t i = 0; i < s->count; i++) {
        uint8_t *row = target_of(s, i, s->row_bytes);
        const lite_operand old = {row, SIZE_MAX};
        const lite_operand update = {s->updates + i * s->row_bytes, SIZE_MAX};
        const uint8_t *soon = target_of(s, lite_min(i + ROWS_AHEAD, s->count - 1), s->row_bytes);
        const lite_strip_advice advice = {.wanted = (uintptr_t)soon};
        s->strips->apply(OPCODES[s->reduction], s->type, row, (lite_operand[]){old, update, old},
                         s->row_bytes, advice);
    }
}

/* One thread does it all, as indices may repeat. */
static void scatter_all(const void *argument, size_t begin, size_t end, int worker) {
    (void)begin;
    (void)end;
    (void)worker;
    const lite_indexed_call *work = argument;
    const lite_call *call = work->call;
    scatter s = *(const scatter *)call->step->state;
    s.work = work;
    s.result = call->data[LITE_RESULT];
    s.updates = call->data[SCATTER_UPDATES];
    s.indices = (const int64_t *)call->data[SCATTER_INDEX];
    memmove(s.result, call->data[LITE_INPUT], s.rows * s.row_bytes);
    if (s.reduction == LITE_SCATTER_NONE)
        replace(&s);
    else if (s.strips)
        fold_long_rows(&s);
    else
        fold_short_rows(&s);
}

static lite_status run(const lite_call *call) {
    return lite_indexed_loop(call, 1, scatter_all, call->step->views[LITE_RESULT].shape[0]);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[LITE_RESULT];
    scatter *s = lite_new_state(step, sizeof *s);
    if (!s) return lite_no_memory();
    *s = (scatter){.reduction = (lite_scatter_reduction)step->params[SCATTER_REDUCTION],
                   .type = result->dtype,
                   .rows = result->shape[0],
                   .count = step->views[SCATTER_INDEX].shape[0],
                   .row_bytes = result->shape[1] * result->element_bytes};
    step->kernel = "scatter";
    if (s->reduction != LITE_SCATTER_NONE && s->row_bytes >= LITE_STRIP_STEP)
        s->strips = lite_choose_strips(step, context, s->type);
    return LITE_OK;
}

const lite_step_functions lite_scatter_step = {prepare, run};
