#include "tools/lite_test/twins/values.h"

/* Lengths are small enough for places to be exact fractions of integers. */
static test_step make_taps(uint64_t *random) {
    const size_t length = random_size(random, 320, 40), size = random_size(random, 640, 40);
    const int64_t filter =
        (int64_t)random_choice(random, LITE_RESIZE_LINEAR, LITE_RESIZE_FILTER_COUNT);
    const size_t taps = filter < LITE_RESIZE_LINEAR ? 1 : filter == LITE_RESIZE_LINEAR ? 2 : 4;
    test_step step = {.max_diff = 1e-6};
    step.views[LITE_RESULT] = typed_view(LITE_INT32, 2, (size_t[]){taps, size}, 0);
    step.views[LITE_INPUT] = typed_view(LITE_FLOAT64, 1, (size_t[]){2}, 0);
    if (taps > 1) step.views[RESIZE_TAPS_WEIGHTS] = view_of(2, (size_t[]){taps, size}, 0);
    step.views[RESIZE_TAPS_IS_INSIDE] = typed_view(LITE_BOOL, 1, &size, 0);
    step.params[RESIZE_TAPS_LENGTH] = step.params[RESIZE_TAPS_DENOMINATOR] = (int64_t)length;
    step.params[RESIZE_TAPS_NUMERATOR] = (int64_t)size;
    set_float_param(&step, RESIZE_TAPS_FACTOR, 1);
    step.params[RESIZE_TAPS_RULE] = (int64_t)random_choice(random, 0, LITE_RESIZE_RULE_COUNT);
    step.params[RESIZE_TAPS_FILTER] = filter;
    set_float_param(&step, RESIZE_TAPS_CUBIC_A, -0.75);
    return step;
}

enum { CROP_UNIT = 8, CROP_START = -1, CROP_END = 7 };

static void fill_crop(const test_step *step, uint64_t *random, bool is_timed) {
    (void)random;
    (void)is_timed;
    const double crop[] = {(double)CROP_START / CROP_UNIT, (double)CROP_END / CROP_UNIT};
    memcpy(step->views[LITE_INPUT].data, crop, sizeof crop);
}

typedef struct {
    int64_t above, below;
} fraction;

static fraction place_of(int64_t rule, int64_t x, int64_t length, int64_t size) {
    if (rule == LITE_RESIZE_CROP) {
        const fraction part = size > 1 ? (fraction){x, size - 1} : (fraction){1, 2};
        return (fraction){(CROP_START * part.below + (CROP_END - CROP_START) * part.above) *
                              (length - 1),
                          CROP_UNIT * part.below};
    }
    if (size == 1 && (rule == LITE_RESIZE_PYTORCH || rule == LITE_RESIZE_ALIGN_CORNERS))
        return (fraction){0, 1};
    if (rule == LITE_RESIZE_ALIGN_CORNERS) return (fraction){x * (length - 1), size - 1};
    if (rule == LITE_RESIZE_ASYMMETRIC || size == length) return (fraction){x * length, size};
    return (fraction){(2 * x + 1) * length - (rule == LITE_RESIZE_CENTRE ? 0 : size), 2 * size};
}

static int64_t floored(int64_t above, int64_t below) { return above / below - (above % below < 0); }

static int64_t first_index(int64_t filter, fraction p) {
    switch (filter) {
    case LITE_RESIZE_PREFER_FLOOR: return -floored(p.below - 2 * p.above, 2 * p.below);
    case LITE_RESIZE_PREFER_CEIL: return floored(2 * p.above + p.below, 2 * p.below);
    case LITE_RESIZE_CEIL: return -floored(-p.above, p.below);
    default: return floored(p.above, p.below) - (filter == LITE_RESIZE_CUBIC);
    }
}

static double filter_at(int64_t filter, double d) {
    if (filter == LITE_RESIZE_LINEAR) return 1 - d;
    return d <= 1 ? 1.25 * d * d * d - 2.25 * d * d + 1
                  : -0.75 * d * d * d + 3.75 * d * d - 6 * d + 3;
}

