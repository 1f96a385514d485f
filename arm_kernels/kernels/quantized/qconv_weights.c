/* Measures and packs the weights of a quantised convolution. */
#include "kernels/quantized/qconv.h"

#include <string.h>

/* The weights of one output. */
typedef struct {
    const uint8_t *first;
    ptrdiff_t tap_stride, input_stride;
    lite_levels levels;
} column;

static column column_of(const lite_program_step *step, const uint8_t *weights, const uint8_t *zeros,
                        size_t output) {
    const lite_view *view = &step->views[QCONV_WEIGHTS];
    const size_t outputs = view->shape[LITE_FILTER_OUTPUTS];
    return (column){
        weights + lite_offset(output / outputs, view->strides[LITE_FILTER_GROUPS]) +
            lite_offset(output % outputs, view->strides[LITE_FILTER_OUTPUTS]),
        view->strides[LITE_FILTER_TAPS], view->strides[LITE_FILTER_INPUTS],
        lite_levels_of(step, QCONV_WEIGHTS,
                       zeros[lite_offset(output, step->views[QCONV_WEIGHT_ZEROS].strides[0])])};
}

static void include(lite_weight_range *range, int weight) {
    range->low = weight < range->low ? weight : range->low;
    range->high = weight > range->high ? weight : range->high;
}

/* Returns the sum of the weights' sizes. Given constants, compilers make vectors of the loop. */
LITE_INLINE uint64_t measure(lite_weight_range *range, lite_levels levels, const uint8_t *bytes,
                             size_t count, ptrdiff_t stride) {
    uint8_t low = levels.zero, high = levels.zero;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t level = bytes[lite_offset(i, stride)] ^ levels.flip;
        low = level < low ? level : low;
        high = level > high ? level : high;
        total += (uint8_t)(level < levels.zero ? levels.zero - level : level - levels.zero);
    }
    include(range, low - levels.zero);
    include(range, high - levels.zero);
    return total;
}

static uint64_t measure_column(lite_weight_range *range, column c, size_t taps, size_t inputs) {
    enum { BLOCK = 256 };
    if (c.tap_stride == 1 && c.input_stride == (ptrdiff_t)taps) { /* as most files have them */
        c.input_stride = 1;
        inputs *= taps;
        taps = 1;
    }
    uint64_t total = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        const uint8_t *bytes = c.first + lite_offset(tap, c.tap_stride);
        size_t done = 0;
        for (; c.input_stride == 1 && done + BLOCK <= inputs; done += BLOCK)
            total += measure(range, c.levels, bytes + done, BLOCK, 1);
        total += measure(range, c.levels, bytes + done, inputs - done, c.input_stride);
    }
    return total;
}

lite_weight_range lite_qconv_weight_range(const lite_program_step *step) {
    const lite_view *weights = &step->views[QCONV_WEIGHTS],
                    *zeros = &step->views[QCONV_WEIGHT_ZEROS];
    if (!zeros->constant) return (lite_weight_range){-UINT8_MAX, UINT8_MAX, UINT64_MAX};
    lite_weight_range range = {.column_size = weights->constant ? 0 : UINT64_MAX};
    for (size_t output = 0; output < zeros->shape[0]; output++) {
        if (!weights->constant) {
            const uint8_t given = zeros->constant[lite_offset(output, zeros->strides[0])];
            const int zero = lite_levels_of(step, QCONV_WEIGHTS, given).zero;
            include(&range, -zero);
            include(&range, UINT8_MAX - zero);
            continue;
        }
        const column c = column_of(step, weights->constant, zeros->constant, output);
        const uint64_t total = measure_column(&range, c, weights->shape[LITE_FILTER_TAPS],
                                              weights->shape[LITE_FILTER_INPUTS]);
        range.column_size = total > range.column_size ? total : range.column_size;
    }
    return range;
}

/* Takes from a weight as much as a byte of the kernel holds. */
LITE_INLINE uint8_t take_byte(int *weight, int lowest) {
    const int part = *weight > INT8_MAX ? INT8_MAX : *weight < lowest ? lowest : *weight;
    *weight -= part;
    return (uint8_t)part;
}

/* Packs one tap of a column from place `k` of a run on, and returns its sum. Weights that pass a
 * byte's range leave the rest to later passes, `pass_bytes` apart. `width` is a constant. */
