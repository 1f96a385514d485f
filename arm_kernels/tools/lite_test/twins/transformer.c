#include "tools/lite_test/twins/values.h"

#include <math.h>

static test_step make_rms_norm(uint64_t *random) {
    const size_t count = random_size(random, 128, 5), length = random_size(random, 768, 300);
    const test_view rows = view_of(2, (size_t[]){count, length}, 0);
    test_step step = {{rows, rows, view_of(1, &length, 0)}};
    set_float_param(&step, RMS_NORM_EPSILON, 1e-3);
    return step;
}

static double rms_norm(const test_step *step, const place at) {
    const ptrdiff_t length = length_of(step, LITE_INPUT, 1);
    double mean = 0;
    for (place each = {at[0]}; each[1] < length; each[1]++)
        mean += pow(float_at(step, LITE_INPUT, each), 2) / (double)length;
    return float_at(step, LITE_INPUT, at) / sqrt(mean + float_param(step, RMS_NORM_EPSILON)) *
           float_at(step, RMS_NORM_WEIGHT, (place){at[1]});
}

/* Its two middle axes lie in either order. */
static test_view heads_of(uint64_t *random, size_t batch, size_t outer, size_t inner,
                          size_t depth) {
    const size_t gap = random_choice(random, 0, 2);
    if (random_choice(random, 1, 2)) return view_of(4, (size_t[]){batch, outer, inner, depth}, gap);
    return swapped(view_of(4, (size_t[]){batch, inner, outer, depth}, gap), 1, 2);
}

static test_step make_rotary(uint64_t *random) {
    const size_t batch = random_size(random, 1, 2), positions = random_size(random, 128, 4);
    const size_t heads = random_size(random, 8, 3), pairs = random_size(random, 32, 40);
    const size_t depth = 2 * pairs + random_choice(random, 0, 3);
    test_step step = {.products = 2};
    step.views[LITE_RESULT] = heads_of(random, batch, positions, heads, depth);
    step.views[LITE_INPUT] = heads_of(random, batch, positions, heads, depth);
    step.views[ROTARY_COSINES] = view_of(3, (size_t[]){batch, positions, pairs}, 0);
    step.views[ROTARY_SINES] = repeated(view_of(3, (size_t[]){1, positions, pairs}, 1), 0, batch);
    step.params[ROTARY_IS_INTERLEAVED] = (int64_t)random_choice(random, 0, 2);
    return step;
}

static double rotary(const test_step *step, const place at) {
    const ptrdiff_t pairs = length_of(step, ROTARY_COSINES, 2), k = at[3];
    const double own = float_at(step, LITE_INPUT, at);
    if (k >= 2 * pairs) return own;
    const bool is_interleaved = step->params[ROTARY_IS_INTERLEAVED];
    const bool is_second = is_interleaved ? k % 2 : k >= pairs;
    const place angle = {at[0], at[1], is_interleaved ? k / 2 : k % pairs};
    const place other = {at[0], at[1], at[2], is_interleaved ? k ^ 1 : (k + pairs) % (2 * pairs)};
    const double turned = float_at(step, LITE_INPUT, other) * float_at(step, ROTARY_SINES, angle);
    return own * float_at(step, ROTARY_COSINES, angle) + (is_second ? turned : -turned);
}

enum { MOST_KEYS = 300 };

static test_step make_attention(uint64_t *random) {
    const bool decodes = !random_choice(random, 1, 2), is_long = !random_choice(random, 1, 4);
    const size_t batch = random_size(random, 1, 2), groups = random_size(random, 2, 2);
    const size_t heads = groups * random_size(random, 2, decodes ? 10 : 3);
    const size_t queries = decodes ? random_size(random, 1, 2) : random_size(random, 64, 24);
    const size_t keys = random_size(random, 64, is_long ? MOST_KEYS : 30);
    const size_t depth = random_size(random, 64, 20);
    const size_t value_depth = random_size(random, 64, decodes ? 90 : 20);
    test_step step = {.products = keys + keys * depth / value_depth, .max_diff = 2e-6};
    step.views[LITE_RESULT] = heads_of(random, batch, heads, queries, value_depth);
    step.views[LITE_INPUT] = heads_of(random, batch, heads, queries, depth);
    step.views[ATTENTION_KEYS] = heads_of(random, batch, groups, keys, depth);
    step.views[ATTENTION_VALUES] = heads_of(random, batch, groups, keys, value_depth);
    const size_t bias = random_choice(random, 0, 3);
    if (bias == 1) step.views[ATTENTION_BIAS] = heads_of(random, batch, heads, queries, keys);
    if (bias == 2) {
        const test_view by_key = view_of(4, (size_t[]){batch, 1, 1, keys}, 0);
        step.views[ATTENTION_BIAS] = repeated(repeated(by_key, 1, heads), 2, queries);
    }
    if (random_choice(random, 0, 2)) step.views[ATTENTION_SINKS] = view_of(1, &heads, 0);
    set_float_param(&step, ATTENTION_SCALE, 3);
    set_float_param(&step, ATTENTION_CAP, random_choice(random, 1, 3) ? 0 : 1.5);
    if (!random_choice(random, 1, 4)) {
        step.views[ATTENTION_PROBABILITIES] = heads_of(random, batch, heads, queries, keys);
        return step;
    }
    if (random_choice(random, 0, 2))
        step.views[ATTENTION_LAST_KEYS] = typed_view(LITE_INT32, 1, &batch, 0);
    step.params[ATTENTION_IS_CAUSAL] = (int64_t)random_choice(random, 0, 2);
    if (random_choice(random, 0, 2))
        step.params[ATTENTION_WINDOW] = (int64_t)random_size(random, 1, keys);
    return step;
}

