#include "kernels/quantized/rows.h"

#include "kernels/common/activations.h"
#include "kernels/quantized/vectors.h"
#include "simd/lanes.h"
#include "simd/partial.h"

LITE_INLINE void load_scaled(vf32 values[2], const uint8_t *p, size_t count, lite_levels levels,
                             float scale) {
    vsum halves[2];
    vsum_of(load_centred(p, count, levels), halves);
    LITE_UNROLL
    for (int i = 0; i < 2; i++) values[i] = vsum_scaled(halves[i], vf32_splat(scale));
}

/* Does at most LEVEL_COUNT elements, from element `at`. */
LITE_INLINE void compute(lite_qrow_op op, uint8_t *result, const uint8_t *a, const uint8_t *b,
                         size_t at, size_t count, const lite_qrow_settings *s,
                         const rounding *how) {
    vf32 values[2], others[2];
    if (op == LITE_QROW_QUANTIZE) {
        load_floats(values, a + at * sizeof(float), count);
        LITE_UNROLL
        for (int i = 0; i < 2; i++)
            values[i] = without_nan(vf32_div(values[i], vf32_splat(s->scale)));
    } else if (op == LITE_QROW_MULTIPLY) {
        vsum products[2] = {{0}, {0}};
        vsum_add_products(products, load_centred(a + at, count, s->a_levels),
                          load_centred(b + at, count, s->b_levels));
        vsum_reorder(products);
        LITE_UNROLL
        for (int i = 0; i < 2; i++) values[i] = vsum_scaled(products[i], vf32_splat(s->scale));
    } else {
        load_scaled(values, a + at, count, s->a_levels, s->scale);
    }
    if (op == LITE_QROW_ADD) {
        load_scaled(others, b + at, count, s->b_levels, s->b_scale);
        values[0] = vf32_add(values[0], others[0]);
        values[1] = vf32_add(values[1], others[1]);
    }
    if (op != LITE_QROW_DEQUANTIZE) {
        store_rounded(result + at, values[0], values[1], count, how);
    } else if (count == LEVEL_COUNT) {
        vf32_store(result + at * sizeof(float), values[0]);
        vf32_store(result + (at + VF32_COUNT) * sizeof(float), values[1]);
    } else {
        memcpy(result + at * sizeof(float), values, count * sizeof(float));
    }
}

LITE_INLINE void row(lite_qrow_op op, uint8_t *result, const uint8_t *a, const uint8_t *b,
                     size_t count, const lite_qrow_settings *settings) {
    const lite_qrow_settings s = *settings;
    const rounding how = rounding_to(s.result_levels);
    size_t at = 0;
    for (; at + LEVEL_COUNT <= count; at += LEVEL_COUNT)
        compute(op, result, a, b, at, LEVEL_COUNT, &s, &how);
    if (at < count) compute(op, result, a, b, at, count % LEVEL_COUNT, &s, &how);
}

static void look_up(uint8_t *result, const uint8_t *a, size_t count, const uint8_t *table) {
    size_t done = 0;
#if defined(HAS_LOOK_UP)
    done = look_up_vectors(result, a, count, table);
#endif
    for (; done < count; done++) result[done] = table[a[done]];
}

static void compute_row(uint8_t *result, const uint8_t *a, const uint8_t *b, size_t count,
                        const lite_qrow_settings *s) {
    switch (s->op) {
    case LITE_QROW_QUANTIZE: row(LITE_QROW_QUANTIZE, result, a, b, count, s); break;
    case LITE_QROW_DEQUANTIZE: row(LITE_QROW_DEQUANTIZE, result, a, b, count, s); break;
    case LITE_QROW_ADD: row(LITE_QROW_ADD, result, a, b, count, s); break;
    case LITE_QROW_MULTIPLY: row(LITE_QROW_MULTIPLY, result, a, b, count, s); break;
    case LITE_QROW_LOOK_UP: look_up(result, a, count, s->table); break;
    }
}

/* Pools `count` channels of one pixel. `depth`, `height` and `width` count its taps. */
LITE_INLINE void pool_channels(bool is_max, const lite_qpool_run *run, size_t depth, size_t height,
                               size_t width, uint8_t *result, const uint8_t *input, size_t count,
                               const rounding *how) {
    vlevels largest = {0};
    vsum sums[2] = {{0}, {0}}, halves[2];
    for (size_t d = 0; d < depth; d++)
        for (size_t h = 0; h < height; h++)
            for (size_t w = 0; w < width; w++) {
                const uint8_t *tap = input + lite_offset(d, run->tap_steps[LITE_DEPTH]) +
                                     lite_offset(h, run->tap_steps[LITE_HEIGHT]) +
                                     lite_offset(w, run->tap_steps[LITE_WIDTH]);
                if (is_max) {
                    largest = vlevels_max(largest, vlevels_load(tap, count) ^ how->flip);
                } else {
                    vsum_of(load_centred(tap, count, run->input_levels), halves);
                    sums[0] += halves[0];
                    sums[1] += halves[1];
                }
            }
    const vf32 multiplier = vf32_splat(run->multiplier);
    if (is_max)
        vlevels_store(result, largest ^ how->flip, count);
    else
        store_rounded(result, vsum_scaled(sums[0], multiplier), vsum_scaled(sums[1], multiplier),
                      count, how);
}

