/* Quantised steps must match their twins bit for bit, also when all values are at their limits. */
#include "tools/lite_test/window_cases.h"

#include <math.h>
#include <string.h>

static lite_dtype byte_type(uint64_t *random) {
    return random_choice(random, 0, 2) ? LITE_UINT8 : LITE_INT8;
}

static int lowest_of(int64_t type) { return type == LITE_INT8 ? -128 : 0; }

static int64_t value_of(uint64_t *random, int64_t type) {
    const size_t kind = random_choice(random, 2, 5);
    return lowest_of(type) + (int64_t)(kind < 2 ? 255 * kind : random_choice(random, 100, 256));
}

/* `low` is the parameter in front of the highest value. */
static void set_bounds(uint64_t *random, test_step *step, int low, lite_dtype type) {
    const bool is_narrow = !random_choice(random, 1, 3);
    step->params[low] = lowest_of(type) + (is_narrow ? (int64_t)random_choice(random, 0, 100) : 0);
    step->params[low + 1] =
        lowest_of(type) + (is_narrow ? 100 + (int64_t)random_choice(random, 0, 150) : 255);
}

/* Powers of two give ties, and large ones saturate. */
static float multiplier_near(uint64_t *random, double usual) {
    const size_t kind = random_choice(random, 3, 12);
    if (kind < 3) return (float)ldexp(1, ilogb(usual) + (kind ? 0 : 40));
    return (float)(usual * (double)(50 + random_choice(random, 50, 100)) / 100);
}

static test_step exact(test_step step) {
    step.is_exact = true;
    return step;
}

static int64_t integer_at(const test_step *step, int view, const ptrdiff_t *at) {
    const void *p = element_at(&step->views[view], at);
    return step->views[view].dtype == LITE_INT32  ? *(const int32_t *)p
           : step->views[view].dtype == LITE_INT8 ? *(const int8_t *)p
                                                  : *(const uint8_t *)p;
}

static double rounded(const test_step *step, float x, int64_t zero, const int64_t *bounds) {
    const double lowest = lowest_of(step->views[LITE_RESULT].dtype);
    const double low = bounds ? (double)bounds[0] : lowest;
    const double high = bounds ? (double)bounds[1] : lowest + 255;
    return fmin(fmax(rint(x) + (double)zero, low), high);
}

/* Leaves the random bytes, or takes each to a limit, or all to the same limit. */
static void push_to_limits(const test_step *step, int view, uint64_t *random) {
    const size_t kind = random_below(random, 6);
    const test_view *v = &step->views[view];
    for (size_t i = 0; kind < 3 && i < span_of(v); i++)
        v->data[i] = (uint8_t)(lowest_of(step->views[view].dtype) +
                               255 * (kind < 2 ? (int)kind : v->data[i] & 1));
}

static void fill_levels(const test_step *step, uint64_t *random, bool is_timed) {
    for (int v = LITE_INPUT; !is_timed && v < TEST_VIEWS; v++)
        if (step->views[v].element_bytes == 1) push_to_limits(step, v, random);
}

/* ---- Pointwise ---- */

static test_step make_conversion(uint64_t *random, int floats) {
    const lite_dtype type = byte_type(random);
    lite_dtype types[] = {type, type, [CONVERSION_SCALE] = LITE_FLOAT32, [CONVERSION_ZERO] = type};
    types[floats] = LITE_FLOAT32;
    test_step step = like_views(random, LITE_COUNT(types), types);
    if (random_choice(random, 1, 4))
        for (int v = CONVERSION_SCALE; v <= CONVERSION_ZERO; v++)
            memset(step.views[v].strides, 0, sizeof step.views[v].strides);
    return exact(step);
}

static test_step make_quantize(uint64_t *random) { return make_conversion(random, LITE_INPUT); }
static test_step make_dequantize(uint64_t *random) { return make_conversion(random, LITE_RESULT); }

