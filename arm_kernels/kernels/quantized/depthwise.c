/* A product in which each column reads its own channel.
 *
 * A run is a line of taps that lie side by side. LINES runs are read together, so that one
 * instruction multiplies a tap of each. What is read at one place serves every pixel of the tile
 * whose window has it. */
#include "kernels/quantized/ends.h"

/* One place of LINES lines, for LEVEL_COUNT channels. Weights are packed in the same form. */
typedef struct {
    vwords parts[2];
} stack;

#if defined(LITE_ISA_DOTPROD)

enum { LINES = 4, ELEMENT_BYTES = 1, FLIP = 0x80, KEEPS_ORDER = true, SPEED = 12 };

LITE_INLINE stack load_stack(const uint8_t *const *lines, size_t at) {
    uint8x16_t x[LINES];
    LITE_UNROLL
    for (int i = 0; i < LINES; i++) x[i] = vcombine_u8(vld1_u8(lines[i] + at), vdup_n_u8(0));
    const int16x8_t upper = (int16x8_t)vzip1q_u8(x[0], x[1]);
    const int16x8_t lower = (int16x8_t)vzip1q_u8(x[2], x[3]);
    return (stack){{(vwords)vzip1q_s16(upper, lower), (vwords)vzip2q_s16(upper, lower)}};
}

/* Given the intrinsic, gcc moves the sums from register to register. */
LITE_INLINE void accumulate(vsum sums[2], stack x, stack w) {
    LITE_UNROLL
    for (int i = 0; i < 2; i++)
        __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums[i]) : "w"(x.parts[i]), "w"(w.parts[i]));
}

#elif defined(HAS_WORD_PAIRS)

enum { LINES = 2, ELEMENT_BYTES = 2, FLIP = 0, KEEPS_ORDER = false };
enum { SPEED = VF32_COUNT == 16 ? 24 : 16 };

LITE_INLINE stack load_stack(const uint8_t *const *lines, size_t at) {
    stack x;
    vwords_pair(vwords_load(lines[0] + at), vwords_load(lines[1] + at), x.parts);
    return x;
}

LITE_INLINE void accumulate(vsum sums[2], stack x, stack w) {
    LITE_UNROLL
    for (int i = 0; i < 2; i++) {
        sums[i] = vsum_add_pairs(sums[i], x.parts[i], w.parts[i]);
        vsum_pin(&sums[i]);
    }
}

#else

enum { LINES = 1, ELEMENT_BYTES = 2, FLIP = 0, KEEPS_ORDER = true, SPEED = VF32_COUNT };

LITE_INLINE stack load_stack(const uint8_t *const *lines, size_t at) {
    return (stack){{vwords_load(lines[0] + at)}};
}

LITE_INLINE void accumulate(vsum sums[2], stack x, stack w) {
    vsum_add_products(sums, x.parts[0], w.parts[0]);
}

#endif

enum { LINE_BYTES = LEVEL_COUNT * ELEMENT_BYTES, STACK_BYTES = LINES * LINE_BYTES };
#if defined(__aarch64__) || defined(LITE_ISA_AVX512) /* with 32 registers */
enum { LONG_TILE = 2 * LITE_DEPTHWISE_PIXELS };
#else
enum { LONG_TILE = LITE_DEPTHWISE_PIXELS };
#endif

static void arrange(uint8_t *weights, size_t bytes) {
    const uint8_t *lines[LINES];
    for (size_t i = 0; i < LINES; i++) lines[i] = weights + i * LINE_BYTES;
    for (size_t at = 0; at < bytes; at += STACK_BYTES) {
        const stack w = load_stack(lines, at);
        memcpy(weights + at, &w, STACK_BYTES);
    }
}

/* All of it is constant in the loops. */
typedef struct {
    int pixels, taps, stride;
} tile_shape;

