/* Winograd's transforms, on vectors of channels. Compiled once per instruction set and precision.
 *
 * The kernel, as a polynomial, is evaluated at 0, at pairs of roots p and -p, and at infinity, in
 * that order. All the divisions of interpolation are left to the square's transform. */
#include "kernels/winograd/transforms.h"

#include "kernels/common/curves.h"
#include "kernels/winograd/magnitudes.h"

enum { MAX_REACH = LITE_WINOGRAD_MOST_REACH, MAX_SIDE = MAX_REACH - 2, MAX_PAIRS = MAX_SIDE / 2 };

/* One for each number of pairs. With y = x * x and each q a root, `all` is the product of (y - q *
 * q) and others[p] leaves out q = p. Both start at the constant, and end in an unwritten 1. */
typedef struct {
    float all[MAX_PAIRS], others[MAX_PAIRS][MAX_PAIRS - 1];
    float divisors[MAX_PAIRS]; /* 2 p * p others[p](p * p) */
} scheme;

#if defined(LITE_HALF)
/* These roots give half the error of 1 and 2, for a few more multiplies. Halves hold all the
 * factors exactly. Squares of 6 would be too inexact with any roots. */
static const float roots[MAX_PAIRS] = {0.75f, 1.5f};
static const scheme schemes[MAX_PAIRS + 1] = {
    [2] = {{1.265625f, -2.8125f}, {{-2.25f}, {-0.5625f}}, {-1.8984375f, 7.59375f}},
};
#else
static const float roots[MAX_PAIRS] = {1, 2, 0.5f};
static const scheme schemes[MAX_PAIRS + 1] = {
    [2] = {{4, -5}, {{-4}, {-1}}, {-6, 24}},
    [3] = {{-1, 5.25f, -5.25f}, {{1, -4.25f}, {0.25f, -1.25f}, {4, -5}}, {-4.5f, 90, 1.40625f}},
};
#endif

/* `factor` is a constant. */
LITE_INLINE vreal plus_times(vreal sum, float factor, vreal x) {
    if (factor == 1) return sum + x;
    if (factor == -1) return sum - x;
    return vreal_fma(x, vreal_splat(factor), sum);
}

LITE_INLINE vreal times(float factor, vreal x) {
    if (factor == 1) return x;
    return x * vreal_splat(factor);
}

/* Combines every other value by a polynomial's coefficients. */
LITE_INLINE vreal combine(const vreal *x, const float *coefficients, int degree) {
    vreal sum = x[2 * degree];
    LITE_UNROLL
    for (int i = 0; i < degree; i++) sum = plus_times(sum, coefficients[i], x[2 * i]);
    return sum;
}

LITE_INLINE void spread_pixels(vreal *out, const vreal *in, int pairs) {
    out[0] = combine(in, schemes[pairs].all, pairs);
    LITE_UNROLL
    for (int p = 0; p < pairs; p++) {
        const vreal odd = combine(in + 1, schemes[pairs].others[p], pairs - 1),
                    even = combine(in + 2, schemes[pairs].others[p], pairs - 1);
        out[2 * p + 1] = plus_times(even, roots[p], odd);
        out[2 * p + 2] = plus_times(even, -roots[p], odd);
    }
    out[2 * pairs + 1] = combine(in + 1, schemes[pairs].all, pairs);
}

/* The results are too large by the first divisor, which saves the first pair multiplies. */
LITE_INLINE void gather_pixels(vreal *out, const vreal *in, int pairs) {
    const float excess = schemes[pairs].divisors[0];
    LITE_UNROLL
    for (int p = 0; p < pairs; p++) {
        const vreal parts[2] = {in[2 * p + 1] + in[2 * p + 2], in[2 * p + 1] - in[2 * p + 2]};
        float factor = excess / schemes[pairs].divisors[p];
        LITE_UNROLL
        for (int i = 0; i < 2 * pairs; i++, factor *= roots[p])
            out[i] = p ? plus_times(out[i], factor, parts[i % 2]) : times(factor, parts[i % 2]);
    }
    out[0] = plus_times(out[0], excess / schemes[pairs].all[0], in[0]);
    out[2 * pairs - 1] = plus_times(out[2 * pairs - 1], excess, in[2 * pairs + 1]);
}

