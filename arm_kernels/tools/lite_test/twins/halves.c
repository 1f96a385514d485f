/* Steps on fp16. Most are the fp32 cases with some views narrowed, and have the same twins. */
#include "tools/lite_test/twins/values.h"

static const step_maker *maker_named(const char *name) {
    for (const step_maker *const *family = step_families; *family; family++)
        for (const step_maker *maker = *family; maker->name; maker++)
            if (!strcmp(maker->name, name)) return maker;
    assert(false);
    return NULL;
}

static void narrow(test_view *view) {
    if (view->dtype != LITE_FLOAT32) return;
    view->dtype = LITE_FLOAT16;
    view->element_bytes /= 2;
    for (int axis = 0; axis < view->rank; axis++) view->strides[axis] /= 2;
}

/* From -0.5 to 0.5, as floats are. */
static void fill_halves(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    for (const test_view *view = step->views; view < step->views + TEST_VIEWS; view++)
        for (size_t at = 0; view->dtype == LITE_FLOAT16 && at < span_of(view); at += 2)
            write_value(LITE_FLOAT16, view->data + at,
                        real_value((double)random_below(random, 4096) / 4096 - 0.5));
}

/* A product of fp32 may have its weights in halves, if they are packed at load. */
static bool may_widen_weights(const test_step *step, bool has_scales) {
    const test_view *weights = &step->views[GEMM_WEIGHTS];
    const test_view *companion = &step->views[has_scales ? GEMM_SCALES : DEPTHWISE_BIAS];
    return weights->is_constant && (weights->shape[0] == 1 || !weights->strides[0]) &&
           (companion->is_constant || !companion->element_bytes);
}

/* A convolution narrows an image of few channels by itself, if that has planes or whole pixels. */
static bool may_narrow_input(const test_step *step) {
    const test_view *image = &step->views[LITE_INPUT];
    const size_t channels = image->shape[4], floats = (size_t)image->strides[3] / sizeof(float);
    return channels <= 4 && image->shape[1] == 1 && step->views[LITE_RESULT].shape[1] == 1 &&
           (floats == 1 || (floats == channels && image->strides[4] == sizeof(float)));
}

static test_step make_product(uint64_t *random, const char *name, bool has_scales) {
    test_step step = maker_named(name)->make(random);
    if (may_widen_weights(&step, has_scales) && !random_choice(random, 1, 4)) {
        narrow(&step.views[GEMM_WEIGHTS]);
        return step;
    }
    if (has_scales) step.views[GEMM_SCALES] = (test_view){0};
    const bool spares_input =
        !strcmp(name, "conv") && may_narrow_input(&step) && random_choice(random, 1, 2);
    for (int v = 0; v < TEST_VIEWS; v++)
        if (v != LITE_INPUT || !spares_input) narrow(&step.views[v]);
    const bool may_transform = step.max_diff != 0;
    step.max_diff = 2e-3 + (may_transform ? 5e-3 : 8e-4) * sqrt((double)step.products);
    return step;
}

static test_step make_matmul(uint64_t *random) { return make_product(random, "matmul", true); }

static bool suits_quads(const test_step *conv) {
    const test_view *weights = &conv->views[GEMM_WEIGHTS];
    const size_t inputs = weights->shape[3], outputs = weights->shape[4];
    return conv->views[LITE_RESULT].dtype == LITE_FLOAT16 && weights->is_constant && inputs >= 16 &&
           inputs % 4 == 0 && outputs >= 4 && outputs <= 20 && weights->shape[2] == 1;
}

/* Few would suit AVX-512's narrow tile by chance. */
static test_step make_conv(uint64_t *random) {
    const bool wants_quads = !random_choice(random, 1, 6);
    test_step step;
    do step = make_product(random, "conv", true);
    while (wants_quads && !suits_quads(&step));
    return step;
}

static test_step make_depthwise(uint64_t *random) {
    return make_product(random, "depthwise", false);
}

static test_step make_pool(uint64_t *random) {
    test_step step = maker_named("pool")->make(random);
    narrow(&step.views[LITE_RESULT]);
    narrow(&step.views[LITE_INPUT]);
    step.max_diff = 0x1p-12; /* the last place of the largest result */
    return step;
}

static test_step make_attention(uint64_t *random) {
    test_step step = maker_named("attention")->make(random);
    const int operands[] = {LITE_RESULT, LITE_INPUT, ATTENTION_KEYS, ATTENTION_VALUES};
    for (size_t i = 0; i < LITE_COUNT(operands); i++) narrow(&step.views[operands[i]]);
    step.max_diff = 0x1p-12;
    return step;
}

static void fill_attention(const test_step *step, uint64_t *random, bool is_timed) {
    maker_named("attention")->fill(step, random, is_timed);
    fill_halves(step, random, is_timed);
}

