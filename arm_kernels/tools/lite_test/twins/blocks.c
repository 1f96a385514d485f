#include "tools/lite_test/twins/values.h"
#include "tools/lite_test/window_cases.h"

static test_view constant(test_view view) {
    view.is_constant = true;
    return view;
}

static void add_blocks(uint64_t *random, test_step *step, size_t outputs, size_t depth) {
    const size_t bits = random_choice(random, 0, 2) ? 8 : 4, size = 16 * random_size(random, 2, 4);
    const size_t blocks = (depth + size - 1) / size, zeros = random_choice(random, 0, 3);
    step->params[BLOCKS_BITS] = (int64_t)bits;
    step->views[BLOCKS_WEIGHTS] =
        constant(typed_view(LITE_UINT8, 3, (size_t[]){outputs, blocks, size * bits / 8}, 0));
    step->views[BLOCKS_SCALES] = constant(view_of(2, (size_t[]){outputs, blocks}, 0));
    if (zeros == 1) step->views[BLOCKS_ZEROS] = step->views[BLOCKS_SCALES];
    if (zeros == 2)
        step->views[BLOCKS_ZEROS] =
            constant(typed_view(LITE_UINT8, 2, (size_t[]){outputs, (blocks * bits + 7) / 8}, 0));
}

/* Weights come out near 1. Half the time, bfloat16 holds the scales. */
static void fill_blocks(const test_step *step, uint64_t *random, bool is_timed) {
    const bool are_short = is_timed || random_below(random, 2);
    const float levels = (float)(1 << step->params[BLOCKS_BITS]);
    place at = {0};
    do {
        float *scale = element_at(&step->views[BLOCKS_SCALES], at);
        *scale = (are_short ? rintf(*scale * 256) / 256 : *scale) * 4 / levels;
        if (step->views[BLOCKS_ZEROS].dtype == LITE_FLOAT32)
            *(float *)element_at(&step->views[BLOCKS_ZEROS], at) += levels / 2;
    } while (next_place(&step->views[BLOCKS_SCALES], at));
}

static int level_in(const uint8_t *bytes, ptrdiff_t index, int64_t bits) {
    return bits == 8 ? bytes[index] : index % 2 ? bytes[index / 2] / 16 : bytes[index / 2] % 16;
}

static ptrdiff_t block_size(const test_step *step) {
    return length_of(step, BLOCKS_WEIGHTS, 2) * 8 / (ptrdiff_t)step->params[BLOCKS_BITS];
}

static double weight_at(const test_step *step, ptrdiff_t output, ptrdiff_t k) {
    const int64_t bits = step->params[BLOCKS_BITS];
    const place block = {output, k / block_size(step)}, row = {output};
    const test_view *zeros = &step->views[BLOCKS_ZEROS];
    double zero = bits == 8 ? 128 : 8;
    if (zeros->dtype == LITE_FLOAT32) zero = float_at(step, BLOCKS_ZEROS, block);
    if (zeros->dtype == LITE_UINT8) zero = level_in(element_at(zeros, row), block[1], bits);
    const int level = level_in(element_at(&step->views[BLOCKS_WEIGHTS], row), k, bits);
    return (level - zero) * float_at(step, BLOCKS_SCALES, block);
}

static test_step make_block_matmul(uint64_t *random) {
    const bool is_tall = !random_choice(random, 1, 12);
    const size_t rows = is_tall                       ? 150
                        : random_choice(random, 1, 3) ? random_size(random, 48, 36)
                                                      : 1;
    const size_t outputs = random_size(random, 128, is_tall ? 3 : 40);
    const size_t depth = is_tall ? 900 : random_size(random, 256, 150);
    test_step step = {.products = depth, .max_diff = 2e-6 * sqrt((double)depth)};
    step.views[LITE_RESULT] = view_of(2, (size_t[]){rows, outputs}, random_choice(random, 0, 2));
    step.views[LITE_INPUT] = view_of(2, (size_t[]){rows, depth}, random_choice(random, 0, 2));
    add_blocks(random, &step, outputs, depth);
    step.views[BLOCK_MATMUL_BIAS] = view_of(1, &outputs, 0);
    if (random_choice(random, 0, 2)) step.views[BLOCK_MATMUL_SCALES] = view_of(1, &outputs, 0);
    step.params[BLOCK_MATMUL_ROUNDS_INPUT] = (int64_t)random_choice(random, 1, 2);
    add_epilogue(random, &step, BLOCK_MATMUL_EPILOGUE, BLOCK_MATMUL_RESIDUAL);
    return step;
}

static double block_matmul(const test_step *step, const place at) {
    const ptrdiff_t depth = length_of(step, LITE_INPUT, 1), span = block_size(step) % 32 ? 16 : 32;
    const float *inputs = element_at(&step->views[LITE_INPUT], (place){at[0]});
    double sum = 0;
    for (ptrdiff_t first = 0; first < depth; first += span) {
        const ptrdiff_t end = first + span < depth ? first + span : depth;
        float largest = 0x1p-100f;
        for (ptrdiff_t k = first; k < end; k++) largest = fmaxf(largest, fabsf(inputs[k]));
        for (ptrdiff_t k = first; k < end; k++) {
            const double rounded = (double)rintf(inputs[k] * (127 / largest)) * largest / 127;
            sum += (step->params[BLOCK_MATMUL_ROUNDS_INPUT] ? rounded : inputs[k]) *
                   weight_at(step, at[1], k);
        }
    }
    if (has_view(step, BLOCK_MATMUL_SCALES))
        sum *= float_at(step, BLOCK_MATMUL_SCALES, (place){at[1]});
    sum += float_at(step, BLOCK_MATMUL_BIAS, (place){at[1]});
    return finished(step, BLOCK_MATMUL_EPILOGUE, BLOCK_MATMUL_RESIDUAL, at, sum);
}

static test_step make_block_gather(uint64_t *random) {
    const size_t rows = random_size(random, 128, 9), depth = random_size(random, 512, 150);
    test_step step = {.products = 1};
    step.views[LITE_RESULT] = view_of(2, (size_t[]){rows, depth}, 0);
    step.views[LITE_INPUT] =
        typed_view(random_choice(random, 0, 2) ? LITE_INT32 : LITE_INT64, 1, &rows, 0);
    add_blocks(random, &step, random_size(random, 1000, 40), depth);
    return step;
}

static void fill_block_gather(const test_step *step, uint64_t *random, bool is_timed) {
    const test_view *indices = &step->views[LITE_INPUT];
    const size_t outputs = step->views[BLOCKS_WEIGHTS].shape[0];
    fill_blocks(step, random, is_timed);
    for (place at = {0}; at[0] < length_of(step, LITE_INPUT, 0); at[0]++)
        write_value(indices->dtype, element_at(indices, at),
                    real_value((double)random_below(random, 2 * outputs) - (double)outputs));
}

static double block_gather(const test_step *step, const place at) {
    const ptrdiff_t index = (ptrdiff_t)value_at(step, LITE_INPUT, (place){at[0]}).real;
    return weight_at(step, index < 0 ? index + length_of(step, BLOCKS_WEIGHTS, 0) : index, at[1]);
}

const step_maker blocks_steps[] = {
    {"block_matmul", make_block_matmul, block_matmul, .fill = fill_blocks, .extra_turns = 2},
    {"block_gather", make_block_gather, block_gather, .fill = fill_block_gather},
    {0},
};
