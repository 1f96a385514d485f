/* Elementary functions on vectors. docs/operators.md states their error bounds. The polynomials are
 * minimax fits on the ranges given, highest power first. */
#pragma once

#include "simd/vec.h"

#include <math.h>

LITE_INLINE vf32 vf32_abs(vf32 x) { return (vf32)((vi32)x & INT32_MAX); }
LITE_INLINE vf32 vf32_negate(vf32 x) { return (vf32)((vi32)x ^ INT32_MIN); }
/* `magnitude` is not negative. */
LITE_INLINE vf32 vf32_with_sign_of(vf32 magnitude, vf32 x) {
    return (vf32)((vi32)magnitude | ((vi32)x & INT32_MIN));
}
LITE_INLINE vf32 vf32_below(vf32 x, float limit) { return vf32_less(x, vf32_splat(limit)); }
LITE_INLINE vf32 vf32_is(vf32 x, float value) { return vf32_equal(x, vf32_splat(value)); }

LITE_INLINE vf32 polynomial(vf32 x, const float *coefficients, int count) {
    vf32 sum = vf32_splat(coefficients[0]);
    LITE_UNROLL
    for (int i = 1; i < count; i++) sum = vf32_fma(sum, x, vf32_splat(coefficients[i]));
    return sum;
}

/* ln 2 in two parts; a small integer times the first is exact. */
#define LN2_HIGH 0.693359375f
#define LN2_LOW -2.12194440e-4f
#define LOG2_E 1.44269504f
/* Adding this rounds a small float to an integer, which then stands in the low bits. */
#define ROUNDER 12582912.0f
/* With this in its place, those bits are the exponent field of two to that integer. */
#define EXPONENT_ROUNDER (ROUNDER + 127)

LITE_INLINE vf32 as_exponent(vu32 bits) { return (vf32)(bits << 23); }

/* Splits exp(x) into an exponent and the factor that it returns, for |x| <= 104. */
LITE_INLINE vf32 exp_parts(vf32 x, vu32 *exponent) {
    static const float tail[] = {0.00138138952f, 0.008368723f, 0.0416683976f, 0.166665206f,
                                 0.499999934f};
    const vf32 rounder = vf32_splat(EXPONENT_ROUNDER),
               shifted = vf32_fma(x, vf32_splat(LOG2_E), rounder);
    const vf32 n = vf32_sub(shifted, rounder);
    const vf32 r = vf32_fma(n, vf32_splat(-LN2_LOW), vf32_fma(n, vf32_splat(-LN2_HIGH), x));
    *exponent = (vu32)shifted;
    return vf32_add(vf32_fma(polynomial(r, tail, 5), vf32_mul(r, r), r), vf32_splat(1));
}

/* Products that underflow are slow on x86, so the functions below keep tiny arguments away from
 * them. One of this size changes none of their series. */
#define NEGLIGIBLE 0x1p-32f

/* For x from -104 to 89. Scaling in two steps reaches both subnormals and infinity. */
LITE_INLINE vf32 exp_in_two_steps(vf32 x) {
    vu32 exponent;
    const vf32 factor = exp_parts(x, &exponent);
    const vu32 both = exponent + 127, half = both >> 1;
    return vf32_mul(vf32_mul(factor, as_exponent(half)), as_exponent(both - half));
}

LITE_INLINE vf32 vf32_exp(vf32 x) {
    const vf32 nudged = vf32_add(x, vf32_splat(NEGLIGIBLE));
    return exp_in_two_steps(vf32_clamp(nudged, vf32_splat(-104), vf32_splat(89)));
}

/* For |x| <= 87. */
LITE_INLINE vf32 exp_in_range(vf32 x) {
    vu32 exponent;
    const vf32 factor = exp_parts(x, &exponent);
    return vf32_mul(factor, as_exponent(exponent));
}

/* 2^(x * scale) within 3 ulp, for powers from -127, which gives 0, to 127. */
LITE_INLINE vf32 quick_exp2(vf32 x, float scale) {
    static const float series[] = {0.0013264739f, 0.00967151672f, 0.0555073358f,
                                   0.240222424f,  0.693147004f,   1};
    const vf32 rounder = vf32_splat(EXPONENT_ROUNDER), factor = vf32_splat(scale);
    const vf32 shifted = scale == 1 ? vf32_add(x, rounder) : vf32_fma(x, factor, rounder);
    const vf32 minus_n = vf32_sub(rounder, shifted);
    const vf32 fraction = scale == 1 ? vf32_add(x, minus_n) : vf32_fma(x, factor, minus_n);
    return vf32_mul(polynomial(fraction, series, 6), as_exponent((vu32)shifted));
}

