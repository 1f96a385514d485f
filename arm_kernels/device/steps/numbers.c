/* tests/test_number_steps.py checks every type against NumPy; these are the usual ones. */
#include "device/step_cases.h"

#include <math.h>

static const struct {
    lite_number_type type;
    size_t width;
} types[] = {{LITE_NUMBER_FLOAT32, 4},
             {LITE_NUMBER_UINT8, 1},
             {LITE_NUMBER_INT32, 4},
             {LITE_NUMBER_INT64, 8}};

static int64_t integer_at(const test_step *step, int view, const place at) {
    const void *element = element_at(&step->views[view], at);
    const size_t width = step->views[view].element_bytes;
    return width == 1   ? *(const uint8_t *)element
           : width == 4 ? *(const int32_t *)element
                        : *(const int64_t *)element;
}

static void set_integer(const test_view *view, void *element, int64_t value) {
    if (view->element_bytes == 1)
        *(uint8_t *)element = (uint8_t)value;
    else if (view->element_bytes == 4)
        *(int32_t *)element = (int32_t)value;
    else
        *(int64_t *)element = value;
}

/* Mostly small, so that some are equal. */
static int64_t random_integer(uint64_t *random, bool is_timed) {
    if (is_timed || random_below(random, 100)) return (int64_t)random_below(random, 21) - 10;
    const int64_t bits = (int64_t)next_random(random);
    return bits >> random_below(random, 40);
}

static void fill_view(const test_view *view, int64_t type, uint64_t *random, bool is_timed) {
    for (size_t at = 0; at < span_of(view); at += view->element_bytes) {
        const int64_t value = random_integer(random, is_timed);
        if (type == LITE_NUMBER_FLOAT32)
            *(float *)(view->data + at) = (float)value * 0.75f;
        else
            set_integer(view, view->data + at, value);
    }
}

/* For steps whose first parameters are their views' types. */
static void fill_inputs(const test_step *step, uint64_t *random, bool is_timed) {
    for (int v = 1; v < step->view_count; v++)
        fill_view(&step->views[v], step->params[v], random, is_timed);
}

static test_step make_cast(uint64_t *random) {
    const size_t to = random_choice(random, 0, LITE_COUNT(types));
    const size_t from = to ? 0 : 1 + random_choice(random, 0, LITE_COUNT(types) - 1);
    test_step step = {0, 2, .params = {types[to].type, types[from].type}, .is_exact = true};
    add_like_views(random, &step, 2, (size_t[]){types[to].width, types[from].width});
    return step;
}

static void cast(const test_step *step) {
    place at = {0};
    do {
        void *element = element_at(step->views, at);
        if (step->params[0] == LITE_NUMBER_FLOAT32)
            *(float *)element = (float)integer_at(step, 1, at);
        else
            set_integer(step->views, element, (int64_t)float_at(step, 1, at));
    } while (next_place(step->views, at));
}

/* where(a < b, a * b, b + 3). */
static test_step make_integers(uint64_t *random) {
    static const int64_t code[][4] = {{LITE_OP_LESS, 0, 1},
                                      {LITE_OP_MULTIPLY, 0, 1},
                                      {LITE_OP_CONSTANT, 3},
                                      {LITE_OP_ADD, 1, 4},
                                      {LITE_OP_WHERE, 2, 3, 5}};
    const size_t pick = 1 + random_choice(random, 2, LITE_COUNT(types) - 1),
                 width = types[pick].width;
    test_step step = {.is_exact = true};
    add_like_views(random, &step, 3, (size_t[]){width, width, width});
    for (int v = 0; v < 3; v++) add_param(&step, types[pick].type);
    for (size_t i = 0; i < 4 * LITE_COUNT(code); i++) add_param(&step, code[i / 4][i % 4]);
    return step;
}

static void integers(const test_step *step) {
    place at = {0};
    do {
        const int64_t a = integer_at(step, 1, at), b = integer_at(step, 2, at);
        set_integer(step->views, element_at(step->views, at),
                    (int64_t)(a < b ? (uint64_t)a * (uint64_t)b : (uint64_t)b + 3));
    } while (next_place(step->views, at));
}

static test_step make_arg_reduce(uint64_t *random) {
    const size_t outer = random_size(random, 40, 12), length = random_size(random, 1000, 150),
                 inner = random_size(random, 1, 12);
    test_step step = {2, .is_exact = true};
    step.views[0] = view_of_width(sizeof(int64_t), 3, (size_t[]){outer, 1, inner}, 0);
    step.views[1] = view_of(3, (size_t[]){outer, length, inner}, random_choice(random, 0, 2));
    add_param(&step, LITE_NUMBER_FLOAT32);
    add_param(&step, random_choice(random, 0, 2) ? LITE_FOLD_MIN : LITE_FOLD_MAX);
    add_param(&step, (int64_t)random_choice(random, 0, 2));
    return step;
}

static void fill_searched(const test_step *step, uint64_t *random, bool is_timed) {
    fill_view(&step->views[1], LITE_NUMBER_FLOAT32, random, is_timed);
}

static void arg_reduce(const test_step *step) {
    const double sign = step->params[1] == LITE_FOLD_MIN ? -1 : 1;
    place at = {0};
    do {
        double best = -INFINITY;
        for (ptrdiff_t i = 0; i < length_of(step, 1, 1); i++) {
            const double x = sign * float_at(step, 1, (place){at[0], i, at[2]});
            if (x > best || (x == best && step->params[2]))
                best = x, *(int64_t *)element_at(step->views, at) = i;
        }
    } while (next_place(step->views, at));
}

const step_maker numbers_steps[] = {
    {"cast", make_cast, .whole = cast, .fill = fill_inputs},
    {"int_elementwise", make_integers, .whole = integers, .fill = fill_inputs},
    {"arg_reduce", make_arg_reduce, .whole = arg_reduce, .fill = fill_searched},
    {0},
};
