/* Any epilogue, as a pass over results that are still in the cache. */
#pragma once

#include "kernels/common/epilogue.h"
#include "simd/functions.h"
#include "simd/reals.h"

/* The power of two that an activation needs, if any. A sigmoid's may give infinity, though without
 * the overflow flag. What is divided by that needs no subnormals, as epilogues flush them. */
LITE_INLINE vf32 exponent_for(vf32 x, lite_activation activation, vf32 a) {
    if (activation == LITE_ACTIVATION_GELU) return log2_of_tail(x);
    const vf32 slope = activation == LITE_ACTIVATION_SWISH ? a : vf32_splat(1);
    return vf32_clamp(vf32_mul(x, vf32_mul(slope, vf32_splat(-LOG2_E))), vf32_splat(-64),
                      vf32_splat(128));
}

LITE_INLINE bool needs_power(lite_activation activation) {
    return activation == LITE_ACTIVATION_SIGMOID || activation == LITE_ACTIVATION_SWISH ||
           activation == LITE_ACTIVATION_GELU;
}

LITE_INLINE vf32 activate_with(vf32 x, vf32 power, lite_activation activation, vf32 a, vf32 b) {
    const vf32 zero = vf32_splat(0), one = vf32_splat(1);
    switch (activation) {
    case LITE_ACTIVATION_CLAMP: return vf32_clamp(x, a, b);
    case LITE_ACTIVATION_LEAKY: return vf32_select(vf32_less(x, zero), vf32_mul(x, a), x);
    case LITE_ACTIVATION_HARD_SWISH: return vf32_mul(x, vf32_clamp(vf32_fma(x, a, b), zero, one));
    case LITE_ACTIVATION_SIGMOID: return vf32_div(one, vf32_add(power, one));
    case LITE_ACTIVATION_SWISH: return vf32_div(x, vf32_add(power, one));
    case LITE_ACTIVATION_GELU: return gelu_from_tail(x, power);
    default: return x;
    }
}

LITE_INLINE vf32 vf32_activate(vf32 x, lite_activation activation, vf32 a, vf32 b) {
    const vf32 power = needs_power(activation) ? quick_exp2(exponent_for(x, activation, a), 1) : x;
    return activate_with(x, power, activation, a, b);
}

/* Keeps the compiler from putting off a value's computation until it is used. */
LITE_INLINE vf32 vf32_settled(vf32 x) {
#if defined(LITE_ISA_AVX2) || defined(VF32_HAS_MASKS)
    __asm__ volatile("" : "+v"(x));
#endif
    return x;
}

/* Of rows in one call: `before` and `after` are those of the residual, or absent. */
typedef struct {
    size_t rows, cols;
    lite_rows sums, before, after;
} sums_to_finish;

enum { FINISHED_TOGETHER = VF32_COUNT >= 8 ? 4 : 2 };

LITE_INLINE void add_residual(vf32 *x, lite_rows residual, size_t row, size_t col, int vectors,
                              size_t lanes) {
    if (!residual.first) return;
    LITE_UNROLL
    for (int i = 0; i < vectors; i++)
        x[i] += vf32_load_reals((real *)lite_row(residual, row) + col + i * VF32_COUNT, lanes);
}

/* Each stage goes over all the vectors, as the whole chain for one would fill a core's queues. */
LITE_INLINE void finish_vectors(const sums_to_finish *s, size_t row, size_t col, lite_epilogue e,
                                int vectors, size_t lanes) {
    real *sums = (real *)lite_row(s->sums, row) + col;
    const vf32 a = vf32_splat(e.a), b = vf32_splat(e.b);
    vf32 x[FINISHED_TOGETHER], powers[FINISHED_TOGETHER];
    LITE_UNROLL
    for (int i = 0; i < vectors; i++)
        powers[i] = x[i] = vf32_load_reals(sums + i * VF32_COUNT, lanes);
    add_residual(x, s->before, row, col, vectors, lanes);
    if (needs_power(e.activation)) {
        LITE_UNROLL
        for (int i = 0; i < vectors; i++)
            powers[i] = vf32_settled(exponent_for(x[i], e.activation, a));
        LITE_UNROLL
        for (int i = 0; i < vectors; i++) powers[i] = vf32_settled(quick_exp2(powers[i], 1));
    }
    LITE_UNROLL
    for (int i = 0; i < vectors; i++)
        x[i] = vf32_fma(activate_with(x[i], powers[i], e.activation, a, b), vf32_splat(e.gain),
                        vf32_splat(e.offset));
    add_residual(x, s->after, row, col, vectors, lanes);
    LITE_UNROLL
    for (int i = 0; i < vectors; i++) vf32_store_reals(sums + i * VF32_COUNT, x[i], lanes);
}

/* The activation is a constant, unless `is_rare`. */
LITE_INLINE void finish_each_row(sums_to_finish s, lite_epilogue e, lite_activation activation,
                                 bool is_rare) {
    e.activation = activation;
    const size_t span = FINISHED_TOGETHER * VF32_COUNT;
    for (size_t row = 0; row < s.rows; row++) {
        size_t col = 0;
        for (; !is_rare && col + span <= s.cols; col += span)
            finish_vectors(&s, row, col, e, FINISHED_TOGETHER, VF32_COUNT);
        for (; col < s.cols; col += VF32_COUNT) finish_vectors(&s, row, col, e, 1, s.cols - col);
    }
}

LITE_INLINE bool has_no_gaps(lite_rows rows, size_t cols) {
    return !rows.first || rows.stride == (ptrdiff_t)(cols * sizeof(real));
}

static inline void finish_sums(sums_to_finish s, const lite_epilogue *e) {
    if (has_no_gaps(s.sums, s.cols) && has_no_gaps(s.before, s.cols) &&
        has_no_gaps(s.after, s.cols)) {
        s.cols *= s.rows;
        s.rows = 1;
    }
    switch (e->activation) {
    case LITE_ACTIVATION_SWISH: finish_each_row(s, *e, LITE_ACTIVATION_SWISH, false); break;
    case LITE_ACTIVATION_GELU: finish_each_row(s, *e, LITE_ACTIVATION_GELU, false); break;
    default: finish_each_row(s, *e, e->activation, true);
    }
}

/* `before` and `after` are rows of the residual, or NULL. */
LITE_INLINE void apply_epilogue(real *row, size_t count, const lite_epilogue *e, const real *before,
                                const real *after) {
    finish_sums(
        (sums_to_finish){1, count, {(uint8_t *)row}, {(uint8_t *)before}, {(uint8_t *)after}}, e);
}
