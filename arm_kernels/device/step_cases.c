/* Random and typical sizes for each kind of step. */
#include "device/step_cases.h"

static size_t size(uint64_t *random, size_t typical, size_t most) {
    return random ? 1 + random_below(random, random_below(random, 4) ? most : (most + 7) / 8)
                  : typical;
}

static size_t choice(uint64_t *random, size_t typical, size_t count) {
    return random ? random_below(random, count) : typical;
}

/* `gap` elements lie between one row and the next. */
static test_view view_of(int rank, const size_t *shape, size_t gap) {
    test_view view = {rank, .element_bytes = sizeof(float)};
    size_t stride = sizeof(float);
    for (int i = rank - 1; i >= 0; i--) {
        view.shape[i] = shape[i], view.strides[i] = (ptrdiff_t)stride;
        stride *= shape[i] + (i == rank - 1 ? gap : 0);
    }
    return view;
}

static test_view swapped(test_view view, int a, int b) {
    const test_view old = view;
    view.shape[a] = old.shape[b], view.strides[a] = old.strides[b];
    view.shape[b] = old.shape[a], view.strides[b] = old.strides[a];
    return view;
}

static test_step make_elementwise(uint64_t *random) {
    const size_t shape[] = {size(random, 1, 3), size(random, 256, 40), size(random, 768, 260)};
    const int64_t opcode = 1 + (int64_t)choice(random, LITE_OP_TANH - 1, LITE_OP_COUNT - 1);
    test_step step = {LITE_STEP_ELEMENTWISE, 4, 4, .params = {opcode, 0, 1, 2}};
    for (int v = 0; v < 4; v++) {
        size_t own[3];
        for (int i = 0; i < 3; i++) own[i] = v && choice(random, 1, 4) == 0 ? 1 : shape[i];
        step.views[v] = view_of(3, own, choice(random, 0, 4) / 3);
        for (int i = 0; i < 3; i++)
            if (own[i] != shape[i]) step.views[v].shape[i] = shape[i], step.views[v].strides[i] = 0;
    }
    return step;
}

static test_step make_reduce(uint64_t *random) {
    const size_t outer = size(random, 64, 3),
                 inner = choice(random, 0, 2) ? size(random, 1, 40) : 1;
    const size_t length = size(random, 4096, 20000 / inner);
    return (test_step){LITE_STEP_REDUCE,
                       2,
                       1,
                       {view_of(3, (size_t[]){outer, 1, inner}, 0),
                        view_of(3, (size_t[]){outer, length, inner}, 0)},
                       {(int64_t)choice(random, LITE_FOLD_SUM, LITE_FOLD_COUNT)},
                       length};
}

static test_step make_gather(uint64_t *random) {
    const size_t count = size(random, 128, 20), inner = size(random, 384, 20),
                 length = size(random, 1000, 9);
    test_step step = {LITE_STEP_GATHER,
                      3,
                      0,
                      {view_of(2, (size_t[]){count, inner}, 0),
                       swapped(view_of(3, (size_t[]){1, length, inner}, 0), 1, 2)}};
    const bool whole_rows = choice(random, 1, 2);
    step.views[1].shape[0] = count, step.views[1].strides[0] = 0;
    step.views[2] = view_of(2, (size_t[]){count, whole_rows ? 1 : inner}, 0);
    if (whole_rows) step.views[2].shape[1] = inner, step.views[2].strides[1] = 0;
    return step;
}

static test_step make_matmul(uint64_t *random) {
    const bool is_deep = choice(random, 1, 8) == 0, is_tall = !is_deep && choice(random, 1, 8) == 0;
    const size_t batch = size(random, 1, 2), m = size(random, 120, is_tall ? 1300 : 20),
                 n = size(random, 128, is_tall ? 20 : 70);
    const size_t k = size(random, 256, is_deep ? 900 : is_tall ? 6 : 30);
    const test_view b = choice(random, 0, 2) ? swapped(view_of(3, (size_t[]){batch, n, k}, 0), 1, 2)
                                             : view_of(3, (size_t[]){batch, k, n}, 0);
    return (test_step){LITE_STEP_MATMUL,
                       3 + (int)choice(random, 0, 2),
                       0,
                       {view_of(3, (size_t[]){batch, m, n}, choice(random, 0, 2)),
                        view_of(3, (size_t[]){batch, m, k}, choice(random, 0, 2)), b,
                        view_of(3, (size_t[]){batch, m, 1}, 0)},
                       .products = k};
}