static void fill_quantize(const test_step *step, uint64_t *random, bool is_timed) {
    static const float unusual[] = {NAN, INFINITY, -INFINITY, 3e9f, -3e9f, 1e30f, -0.0f};
    float *x = (float *)step->views[LITE_INPUT].data,
          *scales = (float *)step->views[CONVERSION_SCALE].data;
    for (size_t i = 0; i < span_of(&step->views[CONVERSION_SCALE]) / sizeof *x; i++)
        scales[i] = multiplier_near(random, 0.004);
    for (size_t i = 0; !is_timed && i < span_of(&step->views[LITE_INPUT]) / sizeof *x; i++) {
        const size_t kind = random_below(random, 40);
        if (kind < LITE_COUNT(unusual)) x[i] = unusual[kind];
        if (kind >= 20) x[i] = (floorf(x[i] * 300) + 0.5f) * scales[0];
    }
}

static double quantize(const test_step *step, const place at) {
    const double x = float_at(step, LITE_INPUT, at) / float_at(step, CONVERSION_SCALE, at);
    return rounded(step, (float)x, integer_at(step, CONVERSION_ZERO, at), NULL);
}

static double dequantize(const test_step *step, const place at) {
    return (double)(integer_at(step, LITE_INPUT, at) - integer_at(step, CONVERSION_ZERO, at)) *
           float_at(step, CONVERSION_SCALE, at);
}

static test_step make_lookup(uint64_t *random) {
    const lite_dtype type = byte_type(random);
    test_step step = like_views(random, 2, (lite_dtype[]){type, byte_type(random)});
    step.views[LOOKUP_TABLE] = often_constant(random, typed_view(type, 1, (size_t[]){256}, 0));
    return exact(step);
}

static double lookup(const test_step *step, const place at) {
    return step->views[LOOKUP_TABLE].data[(uint8_t)integer_at(step, LITE_INPUT, at)];
}

static test_step make_arithmetic(uint64_t *random, bool adds) {
    lite_dtype types[3];
    for (int v = 0; v < 3; v++) types[v] = byte_type(random);
    test_step step = like_views(random, 3, types);
    step.params[QARITHMETIC_RESULT_ZERO] = value_of(random, types[LITE_RESULT]);
    step.params[QARITHMETIC_INPUT_ZERO] = value_of(random, types[LITE_INPUT]);
    step.params[QARITHMETIC_OTHER_ZERO] = value_of(random, types[QARITHMETIC_OTHER]);
    set_bounds(random, &step, QARITHMETIC_LOW, types[LITE_RESULT]);
    set_float_param(&step, QARITHMETIC_MULTIPLIER, multiplier_near(random, adds ? 0.6 : 0.01));
    if (adds) set_float_param(&step, QADD_OTHER_MULTIPLIER, -multiplier_near(random, 0.6));
    return exact(step);
}

static test_step make_qadd(uint64_t *random) { return make_arithmetic(random, true); }
static test_step make_qmultiply(uint64_t *random) { return make_arithmetic(random, false); }

static double arithmetic(const test_step *step, const place at, bool adds) {
    const int64_t *params = step->params;
    const double scale = float_param(step, QARITHMETIC_MULTIPLIER);
    const double a = (double)(integer_at(step, LITE_INPUT, at) - params[QARITHMETIC_INPUT_ZERO]);
    const double b =
        (double)(integer_at(step, QARITHMETIC_OTHER, at) - params[QARITHMETIC_OTHER_ZERO]);
    const float x = adds
                        ? (float)(a * scale) + (float)(b * float_param(step, QADD_OTHER_MULTIPLIER))
                        : (float)(a * b * scale);
    return rounded(step, x, params[QARITHMETIC_RESULT_ZERO], params + QARITHMETIC_LOW);
}

static double qadd(const test_step *step, const place at) { return arithmetic(step, at, true); }
static double qmultiply(const test_step *step, const place at) {
    return arithmetic(step, at, false);
}

/* ---- Windows ---- */

/* Any; 3x3 as Winograd takes it; one tap, on few pixels; rows long enough for depthwise tiles. */
typedef enum { ANY_WINDOW, WIDE_WINDOW, ONE_TAP, LONG_ROWS } window_kind;

