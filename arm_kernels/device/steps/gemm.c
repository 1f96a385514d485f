#include "device/window_cases.h"

static test_step make_matmul(uint64_t *random) {
    const bool is_deep = random_choice(random, 1, 8) == 0,
               is_tall = !is_deep && random_choice(random, 1, 8) == 0;
    const size_t batch = random_size(random, 1, 2),
                 m = random_size(random, 120, is_tall ? 1300 : 20),
                 n = random_size(random, 128, is_tall ? 20 : 70);
    const size_t k = random_size(random, 256, is_deep ? 900 : is_tall ? 6 : 30);
    test_step step = {3 + (int)random_choice(random, 0, 2), .products = k};
    step.views[0] = view_of(3, (size_t[]){batch, m, n}, random_choice(random, 0, 2));
    step.views[1] = view_of(3, (size_t[]){batch, m, k}, random_choice(random, 0, 2));
    const test_view b = random_choice(random, 0, 2)
                            ? swapped(view_of(3, (size_t[]){batch, n, k}, 0), 1, 2)
                            : view_of(3, (size_t[]){batch, k, n}, 0);
    step.views[2] = often_constant(random, b);
    step.views[3] = view_of(3, (size_t[]){batch, m, 1}, 0);
    return step;
}

static double matmul(const test_step *step, const place at) {
    double sum = step->view_count == 4 ? float_at(step, 3, (place){at[0], at[1], 0}) : 0;
    for (ptrdiff_t k = 0; k < length_of(step, 1, 2); k++)
        sum += float_at(step, 1, (place){at[0], at[1], k}) *
               float_at(step, 2, (place){at[0], k, at[2]});
    return sum;
}

static test_step make_conv(uint64_t *random) {
    const size_t groups = random_size(random, 1, 2), inputs = random_size(random, 32, 9),
                 outputs = random_size(random, 64, 36);
    test_step step = make_sliding(random, groups * inputs, groups * outputs);
    step.views[step.view_count++] = often_constant(
        random,
        swapped(view_of(5, (size_t[]){1, groups, outputs, inputs, step.products}, 0), 2, 4));
    step.views[step.view_count++] =
        often_constant(random, view_of(5, (size_t[]){1, 1, 1, 1, groups * outputs}, 0));
    add_epilogue(NULL, &step);
    step.products *= inputs;
    return step;
}

static double conv(const test_step *step, const place at) {
    const ptrdiff_t inputs = length_of(step, 2, 3), outputs = length_of(step, 2, 4),
                    group = at[4] / outputs;
    double sum = float_at(step, 3, (place){0, 0, 0, 0, at[4]});
    place from;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        if (!find_tap(step, at, tap, from)) continue;
        for (ptrdiff_t i = 0; i < inputs; i++) {
            from[4] = group * inputs + i;
            sum += float_at(step, 1, from) *
                   float_at(step, 2, (place){0, group, tap, i, at[4] % outputs});
        }
    }
    return finished(step, TEST_WINDOW_PARAMS, 4, at, sum);
}

const step_maker gemm_steps[] = {
    {"matmul", make_matmul, matmul},
    {"conv", make_conv, conv},
    {0},
};
