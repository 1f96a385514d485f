/* A depthwise product that reads its input where it lies, for sets with 32 registers and vpdpbusd.
 *
 * It slides along a row. At each place it stacks four lines of the window, so that one instruction
 * multiplies a tap of each, and adds that to every result whose window has the place. Where there
 * are too few channels for a vector, its parts hold different rows. */
#include "kernels/quantized/ends.h"

enum { LINES = 4, MOST_STACKS = LITE_MOST_SLIDING_LINES / LINES };

/* All of it is constant in the loops. Only the narrowest parts may lack some channels. */
typedef struct {
    int taps, stride, parts;
    bool is_partial, has_three_lines;
} slide_shape;

/* What some channels need, in the set's own order, and repeated for each part. */
typedef struct {
    vsum weights[MOST_STACKS][LITE_LONGEST_DEPTHWISE_RUN][4];
    vsum bias[4], multipliers[4], offsets[4];
    size_t first, count;
} channel_set;

LITE_INLINE void repeat_words(vsum words[4], const void *given, size_t first, int parts) {
    LITE_UNROLL
    for (int i = 0; i < 4; i++)
        words[i] = vsum_load((const uint32_t *)given + first + i % (4 / parts) * VF32_COUNT);
    vsum_to_own_order(words);
}

LITE_INLINE void gather_channels(channel_set *set, const lite_qproduct *p, int parts) {
    const uint8_t *weights = p->weights + set->first;
    for (size_t stack = 0; stack < p->run_count / LINES; stack++)
        for (size_t tap = 0; tap < p->run_taps; tap++) {
            vbytes w[LINES];
            LITE_UNROLL
            for (int i = 0; i < LINES; i++, weights += BYTE_COUNT)
                w[i] = vbytes_load_parts((const uint8_t *[]){weights, weights, weights, weights},
                                         parts, BYTE_COUNT);
            vbytes_stack(w[0], w[1], w[2], w[3], set->weights[stack][tap]);
        }
    repeat_words(set->bias, p->bias, set->first, parts);
    repeat_words(set->multipliers, p->multipliers, set->first, parts);
    if (p->offsets) repeat_words(set->offsets, p->offsets, set->first, parts);
}

/* For each part, its row's lines and results. */
typedef struct {
    const uint8_t *lines[LITE_MOST_SLIDING_LINES][4];
    uint8_t *results[4];
} row_set;

LITE_INLINE void load_stack(vsum stack[4], slide_shape shape, const uint8_t *lines[LINES][4],
                            ptrdiff_t at, size_t count, vbytes flip) {
    vbytes x[LINES];
    LITE_UNROLL
    for (int i = 0; i < LINES; i++) {
        const uint8_t *places[4];
        LITE_UNROLL
        for (int part = 0; part < shape.parts; part++) places[part] = lines[i][part] + at;
        x[i] = shape.has_three_lines && i == 3
                   ? x[0]
                   : vbytes_load_parts(places, shape.parts, count) ^ flip;
    }
    vbytes_stack(x[0], x[1], x[2], x[3], stack);
}

LITE_INLINE vbytes finished(const vsum sums[4], const channel_set *set, const lite_qproduct *p,
                            rounding how) {
    vf32 values[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) values[i] = vsum_scaled(sums[i], (vf32)set->multipliers[i]);
    if (__builtin_expect(p->only_shrinks, 1)) {
        how.is_plain = true;
        return rounded(values, &how);
    }
    LITE_UNROLL
    for (int i = 0; i < 4; i++)
        if (p->offsets) values[i] = vf32_add(values[i], (vf32)set->offsets[i]);
    return rounded(values, &how);
}

/* Where a slide is, and what it needs at each place. */
typedef struct {
    const lite_qproduct *p;
    const channel_set *set;
    row_set *rows;
    rounding how;
    vbytes flip, padding;
    ptrdiff_t x, column;
} slider;

enum { MOST_OPEN = LITE_LONGEST_DEPTHWISE_RUN };

LITE_INLINE int open_windows(slide_shape shape) {
    return (shape.taps + shape.stride - 1) / shape.stride;
}

/* The place is tap `last_tap` of window x, whose sums are at `oldest`. The next windows' follow. */
LITE_INLINE void add_place(slider *s, slide_shape shape, vsum sums[MOST_OPEN][4], int oldest,
                           int last_tap) {
    const lite_qproduct *p = s->p;
    const int open = open_windows(shape);
    size_t stack = 0;
    do {
        vsum inputs[4] = {(vsum)s->padding, (vsum)s->padding, (vsum)s->padding, (vsum)s->padding};
        if (__builtin_expect((size_t)s->column < p->lines->width, 1))
            load_stack(inputs, shape, s->rows->lines + stack * LINES,
                       s->column * p->input_steps.pixel,
                       shape.is_partial ? s->set->count : BYTE_COUNT, s->flip);
        LITE_UNROLL
        for (int i = 0; i < 4 * open; i++) {
            const int tap = last_tap - i / 4 * shape.stride;
            vsum *sum = &sums[(oldest + i / 4) % open][i % 4];
            if (tap >= 0)
                *sum = vsum_add_quads(*sum, inputs[i % 4], s->set->weights[stack][tap][i % 4]);
        }
    } while (!shape.has_three_lines && ++stack < p->run_count / LINES);
    s->column += p->lines->dilation;
}

