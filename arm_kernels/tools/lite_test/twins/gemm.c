#include "tools/lite_test/window_cases.h"

#include <math.h>

static test_step make_matmul(uint64_t *random) {
    const bool is_deep = random_choice(random, 1, 8) == 0,
               is_tall = !is_deep && random_choice(random, 1, 8) == 0;
    const size_t batch = random_size(random, 1, 2),
                 m = random_size(random, 120, is_tall ? 1300 : 20),
                 n = random_size(random, 128, is_tall ? 20 : 70);
    const size_t k = random_size(random, 256, is_deep ? 900 : is_tall ? 6 : 30);
    test_step step = {.products = k};
    step.views[LITE_RESULT] = view_of(3, (size_t[]){batch, m, n}, random_choice(random, 0, 2));
    step.views[LITE_INPUT] = view_of(3, (size_t[]){batch, m, k}, random_choice(random, 0, 2));
    const size_t matrices = random_choice(random, 0, 2) ? 1 : batch;
    const test_view b = random_choice(random, 0, 2)
                            ? swapped(view_of(3, (size_t[]){matrices, n, k}, 0), 1, 2)
                            : view_of(3, (size_t[]){matrices, k, n}, 0);
    step.views[GEMM_WEIGHTS] = often_constant(random, matrices < batch ? repeated(b, 0, batch) : b);
    const size_t bias = random_choice(random, 0, 3);
    if (bias == 1) step.views[GEMM_BIAS] = view_of(1, &n, 0);
    if (bias == 2) step.views[GEMM_ROW_BIAS] = view_of(3, (size_t[]){batch, m, 1}, 0);
    if (random_choice(random, 0, 2))
        step.views[GEMM_SCALES] = often_constant(random, view_of(1, &n, 0));
    add_epilogue(random, &step, MATMUL_EPILOGUE, GEMM_RESIDUAL);
    return step;
}

static double matmul(const test_step *step, const place at) {
    const ptrdiff_t matrix = at[0], row = at[1], col = at[2];
    double sum = 0;
    for (ptrdiff_t k = 0; k < length_of(step, LITE_INPUT, 2); k++)
        sum += float_at(step, LITE_INPUT, (place){matrix, row, k}) *
               float_at(step, GEMM_WEIGHTS, (place){matrix, k, col});
    if (has_view(step, GEMM_SCALES)) sum *= float_at(step, GEMM_SCALES, (place){col});
    if (has_view(step, GEMM_BIAS)) sum += float_at(step, GEMM_BIAS, (place){col});
    if (has_view(step, GEMM_ROW_BIAS))
        sum += float_at(step, GEMM_ROW_BIAS, (place){matrix, row, 0});
    return finished(step, MATMUL_EPILOGUE, GEMM_RESIDUAL, at, sum);
}

/* The weights are stored as in ONNX, or with their outputs last. */
static void add_weights(uint64_t *random, test_step *step, size_t groups, bool is_constant) {
    const size_t inputs = step->views[LITE_INPUT].shape[4] / groups,
                 channels = step->views[LITE_RESULT].shape[4], outputs = channels / groups,
                 taps = step->products;
    const test_view each = view_of(5, (size_t[]){1, 1, 1, 1, channels}, 0);
    test_view *weights = &step->views[GEMM_WEIGHTS];
    *weights = random_choice(random, 1, 4)
                   ? swapped(view_of(5, (size_t[]){1, groups, outputs, inputs, taps}, 0), 2, 4)
                   : view_of(5, (size_t[]){1, groups, taps, inputs, outputs}, 0);
    weights->is_constant = is_constant;
    step->views[GEMM_BIAS] = often_constant(random, each);
    add_epilogue(random, step, CONV_EPILOGUE, GEMM_RESIDUAL);
    if (random_choice(random, 0, 2)) {
        step->views[GEMM_SCALES] = each;
        step->views[GEMM_SCALES].is_constant = is_constant;
    }
    step->products *= inputs;
    const bool may_transform = is_constant && window_param(step, 1, LITE_AXIS_SIZE) == 3 &&
                               window_param(step, 2, LITE_AXIS_SIZE) == 3;
    if (may_transform) step->max_diff = 2e-5 * sqrt((double)step->products);
}

/* A square window at stride 1, over one image or two. */
static test_step make_square(uint64_t *random, size_t size, size_t height, size_t width,
                             size_t inputs, size_t outputs) {
    test_step step = {.products = size * size};
    const size_t batch = random_size(random, 1, 2);
    size_t in[5] = {batch, 1, height, width, inputs}, out[5] = {batch, 1, height, width, outputs};
    for (int axis = 1; axis < 4; axis++) {
        const size_t taps = axis == 1 ? 1 : size, before = random_choice(random, taps / 2, taps);
        set_window_axis(&step, axis - 1, taps, 1, 1, before, taps - 1 - before);
    }
    step.views[LITE_RESULT] = view_of(5, out, random_choice(random, 0, 2));
    step.views[LITE_INPUT] = view_of(5, in, random_choice(random, 0, 2));
    return step;
}

static test_step make_pointwise(uint64_t *random) {
    const bool is_deep = !random_choice(random, 1, 6);
    const size_t height = random_size(random, 10, 3),
                 width = random_size(random, 12, is_deep ? 4 : 30);
    const bool suits_dots = !random_choice(random, 1, 2); /* on every set */
    const size_t inputs = 32 * suits_dots + random_size(random, 256, is_deep ? 1100 : 50);
    const size_t outputs = random_size(random, 128, suits_dots ? 3 : 70);
    test_step step = make_square(random, 1, height, width, inputs, outputs);
    add_weights(random, &step, 1, random_choice(random, 1, 2));
    return step;
}

