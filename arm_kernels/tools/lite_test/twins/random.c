#include "tools/lite_test/twins/values.h"

static test_step make_random(uint64_t *random) {
    test_step step = {.max_diff = 4e-6};
    step.views[LITE_RESULT] = view_of(1, (size_t[]){random_size(random, 16384, 300)}, 0);
    step.views[LITE_INPUT] = typed_view(LITE_UINT64, 0, NULL, 0);
    step.params[RANDOM_IS_NORMAL] = (int64_t)random_choice(random, 1, 2);
    step.is_exact = !step.params[RANDOM_IS_NORMAL];
    set_float_param(&step, RANDOM_GAIN, 2);
    set_float_param(&step, RANDOM_OFFSET, -1);
    return step;
}

static void threefry(uint64_t key, uint32_t words[2]) {
    static const int TURNS[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
    uint32_t keys[3] = {(uint32_t)key, (uint32_t)(key >> 32)};
    keys[2] = 0x1bd11bda ^ keys[0] ^ keys[1];
    for (uint32_t group = 0;; group++) {
        words[0] += keys[group % 3];
        words[1] += keys[(group + 1) % 3] + group;
        if (group == 5) return;
        for (int i = 0; i < 4; i++) {
            const uint64_t shifted = (uint64_t)words[1] << TURNS[group % 2][i];
            words[0] += words[1];
            words[1] = words[0] ^ (uint32_t)(shifted | shifted >> 32);
        }
    }
}

static double random_number(const test_step *step, const place at) {
    uint32_t words[2] = {(uint32_t)(at[0] / 32 * 16 + at[0] % 16), 0};
    threefry(value_at(step, LITE_INPUT, at).bits, words);
    const ptrdiff_t half = at[0] / 16 % 2;
    const double shares[] = {ldexp(words[0] >> 8, -24), ldexp(words[1] >> 8, -24)};
    const double angle = shares[1] * M_PI / 2, radius = sqrt(-2 * log(1 - shares[0]));
    const double normal =
        radius * (half ? sin(angle) : cos(angle)) * (words[1] >> half & 1 ? -1 : 1);
    return (step->params[RANDOM_IS_NORMAL] ? normal : shares[half]) *
               float_param(step, RANDOM_GAIN) +
           float_param(step, RANDOM_OFFSET);
}

static test_step make_draw(uint64_t *random) {
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = typed_view(LITE_UINT64, 0, NULL, 0);
    step.views[LITE_INPUT] = typed_view(LITE_FLOAT64, 0, NULL, 0);
    step.params[DRAW_HAS_OWN_SEED] = (int64_t)random_choice(random, 1, 2);
    return step;
}

/* Cases run as the first draw of the seed 0. Each round is a step of SplitMix64. */
static void draw(const test_step *step) {
    uint64_t key = 0;
    const int has_own_seed = (int)step->params[DRAW_HAS_OWN_SEED];
    if (has_own_seed) memcpy(&key, step->views[LITE_INPUT].data, sizeof key);
    for (int round = 0; round < 2 + has_own_seed; round++) key = next_random(&key);
    memcpy(step->views[LITE_RESULT].data, &key, sizeof key);
}

static test_step make_bisect(uint64_t *random) {
    const size_t rows = random_size(random, 4, 4), shape[] = {rows, random_size(random, 256, 30)};
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] = typed_view(LITE_INT64, 2, shape, 0);
    step.views[LITE_INPUT] = view_of(2, shape, 0);
    step.views[BISECT_BOUNDS] = view_of(2, (size_t[]){rows, random_size(random, 1000, 40)}, 0);
    return step;
}

static void fill_bounds(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    fill_values(&step->views[LITE_INPUT], random, 0);
    const test_view *view = &step->views[BISECT_BOUNDS];
    float *bounds = (float *)view->data;
    for (size_t i = 0; i < span_of(view) / sizeof *bounds; i++)
        bounds[i] = (i % view->shape[1] ? bounds[i - 1] : -4) + (float)random_below(random, 3) / 4;
}

static value first_above(const test_step *step, const place at) {
    ptrdiff_t i = 0;
    while (i + 1 < length_of(step, BISECT_BOUNDS, 1) &&
           float_at(step, BISECT_BOUNDS, (place){at[0], i}) <= float_at(step, LITE_INPUT, at))
        i++;
    return integer_value(LITE_INT64, (uint64_t)i);
}

static void bisect(const test_step *step) { write_each(step, first_above); }

const step_maker random_steps[] = {
    {"draw", make_draw, .whole = draw},
    {"random", make_random, random_number},
    {"bisect", make_bisect, .whole = bisect, .fill = fill_bounds},
    {0},
};