/* Adds the last places of window x, stores it, and gives its registers to a later one. Returns
 * whether the row goes on. */
LITE_INLINE bool finish_window(slider *s, slide_shape shape, vsum sums[MOST_OPEN][4], int oldest) {
    if (oldest >= open_windows(shape)) return true;
    LITE_UNROLL
    for (int i = 0; i < shape.stride; i++)
        add_place(s, shape, sums, oldest, shape.taps - shape.stride + i);
    if (__builtin_expect(s->x >= 0, 1)) {
        const vbytes bytes = finished(sums[oldest], s->set, s->p, s->how);
        LITE_UNROLL
        for (int part = 0; part < shape.parts; part++)
            vbytes_store_part(s->rows->results[part] + s->x * s->p->result_steps.pixel, bytes, part,
                              shape.parts, shape.is_partial ? s->set->count : BYTE_COUNT);
    }
    LITE_UNROLL
    for (int i = 0; i < 4; i++) sums[oldest][i] = s->set->bias[i];
    return ++s->x < (ptrdiff_t)s->p->width;
}

/* It starts early, with windows that are not stored. */
LITE_INLINE void slide(const lite_qproduct *p, slide_shape shape, const channel_set *set,
                       row_set *rows) {
    const int open = open_windows(shape);
    const lite_qlines *lines = p->lines;
    slider s = {p,
                set,
                rows,
                rounding_to(p->levels),
                .flip = (vbytes){0} + lines->levels.flip,
                .padding = (vbytes){0} + lines->levels.zero,
                .x = 1 - open,
                .column =
                    lines->first_column + (shape.taps - open * shape.stride) * lines->dilation};
    vsum sums[MOST_OPEN][4];
    LITE_UNROLL
    for (int i = 0; i < 4 * open; i++) sums[i / 4][i % 4] = set->bias[i % 4];
    /* As a loop, this would be unrolled too late for the sums to get registers. */
    while (finish_window(&s, shape, sums, 0) && finish_window(&s, shape, sums, 1) &&
           finish_window(&s, shape, sums, 2) && finish_window(&s, shape, sums, 3) &&
           finish_window(&s, shape, sums, 4)) {
    }
}

/* Parts for which no row is left repeat the last. */
LITE_INLINE void multiply_channels(const lite_qproduct *p, size_t first, int parts,
                                   bool is_partial) {
    channel_set set;
    set.first = first;
    set.count = p->cols - first;
    gather_channels(&set, p, parts);
    for (size_t y = 0; y < p->height; y += (size_t)parts) {
        row_set rows;
        LITE_UNROLL
        for (int part = 0; part < parts; part++) {
            const size_t row = lite_min(y + (size_t)part, p->height - 1);
            const uint8_t *const *lines = p->lines->starts + row * p->run_count;
            for (size_t i = 0; i < p->run_count; i++)
                rows.lines[i][part] = lines[i] + p->lines->channel + first;
            rows.results[part] = p->result + lite_offset(row, p->result_steps.row) + first;
        }
        const bool is_3x3 = p->run_taps == 3 && p->lines->weighted == 3;
        if (is_3x3 && p->stride == 1)
            slide(p, (slide_shape){3, 1, parts, is_partial, true}, &set, &rows);
        else if (is_3x3)
            slide(p, (slide_shape){3, 2, parts, is_partial, true}, &set, &rows);
        else if (p->run_taps == 3 && p->stride == 1)
            slide(p, (slide_shape){3, 1, parts, is_partial}, &set, &rows);
        else if (p->run_taps == 3)
            slide(p, (slide_shape){3, 2, parts, is_partial}, &set, &rows);
        else if (p->stride == 1)
            slide(p, (slide_shape){5, 1, parts, is_partial}, &set, &rows);
        else
            slide(p, (slide_shape){5, 2, parts, is_partial}, &set, &rows);
    }
}

static void multiply(const lite_qproduct *given) {
    const lite_qlines lines = *given->lines; /* or each store might change them */
    lite_qproduct own = *given, *p = &own;
    own.lines = &lines;
    own.only_shrinks = rounds_plainly(given);
    const size_t cols = p->cols;
    if (cols == BYTE_COUNT) multiply_channels(p, 0, 1, false);
    if (cols & LEVEL_COUNT) multiply_channels(p, 0, 2, false);
    if (cols & VF32_COUNT) multiply_channels(p, cols & LEVEL_COUNT, 4, false);
    if (cols % VF32_COUNT) multiply_channels(p, cols - cols % VF32_COUNT, 4, true);
}

static const lite_qproduct_functions functions = {.panel_cols = BYTE_COUNT,
                                                  .col_unit = BYTE_COUNT,
                                                  .element_bytes = 1,
                                                  .lane_depth = LINES,
                                                  .step_depth = 1,
                                                  .lowest_weight = INT8_MIN,
                                                  .slides = true,
                                                  .speed = 128,
                                                  .multiply = multiply};

const lite_kernel LITE_FOR_ISA(lite_qsliding_kernels)[] = {
    LITE_KERNEL("qsliding", "qdepthwise", "int8", "NHWC", &functions),
    {{0}},
};