LITE_INLINE void add_lines(tile_shape tile, vsum sums[LONG_TILE][2], const uint8_t *const *lines,
                           size_t step, const uint8_t *weights, int tap_step) {
    stack w[LITE_LONGEST_DEPTHWISE_RUN] = {0};
    LITE_UNROLL
    for (int tap = 0; tap < tile.taps; tap++) {
        w[tap].parts[0] = vwords_load(weights + tap * STACK_BYTES);
        if (LINES > 1) w[tap].parts[1] = vwords_load(weights + tap * STACK_BYTES + sizeof(vwords));
    }
    size_t at = 0;
    LITE_UNROLL
    for (int place = 0; place < (tile.pixels - 1) * tile.stride + tile.taps; place++) {
        const stack x = load_stack(lines, at);
        at = (size_t)opaque((const uint8_t *)(at + step));
        LITE_UNROLL
        for (int i = 0; i < tile.pixels; i++) {
            const int tap = place - i * tile.stride;
            if (tap >= 0 && tap < tile.taps && tap % tap_step == 0) accumulate(sums[i], x, w[tap]);
        }
    }
}

LITE_INLINE void store_tile(const lite_qproduct *p, int pixels, uint8_t *result, size_t count,
                            vsum sums[LONG_TILE][2], const rounding *how) {
    const ptrdiff_t step = p->result_steps.pixel;
    if (how->is_plain || (p->outcome == LITE_TO_LEVELS && !p->offsets)) {
        const scaling by = scaling_from(p, 0, 2, false);
        const size_t cols = how->is_plain && !HAS_MASKED_STORES ? LEVEL_COUNT : p->cols;
        LITE_UNROLL
        for (int i = 0; i < pixels; i += 2, result = opaque(result + 2 * step)) {
            uint8_t *const pair[] = {result, result + step};
            const vsum four[] = {sums[i][0], sums[i][1], sums[i + 1][0], sums[i + 1][1]};
            if (pixels > LITE_DEPTHWISE_PIXELS || (size_t)i + 1 < count)
                store_levels(pair, 2, 2, four, &by, cols, how);
            else if ((size_t)i < count)
                store_levels(pair, 1, 2, four, &by, cols, how);
        }
        return;
    }
    uint8_t *results[LONG_TILE];
    vsum spilled[LONG_TILE][2];
    LITE_UNROLL
    for (int i = 0; i < pixels; i++) {
        results[i] = (size_t)i < count ? result + i * step : NULL;
        spilled[i][0] = sums[i][0];
        spilled[i][1] = sums[i][1];
    }
    store_pixels(p, results, lite_min(count, (size_t)pixels), (vsum *)spilled, 2);
}

LITE_INLINE void locate_lines(const uint8_t *lines[LINES], const uint8_t *input,
                              const uint32_t *runs) {
    LITE_UNROLL
    for (int i = 0; i < LINES; i++) lines[i] = opaque(input + runs[i]);
}

/* A short tile may reach past the `count` pixels that are left. */
LITE_INLINE void multiply_tile(const lite_qproduct *p, tile_shape tile, const uint8_t *input,
                               uint8_t *result, size_t count, const rounding *how) {
    const vsum bias[2] = {vsum_load(p->bias), vsum_load(p->bias + VF32_COUNT)};
    vsum sums[LONG_TILE][2];
    LITE_UNROLL
    for (int i = 0; i < 2 * tile.pixels; i++)
        sums[i / 2][i % 2] = KEEPS_ORDER ? bias[i % 2] : (vsum){0};
    const size_t step = (size_t)p->input_steps.pixel / (size_t)tile.stride;
    const uint8_t *weights = p->weights;
    const bool is_folded = LINES > 1 && tile.taps > LINES && p->is_folded;
    const uint32_t *run = p->runs, *end = run + p->run_count - is_folded * LINES;
    const uint8_t *lines[LINES];
    if (!is_folded || run != end) {
        do {
            locate_lines(lines, input, run);
            add_lines(tile, sums, lines, step, weights, 1);
            weights += tile.taps * STACK_BYTES;
        } while ((run += LINES) != end);
    }
    if (is_folded) {
        locate_lines(lines, input, run);
        add_lines(tile, sums, lines, step, weights, LINES);
    }
    LITE_UNROLL
    for (int i = 0; !KEEPS_ORDER && i < tile.pixels; i++) {
        vsum_reorder(sums[i]);
        sums[i][0] += bias[0];
        sums[i][1] += bias[1];
    }
    store_tile(p, tile.pixels, result, count, sums, how);
}