/* The input, the result or both are halves. `last_place` is that of the largest result. */
static test_step make_rows(uint64_t *random, const char *name, double last_place) {
    test_step step = maker_named(name)->make(random);
    const size_t spared = random_choice(random, 2, 3);
    if (spared != LITE_INPUT) narrow(&step.views[LITE_INPUT]);
    if (spared == LITE_RESULT) return step;
    narrow(&step.views[LITE_RESULT]);
    step.max_diff = last_place;
    return step;
}

static test_step make_softmax(uint64_t *random) {
    test_step step = make_rows(random, "softmax", 0x1p-9);
    step.max_diff /= (double)step.views[LITE_INPUT].shape[1];
    return step;
}

static test_step make_log_softmax(uint64_t *random) {
    return make_rows(random, "log_softmax", 0x1p-7);
}

static test_step make_layer_norm(uint64_t *random) {
    return make_rows(random, "layer_norm", 0x1p-9);
}

/* Products are left out, as their terms would have to stay near 1. */
static test_step make_reduce(uint64_t *random) {
    test_step step;
    do step = maker_named("reduce")->make(random);
    while (step.views[LITE_INPUT].dtype != LITE_FLOAT32 ||
           step.params[REDUCE_FOLD] == LITE_FOLD_PROD);
    narrow(&step.views[LITE_INPUT]);
    return step;
}

/* One instruction and then + 1.5, in fp16 or fp32; or only a cast. */
static test_step make_narrowing(uint64_t *random) {
    static const lite_opcode opcodes[] = {LITE_OP_MULTIPLY, LITE_OP_ADD,     LITE_OP_SUBTRACT,
                                          LITE_OP_MAXIMUM,  LITE_OP_MINIMUM, LITE_OP_MULTIPLY_ADD,
                                          LITE_OP_DIVIDE,   LITE_OP_IDENTITY};
    enum { A, B, C, VALUE, TERM };
    const lite_opcode opcode = opcodes[random_choice(random, 0, LITE_COUNT(opcodes))];
    const bool casts = opcode == LITE_OP_IDENTITY;
    const lite_dtype type = casts || random_choice(random, 0, 2) ? LITE_FLOAT32 : LITE_FLOAT16;
    test_step step = like_views(random, casts ? 2 : 4,
                                (lite_dtype[]){LITE_FLOAT16, type, LITE_FLOAT16, LITE_FLOAT16});
    step.params[ELEMENTWISE_ARITHMETIC] = type;
    step.max_diff = 1e-9; /* only the sign of a zero may differ */
    add_instruction(&step, opcode, A, casts ? A : B, casts ? A : C);
    if (casts) return step;
    add_instruction(&step, LITE_OP_CONSTANT, 0x3ff8000000000000, 0, 0);
    add_instruction(&step, LITE_OP_ADD, VALUE, TERM, 0);
    return step;
}

static void fill_quarters(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    for (int v = LITE_INPUT; has_view(step, v); v++) fill_values(&step->views[v], random, 0);
}

static void run_twin_of(const char *name, const test_step *step) {
    run_twin(maker_named(name), step);
}

static void matmul(const test_step *step) { run_twin_of("matmul", step); }
static void conv(const test_step *step) { run_twin_of("conv", step); }
static void depthwise(const test_step *step) { run_twin_of("depthwise", step); }
static void pool(const test_step *step) { run_twin_of("pool", step); }
static void softmax(const test_step *step) { run_twin_of("softmax", step); }
static void log_softmax(const test_step *step) { run_twin_of("log_softmax", step); }
static void layer_norm(const test_step *step) { run_twin_of("layer_norm", step); }
static void reduce(const test_step *step) { run_twin_of("reduce", step); }
static void attention(const test_step *step) { run_twin_of("attention", step); }
static void elementwise(const test_step *step) { run_twin_of("elementwise", step); }

#define IN_HALVES(name, turns)                                                                     \
    {"half_" #name,       make_##name,          .whole = name,                                     \
     .fill = fill_halves, .extra_turns = turns, .kind = #name}

const step_maker halves_steps[] = {
    IN_HALVES(matmul, 0),
    IN_HALVES(conv, 3),
    IN_HALVES(depthwise, 1),
    IN_HALVES(pool, 0),
    IN_HALVES(softmax, 0),
    IN_HALVES(log_softmax, 0),
    IN_HALVES(layer_norm, 0),
    IN_HALVES(reduce, 0),
    {"half_attention", make_attention, .whole = attention, .fill = fill_attention,
     .kind = "attention"},
    {"narrowing", make_narrowing, .whole = elementwise, .fill = fill_quarters, .extra_turns = 2},
    {0},
};
