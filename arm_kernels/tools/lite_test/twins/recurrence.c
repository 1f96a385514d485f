#include "tools/lite_test/step_cases.h"

#include <math.h>

enum { MOST_UNITS = 128 };

static test_step make_recurrence(uint64_t *random) {
    const size_t cell = random_choice(random, LITE_CELL_LSTM, LITE_CELL_COUNT);
    const size_t gates = cell == LITE_CELL_LSTM ? 4 : cell == LITE_CELL_RNN ? 1 : 3;
    const size_t times = random_size(random, 16, 4), batch = random_size(random, 1, 9);
    const size_t units = random_size(random, MOST_UNITS, 100);
    test_step step = {.products = gates * units, .max_diff = 2e-5};
    const test_view state = view_of(2, (size_t[]){batch, units}, 0);
    step.views[LITE_RESULT] = view_of(3, (size_t[]){times, batch, units}, 0);
    step.views[LITE_INPUT] = view_of(3, (size_t[]){times, batch, gates * units}, 0);
    step.views[RECURRENCE_BIASES] = view_of(3, (size_t[]){2, gates, units}, 0);
    step.views[RECURRENCE_HIDDEN] = step.views[RECURRENCE_LAST_HIDDEN] = state;
    if (cell == LITE_CELL_LSTM)
        step.views[RECURRENCE_MEMORY] = step.views[RECURRENCE_LAST_MEMORY] = state;
    if (random_choice(random, 0, 4)) step.views[RECURRENCE_LENGTHS] = view_of(1, &batch, 0);
    const test_view weights =
        view_of(3, (size_t[]){gates, units, units}, random_choice(random, 0, 2));
    step.views[RECURRENCE_WEIGHTS] =
        often_constant(random, random_choice(random, 0, 2) ? swapped(weights, 1, 2) : weights);
    set_float_param(&step, RECURRENCE_MEMORY_LIMIT, random_choice(random, 0, 2) ? 0.5 : INFINITY);
    step.params[RECURRENCE_CELL] = (int64_t)cell;
    step.params[RECURRENCE_BACKWARDS] = (int64_t)random_choice(random, 0, 2);
    return step;
}

/* Small weights keep rounding errors from growing with time. */
static void fill_recurrence(const test_step *step, uint64_t *random, bool is_timed) {
    place at = {0};
    do *(float *)element_at(&step->views[RECURRENCE_WEIGHTS], at) /= 4;
    while (next_place(&step->views[RECURRENCE_WEIGHTS], at));
    const size_t times = step->views[LITE_INPUT].shape[0];
    for (place b = {0}; b[0] < length_of(step, RECURRENCE_LENGTHS, 0); b[0]++)
        *(float *)element_at(&step->views[RECURRENCE_LENGTHS], b) =
            (float)(is_timed ? times : random_below(random, 2 * times));
}

static double logistic(double x) { return 1 / (1 + exp(-x)); }

static double recalled(const test_step *step, ptrdiff_t gate, ptrdiff_t unit, const double *state) {
    double sum = float_at(step, RECURRENCE_BIASES, (place){1, gate, unit});
    for (ptrdiff_t k = 0; k < length_of(step, RECURRENCE_WEIGHTS, 2); k++)
        sum += state[k] * float_at(step, RECURRENCE_WEIGHTS, (place){gate, unit, k});
    return sum;
}

static void one_time(const test_step *step, ptrdiff_t t, ptrdiff_t b, double *h, double *c) {
    const ptrdiff_t units = length_of(step, LITE_RESULT, 2);
    double in[4][MOST_UNITS] = {{0}}, sum[4][MOST_UNITS] = {{0}}, reset_h[MOST_UNITS];
    for (ptrdiff_t g = 0; g < length_of(step, RECURRENCE_WEIGHTS, 0); g++)
        for (ptrdiff_t u = 0; u < units; u++) {
            in[g][u] = float_at(step, LITE_INPUT, (place){t, b, g * units + u}) +
                       float_at(step, RECURRENCE_BIASES, (place){0, g, u});
            sum[g][u] = in[g][u] + recalled(step, g, u, h);
        }
    for (ptrdiff_t u = 0; u < units; u++) reset_h[u] = h[u] * logistic(sum[1][u]);
    for (ptrdiff_t u = 0; u < units; u++) {
        const double first = logistic(sum[0][u]), second = logistic(sum[1][u]);
        if (step->params[RECURRENCE_CELL] == LITE_CELL_RNN) {
            h[u] = tanh(sum[0][u]);
        } else if (step->params[RECURRENCE_CELL] == LITE_CELL_LSTM) {
            c[u] = logistic(sum[2][u]) * c[u] + first * tanh(sum[3][u]);
            const double limit = float_param(step, RECURRENCE_MEMORY_LIMIT);
            if (fabs(c[u]) > limit) c[u] = copysign(limit, c[u]);
            h[u] = second * tanh(c[u]);
        } else {
            const double old = step->params[RECURRENCE_CELL] == LITE_CELL_GRU
                                   ? recalled(step, 2, u, reset_h)
                                   : second * (sum[2][u] - in[2][u]);
            h[u] = (1 - first) * tanh(in[2][u] + old) + first * h[u];
        }
    }
}

static void put_row(const test_step *step, int view, const place first, const double *row,
                    bool counts) {
    float *floats = element_at(&step->views[view], first);
    for (ptrdiff_t u = 0; u < length_of(step, LITE_RESULT, 2); u++)
        floats[u] = counts ? (float)row[u] : 0;
}

static void recurrence(const test_step *step) {
    const ptrdiff_t times = length_of(step, LITE_INPUT, 0);
    for (ptrdiff_t b = 0; b < length_of(step, LITE_RESULT, 1); b++) {
        const ptrdiff_t length = has_view(step, RECURRENCE_LENGTHS)
                                     ? (ptrdiff_t)float_at(step, RECURRENCE_LENGTHS, (place){b})
                                     : times;
        double h[MOST_UNITS], c[MOST_UNITS];
        for (place at = {b}; at[1] < length_of(step, LITE_RESULT, 2); at[1]++) {
            h[at[1]] = float_at(step, RECURRENCE_HIDDEN, at);
            c[at[1]] =
                has_view(step, RECURRENCE_MEMORY) ? float_at(step, RECURRENCE_MEMORY, at) : 0;
        }
        for (ptrdiff_t i = 0; i < times; i++) {
            const ptrdiff_t t = step->params[RECURRENCE_BACKWARDS] ? times - 1 - i : i;
            if (t < length) one_time(step, t, b, h, c);
            put_row(step, LITE_RESULT, (place){t, b}, h, t < length);
        }
        put_row(step, RECURRENCE_LAST_HIDDEN, (place){b}, h, length > 0);
        if (has_view(step, RECURRENCE_LAST_MEMORY))
            put_row(step, RECURRENCE_LAST_MEMORY, (place){b}, c, length > 0);
    }
}

const step_maker recurrence_steps[] = {
    {"recurrence", make_recurrence, .whole = recurrence, .fill = fill_recurrence},
    {0},
};
