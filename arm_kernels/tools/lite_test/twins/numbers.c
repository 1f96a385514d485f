#include "tools/lite_test/twins/values.h"

static test_step make_cast(uint64_t *random) {
    const lite_dtype to = random_dtype(random, LITE_FLOAT32);
    return exact_step(random, 2, (lite_dtype[]){to, random_dtype(random, LITE_UINT8)});
}

static value first_input(const test_step *step, const place at) {
    return value_at(step, LITE_INPUT, at);
}

static void cast(const test_step *step) { write_each(step, first_input); }

static test_step make_arg_reduce(uint64_t *random) {
    const bool is_long = !random_choice(random, 1, 3);
    const size_t inner = is_long ? 1 : random_size(random, 1, 70),
                 length = random_size(random, 1000, is_long ? 5000 : 300),
                 outer = random_size(random, 40, lite_min(20, 1 + 6000 / length / inner));
    const lite_dtype type = random_dtype(random, LITE_FLOAT32);
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = typed_view(LITE_INT64, 3, (size_t[]){outer, 1, inner}, 0);
    step.views[LITE_INPUT] =
        typed_view(type, 3, (size_t[]){outer, length, inner}, !random_choice(random, 1, 4));
    step.params[ARG_REDUCE_FOLD] = random_choice(random, 0, 2) ? LITE_FOLD_MIN : LITE_FOLD_MAX;
    step.params[ARG_REDUCE_TAKES_LAST] = (int64_t)random_choice(random, 0, 2);
    return step;
}

static bool beats(const test_step *step, value a, value b) {
    if (isnan(a.real) || isnan(b.real)) return !isnan(b.real);
    return step->params[ARG_REDUCE_FOLD] == LITE_FOLD_MIN ? is_less(a, b) : is_less(b, a);
}

static double arg_reduce(const test_step *step, const place at) {
    value best = value_at(step, LITE_INPUT, at);
    ptrdiff_t found = 0;
    for (ptrdiff_t i = 1; i < length_of(step, LITE_INPUT, 1); i++) {
        const value x = value_at(step, LITE_INPUT, (place){at[0], i, at[2]});
        if (step->params[ARG_REDUCE_TAKES_LAST] ? beats(step, best, x) : !beats(step, x, best))
            continue;
        best = x;
        found = i;
    }
    return (double)found;
}

const step_maker numbers_steps[] = {
    {"cast", make_cast, .whole = cast, .fill = fill_inputs, .extra_turns = 2},
    {"arg_reduce", make_arg_reduce, arg_reduce, .fill = fill_inputs},
    {0},
};
