#include "tools/lite_test/twins/values.h"

static void set_result(const test_step *step, const place at, double x) {
    const test_view *result = &step->views[LITE_RESULT];
    write_value(result->dtype, element_at(result, at), real_value(x));
}

static test_view random_rows(uint64_t *random) {
    const bool are_short = !random_choice(random, 1, 2);
    const size_t count = random_size(random, 128, are_short ? 40 : 5);
    return view_of(2, (size_t[]){count, random_size(random, 768, are_short ? 40 : 1500)}, 0);
}

static double row_mean(const test_step *step, ptrdiff_t row) {
    double sum = 0;
    for (ptrdiff_t i = 0; i < length_of(step, LITE_INPUT, 1); i++)
        sum += float_at(step, LITE_INPUT, (place){row, i});
    return sum / (double)length_of(step, LITE_INPUT, 1);
}

static test_step make_softmax(uint64_t *random) {
    const test_view rows = random_rows(random);
    size_t shape[3] = {rows.shape[0], rows.shape[1], 1};
    if (!random_choice(random, 1, 3)) {
        shape[0] = random_size(random, 1, 2);
        shape[2] = random_size(random, 1, 9000 / shape[1]);
    }
    return (test_step){{view_of(3, shape, 0), view_of(3, shape, 0)}, .max_diff = 1e-9};
}

static void write_shares(const test_step *step, bool as_logarithms) {
    const ptrdiff_t length = length_of(step, LITE_INPUT, 1), inner = length_of(step, LITE_INPUT, 2);
    for (ptrdiff_t i = 0; i < length_of(step, LITE_INPUT, 0) * inner; i++) {
        double total = 0;
        for (place at = {i / inner, 0, i % inner}; at[1] < length; at[1]++)
            total += exp(float_at(step, LITE_INPUT, at));
        for (place at = {i / inner, 0, i % inner}; at[1] < length; at[1]++) {
            const double share = exp(float_at(step, LITE_INPUT, at)) / total;
            set_result(step, at, as_logarithms ? log(share) : share);
        }
    }
}

static void softmax(const test_step *step) { write_shares(step, false); }
static void log_softmax(const test_step *step) { write_shares(step, true); }

static test_step make_log_softmax(uint64_t *random) {
    const test_view rows = random_rows(random);
    const test_view lines = view_of(3, (size_t[]){rows.shape[0], rows.shape[1], 1}, 0);
    return (test_step){{lines, lines}};
}

static test_step make_layer_norm(uint64_t *random) {
    const test_view rows = random_rows(random), row = view_of(2, (size_t[]){1, rows.shape[1]}, 0);
    test_step step = {{rows, rows, row, row}};
    set_float_param(&step, LAYER_NORM_EPSILON, 1e-5);
    return step;
}

static void layer_norm(const test_step *step) {
    const ptrdiff_t count = length_of(step, LITE_INPUT, 1);
    for (ptrdiff_t row = 0; row < length_of(step, LITE_INPUT, 0); row++) {
        const double mean = row_mean(step, row);
        double variance = float_param(step, LAYER_NORM_EPSILON);
        for (place at = {row}; at[1] < count; at[1]++)
            variance += pow(float_at(step, LITE_INPUT, at) - mean, 2) / (double)count;
        for (place at = {row}; at[1] < count; at[1]++) {
            const double x = (float_at(step, LITE_INPUT, at) - mean) / sqrt(variance);
            set_result(step, at,
                       x * float_at(step, LAYER_NORM_WEIGHT, (place){0, at[1]}) +
                           float_at(step, LAYER_NORM_BIAS, (place){0, at[1]}));
        }
    }
}

const step_maker rows_steps[] = {
    {"softmax", make_softmax, .whole = softmax},
    {"log_softmax", make_log_softmax, .whole = log_softmax},
    {"layer_norm", make_layer_norm, .whole = layer_norm},
    {0},
};