LITE_INLINE uint32_t pack_tap(const lite_qform *form, column c, size_t cols, size_t k, uint8_t *run,
                              size_t pass_bytes, size_t width) {
    const size_t lane_mask = form->kernel->lane_depth - 1;
    const size_t inputs = form->inputs, passes = form->passes;
    const int lowest = form->kernel->lowest_weight;
    uint32_t sum = 0;
    for (size_t input = 0; input < inputs; input++, k++) {
        int weight = (c.first[lite_offset(input, c.input_stride)] ^ c.levels.flip) - c.levels.zero;
        const size_t at = (k & ~lane_mask) * cols + (k & lane_mask);
        if (width == sizeof(int16_t)) {
            ((int16_t *)run)[at] = (int16_t)weight;
            continue;
        }
        sum += (uint32_t)weight;
        weight -= (int)form->shared_weight;
        /* Bounded by the passes, since weights that are fed may change while they are read. */
        for (size_t pass = 0; pass < passes; pass++)
            run[at + pass * pass_bytes] = take_byte(&weight, lowest);
    }
    return sum;
}

/* Returns the column's sum, which only kernels on bytes need. */
static uint32_t pack_column(const lite_qform *form, column c, size_t cols, size_t taps,
                            uint8_t *packed) {
    const size_t width = form->kernel->element_bytes;
    const size_t run_bytes = form->run_depth * cols * width;
    const uint8_t *first = c.first;
    uint32_t sum = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        uint8_t *run = packed + tap / form->run_taps * run_bytes;
        const size_t k = tap % form->run_taps * form->inputs;
        c.first = first + lite_offset(tap, c.tap_stride);
        sum += width == 1 ? pack_tap(form, c, cols, k, run, form->runs * run_bytes, 1)
                          : pack_tap(form, c, cols, k, run, 0, sizeof(int16_t));
    }
    return sum;
}

static uint32_t pack_channel(const lite_qform *form, column c, size_t taps, uint8_t *packed) {
    const lite_qproduct_functions *kernel = form->kernel;
    const size_t lines = kernel->lane_depth;
    uint32_t sum = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        int weight = (c.first[lite_offset(tap, c.tap_stride)] ^ c.levels.flip) - c.levels.zero;
        sum += (uint32_t)weight;
        for (size_t run = tap / form->run_taps; run < form->runs * form->passes;
             run += form->runs) {
            const size_t place = tap % form->run_taps;
            const size_t folded = lite_folds_last_run(form) && run + 1 == form->runs * form->passes
                                      ? place % lines
                                      : 0;
            const size_t stack = run / lines * form->run_taps + place - folded;
            const size_t at = (stack * lines + run % lines + folded) * kernel->panel_cols;
            if (kernel->element_bytes == 1)
                packed[at] = take_byte(&weight, kernel->lowest_weight);
            else
                ((int16_t *)packed)[at] = (int16_t)weight;
        }
    }
    return sum;
}

typedef uint16_t words __attribute__((vector_size(16), aligned(2), may_alias));

/* Winograd's transform of three weights: times 2 for small squares; for large ones times 24, but
 * the last point only times 6. */
LITE_INLINE void spread_weights(size_t side, words *points, size_t step, words a, words b,
                                words c) {
    if (side == LITE_SMALL_SQUARE) {
        points[0] = 2 * a;
        points[step] = a + b + c;
        points[2 * step] = a - b + c;
        points[3 * step] = 2 * c;
        return;
    }
    points[0] = 6 * a;
    points[step] = -(4 * (a + b + c));
    points[2 * step] = -(4 * (a - b + c));
    points[3 * step] = a + 2 * b + 4 * c;
    points[4 * step] = a - 2 * b + 4 * c;
    points[5 * step] = 6 * c;
}

/* Turns the nine runs of taps at the start of a panel into a run for each point. */
static void spread_panel(const lite_qform *form, size_t cols, words *runs) {
    const size_t run_bytes = form->run_depth * cols * sizeof(int16_t);
    const size_t side = form->side, reach = side + 2, run = run_bytes / sizeof(words);
    assert(run_bytes % sizeof(words) == 0);
    for (words *at = runs; at < runs + run; at++) {
        words rows[3][LITE_MOST_REACH];
        for (size_t y = 0; y < 3; y++)
            spread_weights(side, rows[y], 1, at[3 * y * run], at[(3 * y + 1) * run],
                           at[(3 * y + 2) * run]);
        for (size_t x = 0; x < reach; x++)
            spread_weights(side, at + x * run, reach * run, rows[0][x], rows[1][x], rows[2][x]);
    }
}

