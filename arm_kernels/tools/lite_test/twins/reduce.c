#include "tools/lite_test/twins/values.h"

enum { FOLD = REDUCE_FOLD };
_Static_assert(FOLD == (int)RUNNING_FOLD, "both kinds have it in one place");

static lite_dtype random_type_for(uint64_t *random, int64_t fold) {
    if (fold >= LITE_FOLD_SUM_OF_SQUARES || random_choice(random, 1, 2)) return LITE_FLOAT32;
    for (;;) {
        const lite_dtype type = random_dtype(random, LITE_FLOAT32);
        const bool is_extreme = fold == LITE_FOLD_MAX || fold == LITE_FOLD_MIN;
        if (facts_of(type).width >= 4 || (is_extreme && facts_of(type).kind != REALS)) return type;
    }
}

static test_step folding_step(uint64_t *random, int64_t fold, bool keeps_length) {
    const lite_dtype type = random_type_for(random, fold);
    const size_t outer = random_size(random, 64, 3),
                 inner = random_choice(random, 0, 2) ? random_size(random, 1, 150) : 1;
    const size_t length = random_size(random, 4096, (keeps_length ? 3000 : 20000) / inner);
    test_step step = {.products = length, .is_exact = type != LITE_FLOAT32};
    step.views[LITE_RESULT] =
        typed_view(type, 3, (size_t[]){outer, keeps_length ? length : 1, inner}, 0);
    step.views[LITE_INPUT] = typed_view(type, 3, (size_t[]){outer, length, inner}, 0);
    step.params[FOLD] = fold;
    return step;
}

static test_step make_reduce(uint64_t *random) {
    const int64_t fold = (int64_t)random_choice(random, LITE_FOLD_SUM, LITE_FOLD_COUNT);
    return folding_step(random, fold, false);
}

static test_step make_running(uint64_t *random) {
    return folding_step(random, random_choice(random, 0, 2) ? LITE_FOLD_PROD : LITE_FOLD_SUM, true);
}

/* A long product stays in range with factors near 1, is exact with powers of two, and does not
 * wrap round to 0 with odd ones. */
static void fill_terms(const test_step *step, uint64_t *random, bool is_timed) {
    const test_view *view = &step->views[LITE_INPUT];
    const lite_dtype type = view->dtype;
    const bool is_real = facts_of(type).kind == REALS;
    if (type != LITE_FLOAT32)
        fill_values(view, random, is_real ? 0 : random_rarity(random, is_timed));
    for (size_t at = 0; step->params[FOLD] == LITE_FOLD_PROD && at < span_of(view);
         at += view->element_bytes) {
        const value x = read_value(type, view->data + at);
        const double factor = type == LITE_FLOAT32 ? 1 + x.real / 16
                              : fabs(x.real) == 5  ? exp2(x.real / 5)
                                                   : copysign(1, x.real);
        write_value(type, view->data + at,
                    is_real ? real_value(factor) : integer_value(type, x.bits | 1));
    }
}

static value term_at(const test_step *step, const place at) {
    value x = value_at(step, LITE_INPUT, at);
    if (step->params[FOLD] == LITE_FOLD_SUM_OF_SQUARES) x.real *= x.real;
    if (step->params[FOLD] == LITE_FOLD_SUM_OF_MAGNITUDES) x.real = fabs(x.real);
    return x;
}

static value folded(int64_t fold, value a, value b) {
    if (fold == LITE_FOLD_MAX) return is_less(a, b) ? b : a;
    if (fold == LITE_FOLD_MIN) return is_less(b, a) ? b : a;
    if (fold == LITE_FOLD_PROD) return (value){a.type, a.bits * b.bits, a.real * b.real};
    return (value){a.type, a.bits + b.bits, a.real + b.real};
}

/* Serves both kinds of step. */
static void fold_lines(const test_step *step) {
    const test_view *input = &step->views[LITE_INPUT];
    test_view lines = *input;
    lines.shape[1] = 1;
    place line = {0};
    do {
        value total = term_at(step, line);
        for (place at = {line[0], 0, line[2]}; at[1] < length_of(step, LITE_INPUT, 1); at[1]++) {
            if (at[1]) total = folded(step->params[FOLD], total, term_at(step, at));
            if (length_of(step, LITE_RESULT, 1) > 1)
                write_value(total.type, element_at(&step->views[LITE_RESULT], at), total);
        }
        if (length_of(step, LITE_RESULT, 1) == 1)
            write_value(step->views[LITE_RESULT].dtype, element_at(&step->views[LITE_RESULT], line),
                        total);
    } while (next_place(&lines, line));
}

const step_maker reduce_steps[] = {
    {"reduce", make_reduce, .whole = fold_lines, .fill = fill_terms, .extra_turns = 1},
    {"running", make_running, .whole = fold_lines, .fill = fill_terms},
    {0},
};
