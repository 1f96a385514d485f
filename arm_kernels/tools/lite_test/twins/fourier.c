#include "tools/lite_test/twins/values.h"

static test_step make_fourier(uint64_t *random) {
    const size_t length = random_size(random, 64, 90), outer = random_size(random, 2, 2),
                 inner = random_size(random, 30, 5), terms = random_size(random, 64, length + 2),
                 bins = random_size(random, 33, length);
    const size_t parts = 1 + random_choice(random, 0, 2),
                 result_parts = random_choice(random, 1, 4) ? 2 : 1;
    test_step step = {.max_diff = 1e-6};
    step.views[LITE_RESULT] =
        view_of(4, (size_t[]){outer, inner, bins, result_parts}, random_choice(random, 0, 2));
    step.views[LITE_INPUT] = swapped(view_of(4, (size_t[]){outer, terms, inner, parts}, 0), 1, 2);
    if (random_choice(random, 1, 2)) step.views[FOURIER_WINDOW] = view_of(1, &terms, 0);
    step.params[FOURIER_LENGTH] = (int64_t)length;
    step.params[FOURIER_IS_INVERSE] = (int64_t)random_choice(random, 0, 2);
    return step;
}

static double term_at(const test_step *step, const place at, ptrdiff_t term, ptrdiff_t part) {
    const ptrdiff_t length = (ptrdiff_t)step->params[FOURIER_LENGTH];
    if (length_of(step, LITE_RESULT, 3) == 1 && 2 * term > length)
        return (part ? -1 : 1) * term_at(step, at, length - term, part);
    if (term >= length_of(step, LITE_INPUT, 2) || part >= length_of(step, LITE_INPUT, 3)) return 0;
    return float_at(step, LITE_INPUT, (place){at[0], at[1], term, part}) *
           (has_view(step, FOURIER_WINDOW) ? float_at(step, FOURIER_WINDOW, &term) : 1);
}

static double fourier(const test_step *step, const place at) {
    const ptrdiff_t length = (ptrdiff_t)step->params[FOURIER_LENGTH];
    const bool is_inverse = step->params[FOURIER_IS_INVERSE];
    double sum = 0;
    for (ptrdiff_t term = 0; term < length; term++) {
        const double angle = (is_inverse ? 2 : -2) * M_PI * (double)(term * at[2]) / (double)length;
        const double re = term_at(step, at, term, 0), im = term_at(step, at, term, 1);
        sum += at[3] ? re * sin(angle) + im * cos(angle) : re * cos(angle) - im * sin(angle);
    }
    return is_inverse ? sum / (double)length : sum;
}

const step_maker fourier_steps[] = {
    {"fourier", make_fourier, fourier},
    {0},
};