LITE_INLINE void pool(bool is_max, const lite_qpool_run *given, size_t depth, size_t height,
                      size_t width) {
    const lite_qpool_run run = *given;
    const rounding how = rounding_to(run.result_levels);
    for (size_t pixel = 0; pixel < run.pixels; pixel++) {
        uint8_t *result = run.result + lite_offset(pixel, run.result_step);
        const uint8_t *input = run.input + lite_offset(pixel, run.input_step);
        size_t at = 0;
        for (; at + LEVEL_COUNT <= run.channels; at += LEVEL_COUNT)
            pool_channels(is_max, &run, depth, height, width, result + at, input + at, LEVEL_COUNT,
                          &how);
        if (at < run.channels)
            pool_channels(is_max, &run, depth, height, width, result + at, input + at,
                          run.channels % LEVEL_COUNT, &how);
    }
}

static void pool_max(const lite_qpool_run *run) {
    const size_t side =
        run->taps[LITE_DEPTH] == 1 && run->taps[LITE_HEIGHT] == run->taps[LITE_WIDTH]
            ? run->taps[LITE_HEIGHT]
            : 0;
    if (side == 2)
        pool(true, run, 1, 2, 2);
    else if (side == 3)
        pool(true, run, 1, 3, 3);
    else
        pool(true, run, run->taps[LITE_DEPTH], run->taps[LITE_HEIGHT], run->taps[LITE_WIDTH]);
}

static void pool_sum(const lite_qpool_run *run) {
    pool(false, run, run->taps[LITE_DEPTH], run->taps[LITE_HEIGHT], run->taps[LITE_WIDTH]);
}

LITE_INLINE void widen_range(vf32 lows[2], vf32 highs[2], const float *x, size_t count) {
    vf32 values[2];
    load_floats(values, x, count);
    LITE_UNROLL
    for (int i = 0; i < 2; i++) {
        lows[i] = vf32_min(lows[i], values[i]);
        highs[i] = vf32_max(highs[i], values[i]);
    }
}

static lite_float_range range_of(const float *x, size_t count) {
    vf32 lows[2] = {vf32_splat(0), vf32_splat(0)}, highs[2] = {vf32_splat(0), vf32_splat(0)};
    size_t at = 0;
    for (; at + LEVEL_COUNT <= count; at += LEVEL_COUNT)
        widen_range(lows, highs, x + at, LEVEL_COUNT);
    if (at < count) widen_range(lows, highs, x + at, count % LEVEL_COUNT);
    return (lite_float_range){vf32_fold_lanes(vf32_min(lows[0], lows[1]), vf32_min)[0],
                              vf32_fold_lanes(vf32_max(highs[0], highs[1]), vf32_max)[0]};
}

static void round_floats(uint8_t *result, const float *x, size_t count, float factor,
                         lite_levels levels) {
    round_row(result, x, count, factor, levels);
}

LITE_INLINE void scale_sums(const lite_qfinish *f, float *pixel, size_t col, size_t count,
                            const lite_qgrid *grid, const vf32 limits[2]) {
    const vsum excess = vsum_load(f->weight_sums + col) * (uint32_t)(grid->zero - f->flip);
    const vsum sums = (vsum)vf32_load_first(pixel + col, count, 0) - excess;
    const vf32 scaled = vsum_scaled(sums, vf32_load(f->multipliers + col));
    const vf32 x = vf32_fma(scaled, vf32_splat(grid->scale), vf32_load(f->bias + col));
    vf32_store_first(pixel + col, vf32_clamp(x, limits[0], limits[1]), count);
}

/* A lone clamp is part of the first pass. */
static void finish(const lite_qfinish *band) {
    const lite_qfinish f = *band;
    const lite_epilogue *e = f.epilogue;
    const bool is_plain = !f.residual && e->gain == 1 && !e->offset;
    const bool clamps = is_plain && e->activation == LITE_ACTIVATION_CLAMP;
    const vf32 limits[2] = {vf32_splat(clamps ? e->a : -INFINITY),
                            vf32_splat(clamps ? e->b : INFINITY)};
    const bool is_done = clamps || (is_plain && e->activation == LITE_ACTIVATION_NONE);
    for (size_t y = 0; y < f.height; y++) {
        const lite_qgrid grid = f.grids[y * f.grid_step];
        for (size_t x = 0; x < f.width; x++) {
            float *pixel = (float *)(f.result + lite_band_offset(f.result_steps, y, x));
            size_t col = 0;
            for (; col + VF32_COUNT <= f.cols; col += VF32_COUNT)
                scale_sums(&f, pixel, col, VF32_COUNT, &grid, limits);
            if (col < f.cols) scale_sums(&f, pixel, col, f.cols % VF32_COUNT, &grid, limits);
            if (is_done) continue;
            const float *residual =
                f.residual ? (const float *)(f.residual + lite_band_offset(f.residual_steps, y, x))
                           : NULL;
            apply_epilogue(pixel, f.cols, e, e->residual == LITE_RESIDUAL_BEFORE ? residual : NULL,
                           e->residual == LITE_RESIDUAL_AFTER ? residual : NULL);
        }
    }
}

static const lite_qrow_functions functions = {compute_row, pool_max,     pool_sum,
                                              range_of,    round_floats, finish};

const lite_kernel LITE_FOR_ISA(lite_qrows_kernels)[] = {
    LITE_KERNEL("qrows", "qrows", "int8", "any", &functions),
    {{0}},
};