LITE_INLINE vf32 vf32_log(vf32 x) {
    static const float series[] = {0.298721605f, 0.399775267f, 0.666667765f}; /* of 2 atanh */
    const vf32 tiny = vf32_below(x, 0x1p-126f), one = vf32_splat(1);
    /* A subnormal times 2^126, without the product that ARMv7 would flush. */
    const vf32 raised = vf32_sub((vf32)((vi32)x | (vi32)one), one);
    const vi32 bits = (vi32)vf32_select(tiny, raised, x) & INT32_MAX;
    /* x = m * 2^power, with m between the square roots of 1/2 and 2. */
    const vi32 root_half = (vi32)vf32_splat(0.707106781f), offset = bits - root_half;
    const vi32 power = (offset >> 23) - ((vi32)tiny & 126);
    const vf32 m = (vf32)((offset & 0x7fffff) + root_half), rounder = vf32_splat(ROUNDER);
    const vf32 n = vf32_sub((vf32)((vi32)rounder + power), rounder), f = vf32_sub(m, one);
    const vf32 s = vf32_div(f, vf32_add(m, one)), z = vf32_mul(s, s);
    /* 2s equals f - s * f, whose larger term is exact. */
    const vf32 log_m = vf32_fma(s, vf32_sub(vf32_mul(z, polynomial(z, series, 3)), f), f);
    vf32 y = vf32_fma(n, vf32_splat(LN2_HIGH), vf32_fma(n, vf32_splat(LN2_LOW), log_m));
    y = vf32_select(vf32_below(x, INFINITY), y, x);
    return vf32_select(vf32_is(x, 0), vf32_splat(-INFINITY),
                       vf32_select(vf32_below(x, 0), vf32_splat(NAN), y));
}

/* The special cases are C's. */
LITE_INLINE vf32 vf32_power(vf32 x, vf32 y) {
    const vf32 one = vf32_splat(1), base = vf32_abs(x), half = vf32_mul(y, vf32_splat(0.5f));
    const vf32 is_whole = vf32_equal(vf32_floor(y), y),
               is_even = vf32_equal(vf32_floor(half), half);
    vf32 result = vf32_exp(vf32_mul(y, vf32_log(base)));
    result = vf32_select(vf32_is(y, 2), vf32_mul(x, x), result);
    result = vf32_select((vf32)((vi32)vf32_is(base, 1) | (vi32)vf32_is(y, 0)), one, result);
    result = vf32_with_sign_of(result, (vf32)((vi32)x & (vi32)is_whole & ~(vi32)is_even));
    const vi32 no_real_root =
        (vi32)vf32_below(x, 0) & (vi32)vf32_below(base, INFINITY) & ~(vi32)is_whole;
    return vf32_select((vf32)no_real_root, vf32_splat(NAN), result);
}

LITE_INLINE vf32 vf32_tanh(vf32 x) {
    static const float near_zero[] = {-0.00571703253f, 0.0206505756f, -0.0537434943f, 0.133314912f,
                                      -0.333332839f};
    const vf32 a = vf32_clamp(vf32_abs(x), vf32_splat(NEGLIGIBLE), vf32_splat(10)),
               z = vf32_mul(a, a);
    const vf32 one = vf32_splat(1),
               small = vf32_fma(vf32_mul(a, z), polynomial(z, near_zero, 5), a);
    const vf32 large =
        vf32_sub(one, vf32_div(vf32_splat(2), vf32_add(exp_in_range(vf32_add(a, a)), one)));
    const vf32 y = vf32_select(vf32_below(a, 0.625f), small, large);
    return vf32_with_sign_of(vf32_at_most(y, vf32_abs(x)), x);
}

LITE_INLINE vf32 vf32_sigmoid(vf32 x) {
    const vf32 falling = vf32_negate(vf32_abs(x)), one = vf32_splat(1);
    const vf32 e = exp_in_two_steps(vf32_clamp(falling, vf32_splat(-104), vf32_splat(-NEGLIGIBLE)));
    return vf32_div(vf32_select(vf32_below(x, 0), e, one), vf32_add(one, e));
}

LITE_INLINE vf32 vf32_erf(vf32 x) {
    static const float up_to_1[] = {7.8891198e-05f, -0.00080208416f, 0.00518953541f, -0.0268544447f,
                                    0.112836002f,   -0.376126271f,   0.128379166f};
    static const float log_erfc_up_to_4[] = {-1.80488613e-05f, 0.00039447983f, -0.00395369196f,
                                             0.0244837386f,    -0.10719799f,   -0.63442118f,
                                             -1.12893791f,     4.5089102e-05f};
    const vf32 size = vf32_abs(x), a = vf32_clamp(size, vf32_splat(NEGLIGIBLE), vf32_splat(4));
    const vf32 small = vf32_fma(size, polynomial(vf32_mul(a, a), up_to_1, 7), size);
    const vf32 large = vf32_sub(vf32_splat(1), exp_in_range(polynomial(a, log_erfc_up_to_4, 8)));
    return vf32_with_sign_of(vf32_select(vf32_below(a, 1), small, large), x);
}

