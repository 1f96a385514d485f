#include "kernels/quantized/rows.h"

#include "kernels/common/activations.h"
#include "kernels/quantized/vectors.h"
#include "simd/lanes.h"

LITE_INLINE void dequantize(float *result, const uint8_t *a, size_t count,
                            const lite_qrow_settings *s) {
    LITE_UNROLL
    for (size_t i = 0, at = 0; i < 4; i++, at += VF32_COUNT) {
        vsum halves[2];
        const size_t half = i / 2 * LEVEL_COUNT;
        if (at >= count) return;
        vsum_of(load_centred(a + half, count - half, s->a_levels), halves);
        vf32_store_first(result + at, vsum_scaled(halves[i % 2], vf32_splat(s->scale)), count - at);
    }
}

/* A product of two distances is exact. */
LITE_INLINE vbytes combined(bool adds, const uint8_t *a, const uint8_t *b, size_t count,
                            const lite_qrow_settings *s, const rounding *how) {
    const vf32 scale = vf32_splat(s->scale), b_scale = vf32_splat(s->b_scale);
    vf32 x[4], y[4];
    load_distances(x, a, count, s->a_levels);
    load_distances(y, b, count, s->b_levels);
    LITE_UNROLL
    for (int i = 0; i < 4; i++)
        x[i] = adds ? vf32_add(vf32_mul(x[i], scale), vf32_mul(y[i], b_scale))
                    : vf32_mul(vf32_mul(x[i], y[i]), scale);
    return rounded(x, how);
}

/* Does at most BYTE_COUNT elements, from element `at`. */
LITE_INLINE void compute(lite_qrow_op op, uint8_t *result, const uint8_t *a, const uint8_t *b,
                         size_t at, size_t count, const lite_qrow_settings *s,
                         const rounding *how) {
    if (op == LITE_QROW_DEQUANTIZE) {
        dequantize((float *)result + at, a + at, count, s);
    } else {
        vbytes_store(result + at, combined(op == LITE_QROW_ADD, a + at, b + at, count, s, how),
                     count);
    }
}

LITE_INLINE void row(lite_qrow_op op, uint8_t *result, const uint8_t *a, const uint8_t *b,
                     size_t count, const lite_qrow_settings *settings) {
    const lite_qrow_settings s = *settings;
    const rounding how = rounding_to(s.result_levels);
    size_t at = 0;
    for (; at + BYTE_COUNT <= count; at += BYTE_COUNT)
        compute(op, result, a, b, at, BYTE_COUNT, &s, &how);
    if (at < count) compute(op, result, a, b, at, count % BYTE_COUNT, &s, &how);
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
    case LITE_QROW_QUANTIZE:
        round_row(result, (const float *)a, count, s->scale, true, s->result_levels);
        break;
    case LITE_QROW_ROUND:
        round_row(result, (const float *)a, count, s->scale, false, s->result_levels);
        break;
    case LITE_QROW_DEQUANTIZE: row(LITE_QROW_DEQUANTIZE, result, a, b, count, s); break;
    case LITE_QROW_ADD: row(LITE_QROW_ADD, result, a, b, count, s); break;
    case LITE_QROW_MULTIPLY: row(LITE_QROW_MULTIPLY, result, a, b, count, s); break;
    case LITE_QROW_LOOK_UP: look_up(result, a, count, s->table); break;
    }
}

/* Levels are summed in words, which hold this many. */
enum { TAPS_PER_WORD = UINT16_MAX / UINT8_MAX };
typedef uint16_t vtotals __attribute__((vector_size(sizeof(vwords))));

LITE_INLINE void carry_totals(vsum sums[4], vtotals totals[2]) {
    LITE_UNROLL
    for (int i = 0; i < 2; i++) {
        vwords halves[2];
        vwords_pair((vwords)totals[i], (vwords){0}, halves);
        sums[2 * i] += (vsum)halves[0];
        sums[2 * i + 1] += (vsum)halves[1];
        totals[i] = (vtotals){0};
    }
}