LITE_INLINE bool is_within(int i, lite_range range) { return i >= range.begin && i < range.end; }

/* In pairs, so that few of the comparisons wait for each other. */
LITE_INLINE vi32 largest_of_line(const vreal *pixels, int reach) {
    vi32 largest = larger_magnitudes(magnitudes_of(pixels[0]), magnitudes_of(pixels[1]));
    LITE_UNROLL
    for (int x = 2; x < reach; x += 2)
        largest = larger_magnitudes(
            largest, larger_magnitudes(magnitudes_of(pixels[x]), magnitudes_of(pixels[x + 1])));
    return largest;
}

/* Returns the largest input. */
LITE_INLINE magnitude transform_patch(const lite_winograd_patch *patch, int pairs, bool is_whole) {
    const lite_winograd_patch p = *patch;
    const int reach = 2 * pairs + 2;
    vi32 largest = {0};
    for (size_t next = 0; next < p.channels; next += VREAL_COUNT) {
        const size_t channel = lite_min(next, p.channels - VREAL_COUNT);
        vreal halfway[MAX_REACH][MAX_REACH], in[MAX_REACH], out[MAX_REACH];
        uintptr_t line = p.input.first + channel * sizeof(real);
        for (int y = 0; y < reach; y++, line += p.input.line_stride) {
            LITE_UNROLL
            for (int x = 0; x < reach; x++)
                in[x] = is_whole || (is_within(y, p.lines) && is_within(x, p.pixels))
                            ? vreal_load((const real *)(line + (size_t)x * p.input.pixel_stride))
                            : vreal_splat(0);
            largest = larger_magnitudes(largest, largest_of_line(in, reach));
            spread_pixels(out, in, pairs);
            LITE_UNROLL
            for (int x = 0; x < reach; x++) halfway[x][y] = out[x];
        }
        real *value = (real *)p.values + channel;
        for (int x = 0; x < reach; x++) {
            spread_pixels(out, halfway[x], pairs);
            LITE_UNROLL
            for (int y = 0; y < reach; y++, value += p.point_elements) vreal_store(value, out[y]);
        }
    }
    return largest_lane(largest);
}

/* Adds a line of the grid to the values, or stores them there. */
LITE_INLINE void exchange(vreal *values, int side, const lite_grid *grid, size_t line,
                          size_t channel, size_t pixels, bool stores) {
    const size_t stride = grid->pixel_stride;
    uintptr_t at = grid->first + line * grid->line_stride + channel * sizeof(real);
    LITE_UNROLL
    for (int x = 0; x < side; x++, at += stride) {
        if (x && (size_t)x >= pixels) continue;
        if (stores)
            vreal_store((real *)at, values[x]);
        else
            values[x] += vreal_load((const real *)at);
    }
}

LITE_INLINE void transform_square(const lite_winograd_square *t, int pairs) {
    const int side = 2 * pairs, reach = side + 2;
    const size_t point_elements = t->point_elements, pixels = t->pixels;
    const float excess = schemes[pairs].divisors[0];
    for (size_t next = 0; next < t->channels; next += VREAL_COUNT) {
        const size_t channel = lite_min(next, t->channels - VREAL_COUNT);
        vreal halfway[MAX_SIDE][MAX_REACH], in[MAX_REACH], out[MAX_SIDE];
        const real *sum = (const real *)t->sums + channel;
        for (int x = 0; x < reach; x++) {
            LITE_UNROLL
            for (int y = 0; y < reach; y++, sum += point_elements) in[y] = vreal_load(sum);
            gather_pixels(out, in, pairs);
            LITE_UNROLL
            for (int y = 0; y < side; y++) halfway[y][x] = out[y];
        }
        for (size_t y = 0; y < t->lines; y++) {
            gather_pixels(out, halfway[y], pairs);
            LITE_UNROLL
            for (int x = 0; x < side; x++)
                out[x] = vreal_fma(out[x], vreal_splat(1 / (excess * excess)),
                                   vreal_load((const real *)t->bias + channel));
            if (t->before.first) exchange(out, side, &t->before, y, channel, pixels, false);
            if (t->epilogue) apply_cheap_epilogue(out, side, t->epilogue);
            if (t->after.first) exchange(out, side, &t->after, y, channel, pixels, false);
            exchange(out, side, &t->result, y, channel, pixels, true);
        }
    }
}

