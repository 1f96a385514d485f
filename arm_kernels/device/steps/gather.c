#include "device/step_cases.h"

static test_step make_gather(uint64_t *random) {
    const size_t count = random_size(random, 128, 20), inner = random_size(random, 384, 20),
                 length = random_size(random, 1000, 9);
    test_step step = {3, .is_exact = true};
    step.views[0] = view_of(2, (size_t[]){count, inner}, 0);
    step.views[1] = repeated(swapped(view_of(3, (size_t[]){1, length, inner}, 0), 1, 2), 0, count);
    const bool whole_rows = random_choice(random, 1, 2);
    step.views[2] =
        whole_rows ? repeated(view_of(2, (size_t[]){count, 1}, 0), 1, inner) : step.views[0];
    return step;
}

static void fill_indices(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    const size_t length = step->views[1].shape[2];
    int32_t *indices = (int32_t *)step->views[2].data;
    for (size_t i = span_of(&step->views[2]) / sizeof *indices; i--;)
        indices[i] = (int32_t)random_below(random, 2 * length) - (int32_t)length;
}

static double gather(const test_step *step, const place at) {
    const ptrdiff_t index = *(const int32_t *)element_at(&step->views[2], at);
    return float_at(step, 1,
                    (place){at[0], at[1], index < 0 ? index + length_of(step, 1, 2) : index});
}

const step_maker gather_steps[] = {
    {"gather", make_gather, gather, .fill = fill_indices},
    {0},
};