/* Of the normal distribution's tail beyond |x|. */
LITE_INLINE vf32 log2_of_tail(vf32 x) {
    static const float up_to_6[] = {
        8.85839745e-06f, -5.76969724e-05f, -0.00040698034f, 0.00736312522f,
        -0.0526666082f,  -0.459164321f,    -1.15110886f,    -1};
    return polynomial(vf32_at_most(vf32_abs(x), vf32_splat(6)), up_to_6, 8);
}

LITE_INLINE vf32 gelu_from_tail(vf32 x, vf32 tail) {
    const vf32 half = vf32_splat(0.5f);
    return vf32_fma(vf32_abs(x), vf32_sub(half, tail), vf32_mul(x, half));
}

LITE_INLINE vf32 vf32_gelu(vf32 x) { return gelu_from_tail(x, quick_exp2(log2_of_tail(x), 1)); }

/* Beyond 1, it is a quarter of a turn less that of the reciprocal. */
LITE_INLINE vf32 vf32_arctan(vf32 x) {
    static const float up_to_1[] = {0.00284232424f, -0.0160532709f, 0.0426987396f, -0.075086834f,
                                    0.106455983f,   -0.142058963f,  0.199931457f,  -0.333331262f};
    const vf32 a = vf32_abs(x), is_near = vf32_below(a, 1);
    const vf32 far = vf32_clamp(a, vf32_splat(1), vf32_splat(1 / NEGLIGIBLE));
    const vf32 t = vf32_select(is_near, vf32_at_least(a, vf32_splat(NEGLIGIBLE)),
                               vf32_div(vf32_splat(1), far));
    const vf32 z = vf32_mul(t, t), near = vf32_fma(vf32_mul(t, z), polynomial(z, up_to_1, 8), t);
    const vf32 y =
        vf32_select(is_near, vf32_at_most(near, a), vf32_sub(vf32_splat(1.57079633f), near));
    return vf32_with_sign_of(y, x);
}

LITE_INLINE vf32 vf32_rint(vf32 x) {
    const vf32 a = vf32_abs(x), whole = vf32_splat(0x1p23f); /* from here on, all floats are */
    return vf32_with_sign_of(
        vf32_select(vf32_less(a, whole), vf32_sub(vf32_add(a, whole), whole), a), x);
}

/* Whether all lanes of a mask are set. */
LITE_INLINE bool vf32_all(vf32 mask) {
    uint64_t pairs[VF32_COUNT / 2], all = UINT64_MAX;
    memcpy(pairs, &mask, sizeof pairs);
    LITE_UNROLL
    for (size_t i = 0; i < LITE_COUNT(pairs); i++) all &= pairs[i];
    return all == UINT64_MAX;
}

/* The sine or cosine, by Taylor's series about the nearest zero. The C library takes large x. */
LITE_INLINE vf32 vf32_sine(vf32 x, bool is_cosine) {
    static const float series[] = {1 / 6227020800.0f, -1 / 39916800.0f, 1 / 362880.0f,
                                   -1 / 5040.0f,      1 / 120.0f,       -1 / 6.0f};
    /* Pi, in parts of which all but the last are exact when multiplied by 12 bits. */
    static const float pi[] = {0x1.92p1f, 0x1.fb4p-11f, 0x1.444p-23f, 0x1.68c234p-38f};
    const vf32 a = vf32_abs(x), rounder = vf32_splat(ROUNDER),
               phase = vf32_splat(is_cosine ? 0.5f : 0);
    const vf32 shifted = vf32_add(vf32_fma(a, vf32_splat(0.318309886f), phase), rounder);
    const vf32 n = vf32_sub(vf32_sub(shifted, rounder), phase), is_small = vf32_below(a, 4096);
    vf32 r = a;
    LITE_UNROLL
    for (int i = 0; i < 4; i++) r = vf32_fma(n, vf32_splat(-pi[i]), r);
    const vf32 z = vf32_mul(r, r), sine = vf32_fma(vf32_mul(r, z), polynomial(z, series, 6), r);
    const vi32 flips = -((vi32)shifted & 1) ^ (is_cosine ? (vi32){0} : (vi32)x);
    vf32 y = (vf32)((vi32)vf32_clamp(sine, vf32_splat(-1), vf32_splat(1)) ^ (flips & INT32_MIN));
    if (vf32_all(is_small)) return y;
    for (int i = 0; i < VF32_COUNT; i++)
        if (!((vi32)is_small)[i]) y[i] = is_cosine ? cosf(x[i]) : sinf(x[i]);
    return y;
}