static size_t add_usual_window(uint64_t *random, test_step *step, window_kind kind, size_t *in,
                               size_t *out) {
    const size_t side = kind == ONE_TAP                                    ? 1
                        : kind == LONG_ROWS && random_choice(random, 0, 2) ? 5
                                                                           : 3;
    set_window_axis(step, 0, 1, 1, 1, 0, 0);
    for (int axis = 1; axis < 3; axis++) {
        const size_t stride = kind == WIDE_WINDOW ? 1 : random_size(random, 1, 2);
        const size_t after = side / 2, before = random_choice(random, 1, 4) ? after : 0;
        set_window_axis(step, axis, side, stride, 1, before, after);
        out[axis] = kind == WIDE_WINDOW ? 12 + random_size(random, 16, axis == 1 ? 22 : 5)
                                        : random_size(random, 16,
                                                      axis == 1         ? 2
                                                      : kind == ONE_TAP ? 8
                                                                        : 21);
        in[axis] = (out[axis] - 1) * stride + side - before - after;
    }
    return side * side;
}

static test_step make_images(uint64_t *random, size_t inputs, size_t outputs, lite_dtype from,
                             lite_dtype to, window_kind kind) {
    test_step step = {0};
    const size_t batch = kind == WIDE_WINDOW ? 1 : random_size(random, 1, 2);
    size_t in[5] = {batch, 1, 0, 0, inputs}, out[5] = {batch, 1, 0, 0, outputs};
    step.products = kind == ANY_WINDOW ? add_window(random, &step, in + 1, out + 1)
                                       : add_usual_window(random, &step, kind, in + 1, out + 1);
    step.views[LITE_RESULT] = typed_view(to, 5, out, random_choice(random, 0, 2));
    step.views[LITE_INPUT] = typed_view(from, 5, in, random_choice(random, 0, 2));
    return step;
}

static test_step make_qconv(uint64_t *random) {
    const size_t kind = random_choice(random, 9, 56), outcome = random_choice(random, 2, 8);
    const bool is_wide = kind < 3, is_depthwise = kind >= 36;
    const window_kind window = is_wide                       ? WIDE_WINDOW
                               : kind >= 46                  ? LONG_ROWS
                               : kind >= 24 && !is_depthwise ? ONE_TAP
                                                             : ANY_WINDOW;
    /* Unknown zero points leave weights too wide for bytes, so the widest words get their turn. */
    const bool suits_words = kind >= 3 && kind < 7;
    /* Models mostly have int8, and channels in eights. */
    const bool is_usual = window >= ONE_TAP && random_choice(random, 0, 2);
    const size_t unit = is_usual ? 8 : 1;
    const size_t most = random_choice(random, 1, 4) ? 40 : 100; /* which passes the widest panel */
    const size_t groups = is_depthwise ? lite_round_up(random_size(random, 1, most), unit)
                          : is_wide    ? 1
                                       : random_size(random, 1, 2);
    const size_t inputs =
        is_depthwise
            ? 1
            : lite_round_up(8 * is_wide + random_size(random, 64, is_wide ? 10 : 36), unit);
    const size_t outputs = is_depthwise ? 1
                           : suits_words
                               ? 32 - random_choice(random, 0, 8)
                               : lite_round_up(random_size(random, 64, is_wide ? 18 : most), unit);
    const lite_dtype x = byte_type(random), w = byte_type(random),
                     y = is_usual ? LITE_INT8 : byte_type(random);
    const lite_dtype written = !outcome ? LITE_INT32 : outcome == 1 ? LITE_FLOAT32 : y;
    test_step step = make_images(random, groups * inputs, groups * outputs, x, written, window);
    step.views[QCONV_WEIGHTS] =
        swapped(typed_view(w, 4, (size_t[]){groups, outputs, inputs, step.products}, 0), 1, 3);
    const bool are_constant = random_choice(random, 1, 5);
    const lite_dtype bias = random_choice(random, 1, 3) ? LITE_INT32 : LITE_FLOAT32;
    const lite_dtype types[] = {[QCONV_WEIGHT_ZEROS] = w,
                                [QCONV_BIAS] = bias,
                                [QCONV_MULTIPLIERS] = LITE_FLOAT32,
                                [QCONV_INPUT_ZERO] = x,
                                [QCONV_RESULT_ZERO] = y};
    for (int v = QCONV_WEIGHTS; v <= QCONV_RESULT_ZERO; v++) {
        const size_t count = v < QCONV_INPUT_ZERO ? groups * outputs : 1;
        if (v > QCONV_WEIGHTS) step.views[v] = typed_view(types[v], 1, &count, 0);
        if (v > QCONV_WEIGHTS && !random_choice(random, 1, 3)) step.views[v].strides[0] = 0;
        step.views[v].is_constant = are_constant || random_choice(random, 1, 2);
    }
    if (suits_words) step.views[QCONV_WEIGHT_ZEROS].is_constant = false;
    step.products *= inputs;
    set_bounds(random, &step, QCONV_LOW, y);
    return exact(step);
}