/* Every set chooses Winograd's algorithm for these, with squares of 4 on the smaller image and of 6
 * on the larger, which may cut them short. The channels fill the widest vectors. */
static test_step make_winograd(uint64_t *random) {
    const bool is_large = random_choice(random, 1, 2);
    const size_t height = (is_large ? 12 : 8) - random_choice(random, 0, 2),
                 width = (is_large ? 12 : 16) - random_choice(random, 0, 2);
    const size_t inputs = 15 + random_size(random, 17, 11),
                 outputs = 15 + random_size(random, 17, 9);
    test_step step = make_square(random, 3, height, width, inputs, outputs);
    add_weights(random, &step, 1, true);
    return step;
}

static void put_channels_first(test_view *image) {
    const size_t *shape = image->shape;
    *image = view_of(5, (size_t[]){shape[4], shape[0], shape[1], shape[2], shape[3]}, 0);
    for (int axis = 0; axis < 4; axis++) *image = swapped(*image, axis, axis + 1);
}

/* A network's first layer, on the planes of a photo. */
static test_step make_stem(uint64_t *random) {
    const size_t stride = random_size(random, 2, 2), width = 9 + random_size(random, 23, 12);
    test_step step = make_square(random, 3, random_size(random, 8, 3), width,
                                 random_size(random, 3, 3), random_size(random, 32, 66));
    set_window_axis(&step, 2, 3, stride, 1, 1, 1);
    step.views[LITE_INPUT].shape[3] = stride * width;
    put_channels_first(&step.views[LITE_INPUT]);
    add_weights(random, &step, 1, true);
    return step;
}

static test_step make_conv(uint64_t *random) {
    if (random_choice(random, 0, 8) == 1) return make_stem(random);
    if (!random_choice(random, 1, 3)) return make_winograd(random);
    if (!random_choice(random, 1, 2)) return make_pointwise(random);
    const size_t groups = random_size(random, 1, 2), outputs = random_size(random, 64, 36);
    const size_t inputs = random_choice(random, 0, 3) ? 4 * random_size(random, 8, 3) /* quads */
                                                      : random_size(random, 32, 9);
    test_step step = make_sliding(random, groups * inputs, groups * outputs);
    test_view *input = &step.views[LITE_INPUT];
    if (groups * inputs <= 4 && random_choice(random, 0, 2)) put_channels_first(input);
    add_weights(random, &step, groups, random_choice(random, 1, 2));
    return step;
}

static void zero_square(const test_view *image, const place corner, ptrdiff_t side) {
    place at = {0};
    do {
        const ptrdiff_t down = at[2] - corner[2], across = at[3] - corner[3];
        if (down >= 0 && down < side && across >= 0 && across < side)
            *(float *)element_at(image, at) = 0;
    } while (next_place(image, at));
}

/* Zeros, and one input that must not reach the results of other windows. */
static void fill_conv(const test_step *step, uint64_t *random, bool is_timed) {
    /* In a tile that the edge cuts short, all windows may hold the outlier, and err as it allows.
     */
    enum { MARGIN = 5 };
    const test_view *input = &step->views[LITE_INPUT];
    if (is_timed || input->shape[2] <= MARGIN || input->shape[3] <= MARGIN) return;
    place at = {0};
    for (int axis = 2; axis < 5; axis++)
        at[axis] = (ptrdiff_t)random_below(random, input->shape[axis]);
    zero_square(input, at, (ptrdiff_t)random_below(random, 6));
    for (int axis = 2; axis < 4; axis++)
        at[axis] = (ptrdiff_t)random_below(random, input->shape[axis] - MARGIN);
    const float outliers[] = {1, -1e6f, INFINITY, NAN};
    /* The twin's activations are for finite numbers. */
    const bool is_linear =
        step->params[CONV_EPILOGUE + LITE_EPILOGUE_ACTIVATION] == LITE_ACTIVATION_NONE;
    *(float *)element_at(input, at) = outliers[random_below(random, is_linear ? 4 : 2)];
}

static double conv(const test_step *step, const place at) {
    const ptrdiff_t inputs = length_of(step, GEMM_WEIGHTS, 3),
                    outputs = length_of(step, GEMM_WEIGHTS, 4), group = at[4] / outputs;
    const place channel = {0, 0, 0, 0, at[4]};
    double sum = 0;
    place from;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        if (!find_tap(step, at, tap, from)) continue;
        for (ptrdiff_t i = 0; i < inputs; i++) {
            from[4] = group * inputs + i;
            sum += float_at(step, LITE_INPUT, from) *
                   float_at(step, GEMM_WEIGHTS, (place){0, group, tap, i, at[4] % outputs});
        }
    }
    if (has_view(step, GEMM_SCALES)) sum *= float_at(step, GEMM_SCALES, channel);
    return finished(step, CONV_EPILOGUE, GEMM_RESIDUAL, at,
                    sum + float_at(step, GEMM_BIAS, channel));
}

const step_maker gemm_steps[] = {
    {"matmul", make_matmul, matmul},
    {"conv", make_conv, conv, .fill = fill_conv, .extra_turns = 5},
    {0},
};
