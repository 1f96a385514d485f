#include "tools/lite_test/twins/values.h"

static test_step make_gather(uint64_t *random) {
    const size_t count = random_size(random, 128, 20), inner = random_size(random, 384, 20),
                 length = random_size(random, 1000, 9);
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = view_of(2, (size_t[]){count, inner}, 0);
    step.views[LITE_INPUT] =
        repeated(swapped(view_of(3, (size_t[]){1, length, inner}, 0), 1, 2), 0, count);
    const bool whole_rows = random_choice(random, 1, 2);
    const test_view indices =
        typed_view(LITE_INT32, 2, (size_t[]){count, whole_rows ? 1 : inner}, 0);
    step.views[GATHER_INDEX] = whole_rows ? repeated(indices, 1, inner) : indices;
    return step;
}

static void fill_places(const test_view *view, size_t length, uint64_t *random) {
    for (size_t at = 0; at < span_of(view); at += view->element_bytes)
        write_value(view->dtype, view->data + at,
                    real_value((double)random_below(random, 2 * length) - (double)length));
}

static void fill_indices(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    fill_places(&step->views[GATHER_INDEX], step->views[LITE_INPUT].shape[2], random);
}

static double gather(const test_step *step, const place at) {
    const ptrdiff_t index = *(const int32_t *)element_at(&step->views[GATHER_INDEX], at);
    return float_at(
        step, LITE_INPUT,
        (place){at[0], at[1], index < 0 ? index + length_of(step, LITE_INPUT, 2) : index});
}

static test_step make_scatter(uint64_t *random) {
    const size_t rows = random_size(random, 1000, 30), columns = random_size(random, 64, 40),
                 count = random_size(random, 100, 40);
    const lite_dtype type = random_dtype(random, LITE_FLOAT32);
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = step.views[LITE_INPUT] =
        typed_view(type, 2, (size_t[]){rows, columns}, 0);
    step.views[SCATTER_INDEX] = typed_view(LITE_INT64, 1, &count, 0);
    step.views[SCATTER_UPDATES] = typed_view(type, 2, (size_t[]){count, columns}, 0);
    if (type != LITE_BOOL && !lite_is_half(type))
        step.params[SCATTER_REDUCTION] = (int64_t)random_choice(random, 0, LITE_SCATTER_COUNT);
    return step;
}

static void fill_scatter(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    fill_values(&step->views[LITE_INPUT], random, 0);
    fill_values(&step->views[SCATTER_UPDATES], random, 0);
    fill_places(&step->views[SCATTER_INDEX], step->views[LITE_RESULT].shape[0], random);
}

static value folded(int64_t reduction, value a, value b) {
    if (reduction == LITE_SCATTER_NONE) return b;
    if (reduction == LITE_SCATTER_MAX) return is_less(a, b) ? b : a;
    if (reduction == LITE_SCATTER_MIN) return is_less(b, a) ? b : a;
    const bool adds = reduction == LITE_SCATTER_ADD;
    if (facts_of(a.type).kind != REALS)
        return integer_value(a.type, adds ? a.bits + b.bits : a.bits * b.bits);
    const double real = adds ? a.real + b.real : a.real * b.real;
    return (value){a.type, .real = a.type == LITE_FLOAT32 ? (float)real : real};
}

static value scattered(const test_step *step, const place at) {
    value x = value_at(step, LITE_INPUT, at);
    for (ptrdiff_t i = 0; i < length_of(step, SCATTER_INDEX, 0); i++) {
        const int64_t index = ((const int64_t *)step->views[SCATTER_INDEX].data)[i];
        if (index == at[0] || index + length_of(step, LITE_RESULT, 0) == at[0])
            x = folded(step->params[SCATTER_REDUCTION], x,
                       value_at(step, SCATTER_UPDATES, (place){i, at[1]}));
    }
    return x;
}

static void scatter(const test_step *step) { write_each(step, scattered); }

static test_step make_flat_index(uint64_t *random) {
    const lite_dtype type = random_choice(random, 1, 2) ? LITE_INT64 : LITE_INT32;
    test_step step = exact_step(random, 3, (lite_dtype[]){LITE_INT64, type, LITE_INT64});
    step.params[FLAT_INDEX_LENGTH] = (int64_t)random_size(random, 1000, 1000);
    step.params[FLAT_INDEX_MAY_COUNT_BACK] = true;
    return step;
}

static void fill_flat_index(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    fill_places(&step->views[LITE_INPUT], (size_t)step->params[FLAT_INDEX_LENGTH], random);
}

static value joined_index(const test_step *step, const place at) {
    const uint64_t length = (uint64_t)step->params[FLAT_INDEX_LENGTH];
    return integer_value(LITE_INT64, value_at(step, FLAT_INDEX_OUTER, at).bits * length +
                                         (value_at(step, LITE_INPUT, at).bits + length) % length);
}

static void flat_index(const test_step *step) { write_each(step, joined_index); }

static test_step make_arange(uint64_t *random) {
    static const lite_dtype TYPES[] = {LITE_INT64, LITE_INT32, LITE_FLOAT32, LITE_FLOAT64};
    const lite_dtype type = TYPES[random_choice(random, 0, LITE_COUNT(TYPES))];
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = typed_view(type, 1, (size_t[]){random_size(random, 4096, 300)}, 0);
    step.views[LITE_INPUT] = step.views[ARANGE_DELTA] = typed_view(type, 0, NULL, 0);
    return step;
}

static void fill_arange(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    fill_inputs(step, random, true);
}

static value nth_number(const test_step *step, const place at) {
    return real_value(value_at(step, LITE_INPUT, at).real +
                      (double)at[0] * value_at(step, ARANGE_DELTA, at).real);
}

static void arange(const test_step *step) { write_each(step, nth_number); }

static test_step make_nonzero(uint64_t *random) {
    const int rank = (int)random_size(random, 2, 4);
    size_t shape[TEST_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = random_size(random, 256, rank < 3 ? 150 : 8);
    shape[rank] = (size_t)rank;
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = typed_view(LITE_INT64, rank + 1, shape, 0);
    step.views[LITE_INPUT] = typed_view(LITE_BOOL, rank, shape, 0);
    step.views[NONZERO_COUNT] = typed_view(LITE_INT64, 0, NULL, 0);
    return step;
}

static void fill_nonzero(const test_step *step, uint64_t *random, bool is_timed) {
    const size_t rarity = random_size(is_timed ? NULL : random, 4, 40);
    for (size_t i = 0; i < span_of(&step->views[LITE_INPUT]); i++)
        if (random_below(random, rarity)) step->views[LITE_INPUT].data[i] = 0;
}

static void nonzero(const test_step *step) {
    const test_view *input = &step->views[LITE_INPUT];
    int64_t *next = (int64_t *)step->views[LITE_RESULT].data, count = 0;
    place at = {0};
    do {
        if (!*(const uint8_t *)element_at(input, at)) continue;
        for (int axis = 0; axis < input->rank; axis++) *next++ = at[axis];
        count++;
    } while (next_place(input, at));
    *(int64_t *)step->views[NONZERO_COUNT].data = count;
}

const step_maker gather_steps[] = {
    {"gather", make_gather, gather, .fill = fill_indices},
    {"scatter", make_scatter, .whole = scatter, .fill = fill_scatter},
    {"flat_index", make_flat_index, .whole = flat_index, .fill = fill_flat_index},
    {"arange", make_arange, .whole = arange, .fill = fill_arange},
    {"nonzero", make_nonzero, .whole = nonzero, .fill = fill_nonzero},
    {0},
};