static void fill_qconv(const test_step *step, uint64_t *random, bool is_timed) {
    const test_view *views = step->views;
    fill_levels(step, random, is_timed);
    const size_t kind = is_timed ? 0 : random_below(random, 4);
    const uint8_t lowest = (uint8_t)lowest_of(step->views[QCONV_WEIGHTS].dtype);
    if (kind < 3)
        memset(views[QCONV_WEIGHT_ZEROS].data, lowest ^ 0x80, span_of(&views[QCONV_WEIGHT_ZEROS]));
    for (size_t i = 0; kind < 2 && i < span_of(&views[QCONV_WEIGHTS]); i++)
        views[QCONV_WEIGHTS].data[i] +=
            views[QCONV_WEIGHTS].data[i] == lowest; /* as quantisers write them */
    for (size_t i = 0; i < span_of(&views[QCONV_BIAS]) / sizeof(int32_t); i++)
        if (step->views[QCONV_BIAS].dtype == LITE_FLOAT32)
            ((float *)views[QCONV_BIAS].data)[i] = (float)random_below(random, 1000) / 10 - 50;
        else
            ((int32_t *)views[QCONV_BIAS].data)[i] >>=
                is_timed || random_below(random, 16) ? 16 : 0;
    const double spread =
        random_choice(random, 0, 2) ? (double)step->products : sqrt((double)step->products);
    for (size_t i = 0; i < span_of(&views[QCONV_MULTIPLIERS]) / sizeof(float); i++)
        ((float *)views[QCONV_MULTIPLIERS].data)[i] =
            multiplier_near(is_timed ? NULL : random, 0.004 / spread);
}

static double qconv(const test_step *step, const place at) {
    const ptrdiff_t inputs = length_of(step, QCONV_WEIGHTS, 2),
                    outputs = length_of(step, QCONV_WEIGHTS, 3);
    const int64_t input_zero = integer_at(step, QCONV_INPUT_ZERO, (place){0});
    const bool is_x_signed = step->views[LITE_INPUT].dtype == LITE_INT8,
               is_w_signed = step->views[QCONV_WEIGHTS].dtype == LITE_INT8,
               is_bias_whole = step->views[QCONV_BIAS].dtype == LITE_INT32;
    place from;
    const place output = {at[4]};
    const int64_t weight_zero = integer_at(step, QCONV_WEIGHT_ZEROS, output);
    int64_t sum = is_bias_whole ? integer_at(step, QCONV_BIAS, output) : 0;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        if (!find_tap(step, at, tap, from)) continue;
        from[4] = at[4] / outputs * inputs;
        const uint8_t *x = element_at(&step->views[LITE_INPUT], from),
                      *w = element_at(&step->views[QCONV_WEIGHTS],
                                      (place){at[4] / outputs, tap, 0, at[4] % outputs});
        for (ptrdiff_t i = 0; i < inputs; i++, w += step->views[QCONV_WEIGHTS].strides[2])
            sum += ((is_x_signed ? (int8_t)x[i] : x[i]) - input_zero) *
                   ((is_w_signed ? (int8_t)*w : *w) - weight_zero);
    }
    float scaled = (float)(int32_t)sum * (float)float_at(step, QCONV_MULTIPLIERS, output);
    if (!is_bias_whole) scaled += (float)float_at(step, QCONV_BIAS, output);
    if (step->views[LITE_RESULT].dtype == LITE_INT32) return (int32_t)sum;
    if (step->views[LITE_RESULT].dtype == LITE_FLOAT32) return scaled;
    return rounded(step, scaled, integer_at(step, QCONV_RESULT_ZERO, (place){0}),
                   step->params + QCONV_LOW);
}