/* Where a run is filled up, the weights stay 0. */
static void pack_shared_weight(const lite_qform *form, uint8_t *weights) {
    const size_t cols = form->kernel->col_unit, depth = form->kernel->lane_depth;
    for (size_t run = 0; run < form->runs; run++, weights += form->run_depth * cols)
        for (size_t k = 0; k < form->run_taps * form->inputs; k++)
            for (size_t col = 0; col < cols; col++)
                weights[(k - k % depth) * cols + col * depth + k % depth] =
                    (uint8_t)form->shared_weight;
}

void lite_qconv_pack(const lite_program_step *step, uint8_t *const *data, size_t panel,
                     uint8_t *whole) {
    const lite_qform *form = &((const lite_qconv *)step->state)->form;
    const lite_qproduct_functions *kernel = form->kernel;
    const size_t group = panel / form->panels;
    const size_t first = panel % form->panels * kernel->panel_cols;
    uint8_t *packed = memset(whole + panel * form->panel_bytes, 0, form->panel_bytes);
    uint8_t *weights = packed + form->header_bytes;
    if (group == form->groups) {
        pack_shared_weight(form, weights);
        return;
    }
    const size_t cols = lite_packed_cols(form, panel % form->panels);
    for (size_t col = 0; col < lite_min(kernel->panel_cols, form->outputs - first); col++) {
        const column c = column_of(step, data[QCONV_WEIGHTS], data[QCONV_WEIGHT_ZEROS],
                                   group * form->outputs + first + col);
        const size_t taps = step->views[QCONV_WEIGHTS].shape[LITE_FILTER_TAPS];
        const size_t at = col * kernel->element_bytes;
        ((uint32_t *)packed)[col] =
            form->is_depthwise
                ? pack_channel(form, c, taps, weights + at)
                : pack_column(form, c, cols, taps, weights + at * kernel->lane_depth);
    }
    if (kernel->arrange)
        kernel->arrange(weights, lite_qform_run_count(form) * form->run_depth * kernel->panel_cols *
                                     kernel->element_bytes);
    if (form->side > 1) spread_panel(form, cols, (words *)weights);
}

static float multiplier_at(const lite_program_step *step, uint8_t *const *data, int view,
                           size_t output) {
    const uint8_t *at = data[view] + lite_offset(output, step->views[view].strides[0]);
    return lite_finite_multiplier(lite_load_float(at));
}

void lite_qconv_columns(const lite_program_step *step, uint8_t *const *data, const uint8_t *packed,
                        size_t panel, lite_qcolumns columns) {
    const lite_qconv *c = step->state;
    const lite_qform *form = &c->form;
    const lite_qproduct_functions *kernel = form->kernel;
    const lite_view *given_bias = &step->views[QCONV_BIAS];
    const size_t cols = kernel->panel_cols, first = panel % form->panels * cols;
    const uint32_t *weight_sums = (const uint32_t *)(packed + panel * form->panel_bytes);
    uint32_t per_weight = 0; /* words are staged about their zero point */
    if (kernel->element_bytes == 1 && c->rounder)
        per_weight = 1;
    else if (kernel->element_bytes == 1)
        per_weight = (uint32_t)(kernel->flip -
                                lite_levels_of(step, LITE_INPUT, *data[QCONV_INPUT_ZERO]).zero);
    for (size_t i = 0; i < cols; i++) {
        const size_t output = panel / form->panels * form->outputs + first + i;
        columns.bias[i] = 0;
        columns.multipliers[i] = columns.offsets[i] = 0;
        if (first + i >= form->outputs) continue;
        columns.multipliers[i] = multiplier_at(step, data, QCONV_MULTIPLIERS, output);
        if (c->rounder && data[DYNAMIC_SCALES])
            columns.multipliers[i] *= multiplier_at(step, data, DYNAMIC_SCALES, output);
        if (given_bias->dtype == LITE_FLOAT32)
            columns.offsets[i] = multiplier_at(step, data, QCONV_BIAS, output);
        else
            memcpy(&columns.bias[i], data[QCONV_BIAS] + lite_offset(output, given_bias->strides[0]),
                   sizeof(uint32_t));
        columns.bias[i] += per_weight * weight_sums[i];
    }
}