static void resize_taps(const test_step *step) {
    const int64_t length = step->params[RESIZE_TAPS_LENGTH],
                  filter = step->params[RESIZE_TAPS_FILTER];
    place at = {0};
    do {
        const fraction p = place_of(step->params[RESIZE_TAPS_RULE], at[1], length,
                                    length_of(step, LITE_RESULT, 1));
        const int64_t index = first_index(filter, p) + at[0];
        *(int32_t *)element_at(&step->views[LITE_RESULT], at) =
            (int32_t)(index < 0        ? 0
                      : index < length ? index
                                       : length - 1);
        step->views[RESIZE_TAPS_IS_INSIDE].data[at[1]] =
            p.above >= 0 && p.above <= (length - 1) * p.below;
        if (has_view(step, RESIZE_TAPS_WEIGHTS))
            *(float *)element_at(&step->views[RESIZE_TAPS_WEIGHTS], at) =
                (float)filter_at(filter, fabs((double)index - (double)p.above / (double)p.below));
    } while (next_place(&step->views[LITE_RESULT], at));
}

/* The result is [outer, size, inner], and so the input is [outer, size, inner, length]. */
static test_step make_blend(uint64_t *random) {
    static const lite_dtype TYPES[] = {LITE_FLOAT32, LITE_FLOAT32, LITE_FLOAT16, LITE_INT8,
                                       LITE_UINT8};
    const size_t outer = random_size(random, 40, 7), size = random_size(random, 80, 40),
                 inner = random_choice(random, 1, 2) ? random_size(random, 64, 70) : 1,
                 length = random_size(random, 40, 30), taps = random_size(random, 2, 5);
    const bool is_wide = !random_choice(random, 1, 8);
    const lite_dtype to = is_wide ? LITE_FLOAT64
                                  : TYPES[random_choice(random, 0, LITE_COUNT(TYPES))],
                     from = is_wide ? LITE_FLOAT64
                                    : TYPES[random_choice(random, 0, LITE_COUNT(TYPES))];
    test_step step = {.is_exact = true};
    step.views[LITE_RESULT] =
        typed_view(to, 3, (size_t[]){outer, size, inner}, !random_choice(random, 1, 4));
    const test_view input = typed_view(from, 4, (size_t[]){outer, 1, length, inner}, 0);
    step.views[LITE_INPUT] = repeated(swapped(input, 2, 3), 1, size);
    for (int v = BLEND_INDEX; v <= BLEND_WEIGHTS; v++) {
        const lite_dtype type = v == BLEND_INDEX ? LITE_INT32
                                : is_wide        ? LITE_FLOAT64
                                                 : LITE_FLOAT32;
        const test_view table = swapped(typed_view(type, 4, (size_t[]){1, taps, 1, size}, 0), 1, 3);
        step.views[v] = repeated(repeated(table, 0, outer), 2, inner);
    }
    return step;
}

/* Indices mostly rise, as those of an axis that is resized do. */
static void fill_blend(const test_step *step, uint64_t *random, bool is_timed) {
    fill_values(&step->views[LITE_INPUT], random, 0);
    fill_values(&step->views[BLEND_WEIGHTS], random, 0);
    const test_view *index = &step->views[BLEND_INDEX];
    const size_t length = step->views[LITE_INPUT].shape[3], size = index->shape[1];
    for (size_t i = 0; i < size * index->shape[3]; i++)
        ((int32_t *)index->data)[i] = is_timed || random_below(random, 30)
                                          ? (int32_t)(i % size * length / size + i / size)
                                          : (int32_t)random_below(random, 2 * length) - 2;
}

static value blended(const test_step *step, const place at) {
    const ptrdiff_t length = length_of(step, LITE_INPUT, 3);
    double sum = 0;
    for (ptrdiff_t tap = 0; tap < length_of(step, BLEND_INDEX, 3); tap++) {
        place source = {at[0], at[1], at[2], tap};
        const double weight = value_at(step, BLEND_WEIGHTS, source).real;
        const ptrdiff_t index = (ptrdiff_t)value_at(step, BLEND_INDEX, source).real;
        source[3] = index >= 0 && index < length ? index : length - 1;
        sum += weight * value_at(step, LITE_INPUT, source).real;
    }
    const lite_dtype type = step->views[LITE_RESULT].dtype;
    const double low = type == LITE_INT8 ? -128 : 0;
    return real_value(facts_of(type).kind == REALS ? sum : fmin(fmax(rint(sum), low), low + 255));
}

static void blend(const test_step *step) { write_each(step, blended); }

const step_maker resize_steps[] = {
    {"resize_taps", make_taps, .whole = resize_taps, .fill = fill_crop},
    {"blend", make_blend, .whole = blend, .fill = fill_blend, .extra_turns = 1},
    {0},
};