static test_step make_dynamic_qconv(uint64_t *random) {
    const bool by_row = !random_choice(random, 0, 2);
    const size_t groups = random_size(random, 1, 2),
                 inputs = random_size(random, 64, by_row ? 70 : 6);
    const size_t outputs = random_size(random, 64, 36), channels = groups * outputs;
    test_step step =
        make_images(random, groups * inputs, channels, LITE_FLOAT32, LITE_FLOAT32, ANY_WINDOW);
    size_t *in = step.views[LITE_INPUT].shape, *out = step.views[LITE_RESULT].shape;
    for (int axis = 1; by_row && axis < 4; axis++) {
        set_window_axis(&step, axis - 1, 1, 1, 1, 0, 0);
        in[axis] = out[axis] = axis == 2 ? random_size(random, 64, 14) : 1;
        step.products = 1;
    }
    step.views[LITE_INPUT] = view_of(5, in, 0);
    step.views[LITE_RESULT] = view_of(5, out, random_choice(random, 0, 2));
    step.views[QCONV_WEIGHTS] =
        typed_view(LITE_INT8, 4, (size_t[]){groups, step.products, inputs, outputs}, 0);
    step.views[QCONV_WEIGHT_ZEROS] = typed_view(LITE_INT8, 1, &channels, 0);
    step.views[QCONV_BIAS] = step.views[QCONV_MULTIPLIERS] = view_of(1, &channels, 0);
    if (random_choice(random, 0, 2)) step.views[DYNAMIC_SCALES] = view_of(1, &channels, 0);
    for (int v = QCONV_WEIGHTS; v <= DYNAMIC_SCALES; v++)
        step.views[v].is_constant = step.views[v].element_bytes != 0;
    step.params[DYNAMIC_BY_ROW] = by_row;
    step.params[DYNAMIC_DIVIDES] = (int64_t)random_choice(random, 0, 2);
    add_epilogue(random, &step, DYNAMIC_EPILOGUE, DYNAMIC_RESIDUAL);
    step.products *= inputs;
    return step;
}

static void fill_dynamic_qconv(const test_step *step, uint64_t *random, bool is_timed) {
    const test_view *views = step->views;
    const int divisor = !is_timed && random_below(random, 2) ? 2 : 1; /* for 7 bits */
    int8_t *weights = (int8_t *)views[QCONV_WEIGHTS].data;
    memset(views[QCONV_WEIGHT_ZEROS].data, 0, span_of(&views[QCONV_WEIGHT_ZEROS]));
    for (size_t i = 0; i < span_of(&views[QCONV_WEIGHTS]); i++)
        weights[i] =
            (int8_t)(weights[i] == INT8_MIN && divisor == 1 ? -INT8_MAX : weights[i] / divisor);
    for (size_t i = 0; i < views[QCONV_MULTIPLIERS].shape[0]; i++)
        ((float *)views[QCONV_MULTIPLIERS].data)[i] /= 128;
}

typedef struct {
    float span, zero;
} float_grid;

static float nearest_level(const test_step *step, float x, float span) {
    return rintf(step->params[DYNAMIC_DIVIDES] ? x / (span / 255) : x * (255 / span));
}

static float_grid grid_around(const test_step *step, const place at) {
    const test_view *input = &step->views[LITE_INPUT];
    const bool by_row = step->params[DYNAMIC_BY_ROW];
    const float *x = element_at(input, (place){at[0], 0, by_row ? at[2] : 0});
    const size_t count =
        (by_row ? 1 : input->shape[1] * input->shape[2] * input->shape[3]) * input->shape[4];
    float low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = x[i] < low ? x[i] : low;
        high = x[i] > high ? x[i] : high;
    }
    const float span = high > low ? high - low : 255;
    return (float_grid){span, nearest_level(step, -low, span)};
}