/* Evaluates the three columns of taps at all points. `at_end` says that x is 0 or infinite, so that
 * one column is the value. */
LITE_INLINE void evaluate_taps(real *points, size_t point_elements, const real *taps, size_t count,
                               float x, bool at_end, int pairs) {
    for (size_t i = 0; i < count; i += VREAL_COUNT) {
        vreal g[3];
        LITE_UNROLL
        for (size_t y = 0; y < 3; y++) {
            const real *row = taps + 3 * y * count + i;
            g[y] = vreal_load(row);
            if (at_end) continue;
            g[y] = vreal_fma(vreal_load(row + count), vreal_splat(x), g[y]);
            g[y] = vreal_fma(vreal_load(row + 2 * count), vreal_splat(x * x), g[y]);
        }
        real *out = points + i;
        vreal_store(out, g[0]);
        LITE_UNROLL
        for (int p = 0; p < pairs; p++) {
            const vreal even = plus_times(g[0], roots[p] * roots[p], g[2]);
            vreal_store(out += point_elements, plus_times(even, roots[p], g[1]));
            vreal_store(out += point_elements, plus_times(even, -roots[p], g[1]));
        }
        vreal_store(out + point_elements, g[2]);
    }
}

LITE_INLINE void transform_weights(real *points, size_t point_elements, const real *taps,
                                   size_t count, size_t column, int pairs) {
    if (!column || column > 2 * (size_t)pairs)
        evaluate_taps(points, point_elements, taps + (column ? 2 * count : 0), count, 0, true,
                      pairs);
    else
        evaluate_taps(points, point_elements, taps, count,
                      column % 2 ? roots[column / 2] : -roots[column / 2 - 1], false, pairs);
}

LITE_INLINE bool is_whole(const lite_winograd_patch *p, int reach) {
    return !p->lines.begin && !p->pixels.begin && p->lines.end == reach && p->pixels.end == reach;
}

LITE_INLINE bool try_patch(const lite_winograd_patch *patch, int side) {
    const magnitude largest = is_whole(patch, side + 2) ? transform_patch(patch, side / 2, true)
                                                        : transform_patch(patch, side / 2, false);
    return suits_winograd(patch, side, largest);
}

static float find_largest(const void *values, size_t count) {
    return as_float(largest_among(values, count));
}

#define DEFINE_TRANSFORMS(side)                                                                    \
    static bool patch_##side(const lite_winograd_patch *patch) { return try_patch(patch, side); }  \
    static void square_##side(const lite_winograd_square *square) {                                \
        transform_square(square, side / 2);                                                        \
    }                                                                                              \
    static void weights_##side(void *points, size_t point_elements, const void *taps,              \
                               size_t count, size_t column) {                                      \
        transform_weights(points, point_elements, taps, count, column, side / 2);                  \
    }                                                                                              \
    static const lite_winograd_functions functions_##side = {                                      \
        side, VREAL_COUNT, patch_##side, square_##side, weights_##side, find_largest};

DEFINE_TRANSFORMS(4)
#if !defined(LITE_HALF)
DEFINE_TRANSFORMS(6)
#endif

const lite_kernel LITE_FOR_ISA(lite_winograd_kernels)[] = {
    LITE_REAL_KERNEL("winograd_f4", "winograd", "NHWC", &functions_4),
#if !defined(LITE_HALF)
    LITE_REAL_KERNEL("winograd_f6", "winograd", "NHWC", &functions_6),
#endif
    {{0}, NULL},
};
