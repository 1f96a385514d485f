#include "device/step_cases.h"

static test_step make_reduce(uint64_t *random) {
    const size_t outer = random_size(random, 64, 3),
                 inner = random_choice(random, 0, 2) ? random_size(random, 1, 90) : 1;
    const size_t length = random_size(random, 4096, 20000 / inner);
    test_step step = {2, .products = length};
    step.views[0] = view_of(3, (size_t[]){outer, 1, inner}, 0);
    step.views[1] = view_of(3, (size_t[]){outer, length, inner}, 0);
    add_param(&step, (int64_t)random_choice(random, LITE_FOLD_SUM, LITE_FOLD_COUNT));
    return step;
}

/* Factors near 1 keep a long product in range. */
static void fill_reduce(const test_step *step, uint64_t *random, bool is_timed) {
    (void)random, (void)is_timed;
    if (step->params[0] != LITE_FOLD_PROD) return;
    float *values = (float *)step->views[1].data;
    for (size_t i = span_of(&step->views[1]) / sizeof *values; i--;) values[i] = 1 + values[i] / 16;
}

static double reduce(const test_step *step, const place at) {
    double total = float_at(step, 1, at);
    for (ptrdiff_t i = 1; i < length_of(step, 1, 1); i++) {
        const double x = float_at(step, 1, (place){at[0], i, at[2]});
        const int64_t fold = step->params[0];
        total = fold == LITE_FOLD_SUM    ? total + x
                : fold == LITE_FOLD_PROD ? total * x
                : fold == LITE_FOLD_MAX  ? larger(total, x)
                                         : -larger(-total, -x);
    }
    return total;
}

const step_maker reduce_steps[] = {
    {"reduce", make_reduce, reduce, .fill = fill_reduce},
    {0},
};