static double dynamic_sum(const test_step *step, const place at, float_grid grid) {
    const ptrdiff_t inputs = length_of(step, QCONV_WEIGHTS, 2),
                    outputs = length_of(step, QCONV_WEIGHTS, 3);
    double sum = 0;
    place from;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        for (ptrdiff_t i = 0; find_tap(step, at, tap, from) && i < inputs; i++) {
            from[4] = at[4] / outputs * inputs + i;
            const float level =
                nearest_level(step, (float)float_at(step, LITE_INPUT, from), grid.span);
            sum += fmin(fmax(level, -grid.zero), 255 - grid.zero) *
                   (double)integer_at(step, QCONV_WEIGHTS,
                                      (place){at[4] / outputs, tap, i, at[4] % outputs});
        }
    }
    return sum * grid.span / 255;
}

static void dynamic_qconv(const test_step *step) {
    place at = {0};
    float_grid grid = {0};
    do {
        const place output = {at[4]};
        if (!at[3] && !at[4]) grid = grid_around(step, at);
        double sum = dynamic_sum(step, at, grid) * float_at(step, QCONV_MULTIPLIERS, output);
        if (has_view(step, DYNAMIC_SCALES)) sum *= float_at(step, DYNAMIC_SCALES, output);
        sum += float_at(step, QCONV_BIAS, output);
        *(float *)element_at(&step->views[LITE_RESULT], at) =
            (float)finished(step, DYNAMIC_EPILOGUE, DYNAMIC_RESIDUAL, at, sum);
    } while (next_place(&step->views[LITE_RESULT], at));
}

static test_step make_qpool(uint64_t *random) {
    const size_t channels = random_size(random, 256, 45);
    const int64_t mode = (int64_t)random_choice(random, LITE_POOL_MAX, LITE_POOL_COUNT);
    const lite_dtype x = byte_type(random), y = mode == LITE_POOL_MAX ? x : byte_type(random);
    test_step step = make_images(random, channels, channels, x, y, ANY_WINDOW);
    step.params[QPOOL_MODE] = mode;
    step.params[QPOOL_RESULT_ZERO] = value_of(random, y);
    step.params[QPOOL_INPUT_ZERO] = value_of(random, x);
    set_float_param(&step, QPOOL_MULTIPLIER, multiplier_near(random, 1));
    return exact(step);
}

static double qpool(const test_step *step, const place at) {
    const int64_t mode = step->params[QPOOL_MODE];
    place from;
    int64_t largest = lowest_of(step->views[LITE_INPUT].dtype), sum = 0, on_image = 0;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        if (!find_tap(step, at, tap, from)) continue;
        const int64_t x = integer_at(step, LITE_INPUT, from);
        largest = x > largest ? x : largest;
        sum += x - step->params[QPOOL_INPUT_ZERO];
        on_image++;
    }
    const int64_t taps = mode == LITE_POOL_MEAN && on_image ? on_image : count_taps(step);
    const float share = (float)float_param(step, QPOOL_MULTIPLIER) / (float)taps;
    if (mode == LITE_POOL_MAX) return (double)largest;
    return rounded(step, (float)sum * share, step->params[QPOOL_RESULT_ZERO], NULL);
}

const step_maker quantized_steps[] = {
    {"quantize", make_quantize, quantize, .fill = fill_quantize},
    {"dequantize", make_dequantize, dequantize, .fill = fill_levels},
    {"lookup", make_lookup, lookup},
    {"qadd", make_qadd, qadd, .fill = fill_levels},
    {"qmultiply", make_qmultiply, qmultiply, .fill = fill_levels},
    {"qconv", make_qconv, qconv, .fill = fill_qconv, .extra_turns = 3},
    {"dynamic_qconv", make_dynamic_qconv, .whole = dynamic_qconv, .fill = fill_dynamic_qconv},
    {"qpool", make_qpool, qpool, .fill = fill_levels},
    {0},
};