static void fill_attention(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    for (place at = {0}; at[0] < length_of(step, ATTENTION_LAST_KEYS, 0); at[0]++)
        *(int32_t *)element_at(&step->views[ATTENTION_LAST_KEYS], at) =
            (int32_t)random_below(random, step->views[ATTENTION_KEYS].shape[2]);
}

static double score(const test_step *step, const place at, ptrdiff_t group, ptrdiff_t key) {
    const double cap = float_param(step, ATTENTION_CAP);
    double x = 0;
    for (ptrdiff_t k = 0; k < length_of(step, LITE_INPUT, 3); k++)
        x += float_at(step, LITE_INPUT, (place){at[0], at[1], at[2], k}) *
             float_at(step, ATTENTION_KEYS, (place){at[0], group, key, k});
    x *= float_param(step, ATTENTION_SCALE);
    if (cap != 0) x = cap * tanh(x / cap);
    if (!has_view(step, ATTENTION_BIAS)) return x;
    return x + float_at(step, ATTENTION_BIAS, (place){at[0], at[1], at[2], key});
}

static void attend(const test_step *step, const place at) {
    const ptrdiff_t group =
        at[1] * length_of(step, ATTENTION_KEYS, 1) / length_of(step, LITE_INPUT, 1);
    ptrdiff_t last = length_of(step, ATTENTION_KEYS, 2) - 1, first = 0;
    if (has_view(step, ATTENTION_LAST_KEYS))
        last = *(int32_t *)element_at(&step->views[ATTENTION_LAST_KEYS], (place){at[0]});
    const ptrdiff_t past = last + 1 - length_of(step, LITE_INPUT, 2);
    const ptrdiff_t own = past > 0 ? past + at[2] : at[2];
    if (step->params[ATTENTION_IS_CAUSAL] && own < last) last = own;
    const ptrdiff_t window = (ptrdiff_t)step->params[ATTENTION_WINDOW];
    if (window && last >= window) first = last + 1 - window;
    double weights[MOST_KEYS], total = 0;
    if (has_view(step, ATTENTION_SINKS))
        total = exp(float_at(step, ATTENTION_SINKS, (place){at[1]}));
    for (ptrdiff_t key = first; key <= last; key++) {
        weights[key] = exp(score(step, at, group, key));
        total += weights[key];
    }
    for (ptrdiff_t key = 0; has_view(step, ATTENTION_PROBABILITIES) && key <= last; key++)
        *(float *)element_at(&step->views[ATTENTION_PROBABILITIES],
                             (place){at[0], at[1], at[2], key}) = (float)(weights[key] / total);
    for (ptrdiff_t k = 0; k < length_of(step, LITE_RESULT, 3); k++) {
        double sum = 0;
        for (ptrdiff_t key = first; key <= last; key++)
            sum += weights[key] * float_at(step, ATTENTION_VALUES, (place){at[0], group, key, k});
        const test_view *result = &step->views[LITE_RESULT];
        write_value(result->dtype, element_at(result, (place){at[0], at[1], at[2], k}),
                    real_value(sum / total));
    }
}

static void attention(const test_step *step) {
    place at = {0};
    do
        if (!at[3]) attend(step, at);
    while (next_place(&step->views[LITE_RESULT], at));
}

const step_maker transformer_steps[] = {
    {"rms_norm", make_rms_norm, rms_norm},
    {"rotary", make_rotary, rotary},
    {"attention", make_attention, .whole = attention, .fill = fill_attention, .extra_turns = 2},
    {0},
};