/* Pools `count` channels of one pixel. `depth`, `height` and `width` count its taps. */
LITE_INLINE void pool_channels(bool is_max, const lite_qpool_run *run, size_t depth, size_t height,
                               size_t width, uint8_t *result, const uint8_t *input, size_t count,
                               const rounding *how) {
    vbytes largest = {0};
    vtotals totals[2] = {{0}, {0}};
    const vsum zeros = (vsum){0} - (uint32_t)(depth * height * width) * run->input_levels.zero;
    vsum sums[4] = {zeros, zeros, zeros, zeros};
    size_t room = TAPS_PER_WORD;
    for (size_t d = 0; d < depth; d++)
        for (size_t h = 0; h < height; h++)
            for (size_t w = 0; w < width; w++) {
                const uint8_t *tap = input + lite_offset(d, run->tap_steps[LITE_DEPTH]) +
                                     lite_offset(h, run->tap_steps[LITE_HEIGHT]) +
                                     lite_offset(w, run->tap_steps[LITE_WIDTH]);
                const vbytes levels = vbytes_load(tap, count) ^ run->input_levels.flip;
                if (is_max) {
                    largest = vbytes_max(largest, levels);
                    continue;
                }
                vwords words[2];
                vbytes_pair(levels, (vbytes){0}, words);
                totals[0] += (vtotals)words[0];
                totals[1] += (vtotals)words[1];
                if (--room) continue;
                carry_totals(sums, totals);
                room = TAPS_PER_WORD;
            }
    carry_totals(sums, totals);
    vf32 means[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) means[i] = vsum_scaled(sums[i], vf32_splat(run->multiplier));
    vbytes_store(result, is_max ? largest ^ run->input_levels.flip : rounded(means, how), count);
}

/* `count` channels at a time, of which the last may overlap. */
LITE_INLINE void pool_by(size_t count, bool is_max, const lite_qpool_run *given, size_t depth,
                         size_t height, size_t width) {
    const lite_qpool_run run = *given;
    const rounding how = rounding_to(run.result_levels);
    for (size_t pixel = 0; pixel < run.pixels; pixel++) {
        uint8_t *result = run.result + lite_offset(pixel, run.result_step);
        const uint8_t *input = run.input + lite_offset(pixel, run.input_step);
        for (size_t next = 0; next < run.channels; next += count) {
            const size_t at = lite_min(next, run.channels - count);
            pool_channels(is_max, &run, depth, height, width, result + at, input + at, count, &how);
        }
    }
}

LITE_INLINE void pool(bool is_max, const lite_qpool_run *run, size_t depth, size_t height,
                      size_t width) {
    if (run->channels >= BYTE_COUNT)
        pool_by(BYTE_COUNT, is_max, run, depth, height, width);
    else if (!HAS_MASKED_STORES && run->channels >= LEVEL_COUNT)
        pool_by(LEVEL_COUNT, is_max, run, depth, height, width);
    else
        pool_by(run->channels % BYTE_COUNT, is_max, run, depth, height, width);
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

/* The plain minimum and maximum are quicker, but may lose NaN, so that is kept apart. */
typedef struct {
    vf32 low, high, nan;
} vrange;

LITE_INLINE void widen_range(vrange *range, const float *p, size_t count) {
    vf32 x[4];
    load_floats(x, p, count);
    const vf32 low = vf32_at_most(vf32_at_most(x[0], x[1]), vf32_at_most(x[2], x[3]));
    const vf32 high = vf32_at_least(vf32_at_least(x[0], x[1]), vf32_at_least(x[2], x[3]));
    range->low = vf32_at_most(range->low, low);
    range->high = vf32_at_least(range->high, high);
    LITE_UNROLL
    for (int i = 0; i < 4; i++) range->nan = vf32_select(vf32_equal(x[i], x[i]), range->nan, x[i]);
}

static lite_float_range range_of(const float *x, size_t count) {
    vrange range = {vf32_splat(0), vf32_splat(0), vf32_splat(0)};
    size_t at = 0;
    for (; at + BYTE_COUNT <= count; at += BYTE_COUNT) widen_range(&range, x + at, BYTE_COUNT);
    if (at < count) widen_range(&range, x + at, count % BYTE_COUNT);
    const float nan = vf32_fold_lanes(range.nan, vf32_add)[0];
    return (lite_float_range){vf32_fold_lanes(range.low, vf32_at_most)[0] + nan,
                              vf32_fold_lanes(range.high, vf32_at_least)[0] + nan};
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

static const lite_qrow_functions functions = {compute_row, pool_max, pool_sum, range_of, finish};

const lite_kernel LITE_FOR_ISA(lite_qrows_kernels)[] = {
    LITE_KERNEL("qrows", "qrows", "int8", "any", &functions),
    {{0}},
};