LITE_INLINE void multiply_rows(const lite_qproduct *p, int taps, int stride, const rounding *how) {
    const tile_shape longer = {LONG_TILE, taps, stride};
    const tile_shape shorter = {LITE_DEPTHWISE_PIXELS, taps, stride};
    for (size_t y = 0; y < p->height; y++) {
        const uint8_t *input = p->input + lite_offset(y, p->input_steps.row);
        uint8_t *result = p->result + lite_offset(y, p->result_steps.row);
        size_t x = 0;
        for (; longer.pixels > shorter.pixels && x + LONG_TILE <= p->width; x += LONG_TILE)
            multiply_tile(p, longer, input + lite_offset(x, p->input_steps.pixel),
                          result + lite_offset(x, p->result_steps.pixel), LONG_TILE, how);
        for (; x < p->width; x += LITE_DEPTHWISE_PIXELS)
            multiply_tile(p, shorter, input + lite_offset(x, p->input_steps.pixel),
                          result + lite_offset(x, p->result_steps.pixel), p->width - x, how);
    }
}

LITE_INLINE void multiply_threes(const lite_qproduct *p, rounding how) {
    if (p->stride > 1)
        multiply_rows(p, 3, 2, &how);
    else
        multiply_rows(p, 3, 1, &how);
}

LITE_INLINE void multiply_as(const lite_qproduct *p, rounding how) {
    if (p->run_taps == 3)
        multiply_threes(p, how);
    else if (p->run_taps == 5 && p->stride == 1)
        multiply_rows(p, 5, 1, &how);
    else if (p->run_taps == 5)
        multiply_rows(p, 5, 2, &how);
    else
        multiply_rows(p, 1, 1, &how);
}

/* Beside longer runs the plain rounding saves little, so there ARM's library does without it. */
static void multiply(const lite_qproduct *given) {
    const lite_qproduct p = *given; /* or each store might change it */
    const bool is_plain = rounds_plainly(&p) && (HAS_MASKED_STORES || p.cols == LEVEL_COUNT);
    if (is_plain && p.run_taps == 3)
        multiply_threes(&p, plain_rounding_to(p.levels));
    else if (is_plain && !LITE_SAVES_BYTES)
        multiply_as(&p, plain_rounding_to(p.levels));
    else
        multiply_as(&p, rounding_to(p.levels));
}

static void stage(uint8_t *dst, const uint8_t *src, size_t pixels, ptrdiff_t stride,
                  size_t channels, lite_levels levels) {
    levels.flip ^= FLIP;
    stage_pixels(ELEMENT_BYTES, dst, src, pixels, stride, channels, levels);
}

static const lite_qproduct_functions functions = {.panel_cols = LEVEL_COUNT,
                                                  .col_unit = LEVEL_COUNT,
                                                  .element_bytes = ELEMENT_BYTES,
                                                  .lane_depth = LINES,
                                                  .step_depth = 1,
                                                  .lowest_weight = INT8_MIN,
                                                  .flip = FLIP,
                                                  .speed = SPEED,
                                                  .stage = stage,
                                                  .multiply = multiply,
                                                  .arrange = arrange};

const lite_kernel LITE_FOR_ISA(lite_qdepthwise_kernels)[] = {
    LITE_KERNEL("qdepthwise", "qdepthwise", "int8", "NHWC", &functions),
    {{0}},
};