/* Sets the window, and the lengths of the input and the result along D, H and W. */
static size_t make_window(uint64_t *random, test_step *step, size_t *in, size_t *out) {
    size_t taps = 1;
    for (int i = 0; i < 3; i++) {
        const bool is_flat = !i && choice(random, 1, 4);
        const size_t kernel = is_flat ? 1 : size(random, 3, 3), stride = size(random, 1, 2),
                     dilation = size(random, 1, 2);
        const size_t before = choice(random, !is_flat, kernel),
                     after = choice(random, !is_flat, kernel);
        const size_t reach = (kernel - 1) * dilation + 1;
        in[i] = is_flat ? 1 : reach - 1 + size(random, 12, i == 2 ? 14 : 3);
        out[i] = (in[i] + before + after - reach) / stride + 1;
        const size_t params[5] = {kernel, stride, dilation, before, after};
        for (int j = 0; j < 5; j++) step->params[step->param_count++] = (int64_t)params[j];
        taps *= kernel;
    }
    return step->products = taps;
}

static test_step make_sliding(uint64_t *random, lite_step_kind kind, size_t inputs,
                              size_t outputs) {
    test_step step = {kind, 4};
    const size_t batch = size(random, 1, 2);
    size_t in[5] = {batch, 0, 0, 0, inputs}, out[5] = {batch, 0, 0, 0, outputs};
    const size_t taps = make_window(random, &step, in + 1, out + 1);
    step.views[0] = view_of(5, out, choice(random, 0, 2));
    step.views[1] = view_of(5, in, choice(random, 0, 2));
    step.views[2] = view_of(5, (size_t[]){1, 1, 1, taps, outputs}, 0);
    step.views[3] = view_of(5, (size_t[]){1, 1, 1, 1, outputs}, 0);
    step.param_count += 6, step.params[18] = 0x3ff0000000000000; /* an epilogue with a gain of 1 */
    return step;
}

static test_step make_conv(uint64_t *random) {
    const size_t groups = size(random, 1, 2), inputs = size(random, 32, 9),
                 outputs = size(random, 64, 36);
    test_step step = make_sliding(random, LITE_STEP_CONV, groups * inputs, groups * outputs);
    step.views[2] =
        swapped(view_of(5, (size_t[]){1, groups, outputs, inputs, step.products}, 0), 2, 4);
    step.products *= inputs;
    return step;
}

static test_step make_depthwise(uint64_t *random) {
    const size_t channels = size(random, 256, 45);
    return make_sliding(random, LITE_STEP_DEPTHWISE, channels, channels);
}

static test_step make_pool(uint64_t *random) {
    test_step step = make_depthwise(random);
    step.kind = LITE_STEP_POOL, step.view_count = 2, step.param_count = 15;
    step.params[step.param_count++] = (int64_t)choice(random, LITE_POOL_MAX, LITE_POOL_COUNT);
    return step;
}

static test_step make_col2im(uint64_t *random) {
    test_step step = {LITE_STEP_COL2IM, 2};
    size_t images[4] = {size(random, 128, 4)}, columns[5] = {images[0]};
    columns[1] = make_window(random, &step, images + 1, columns + 2);
    step.views[0] = view_of(4, images, 0), step.views[1] = view_of(5, columns, 0);
    return step;
}

static test_step make_softmax(uint64_t *random) {
    const test_view rows = view_of(2, (size_t[]){size(random, 128, 5), size(random, 768, 1500)}, 0);
    return (test_step){LITE_STEP_SOFTMAX, 2, 0, {rows, rows}};
}

static test_step make_layer_norm(uint64_t *random) {
    const test_view rows = make_softmax(random).views[0],
                    row = view_of(2, (size_t[]){1, rows.shape[1]}, 0);
    const union {
        double value;
        int64_t bits;
    } epsilon = {1e-5};
    return (test_step){LITE_STEP_LAYER_NORM, 4, 1, {rows, rows, row, row}, {epsilon.bits}};
}

const step_maker step_makers[] = {
    {"elementwise", make_elementwise},
    {"reduce", make_reduce},
    {"gather", make_gather},
    {"matmul", make_matmul},
    {"conv", make_conv},
    {"depthwise", make_depthwise},
    {"pool", make_pool},
    {"col2im", make_col2im},
    {"softmax", make_softmax},
    {"layer_norm", make_layer_norm},
    {0},
};
