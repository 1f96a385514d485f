/* Elementwise instructions on fp32. Compiled once per instruction set. */
#include "kernels/elementwise/strip_loop.h"
#include "simd/functions.h"

LITE_INLINE vf32 as_number(vf32 mask) { return (vf32)((vi32)mask & (vi32)vf32_splat(1)); }

LITE_INLINE vi32 truth(vf32 x) { return ~(vi32)vf32_is(x, 0); }

LITE_INLINE vf32 compute_floats(lite_opcode opcode, vf32 a, vf32 b, vf32 c) {
    switch (opcode) {
    case LITE_OP_NEGATIVE: return vf32_negate(a);
    case LITE_OP_ABS: return vf32_abs(a);
    case LITE_OP_FLOOR: return vf32_floor(a);
    case LITE_OP_SQRT: return vf32_sqrt(a);
    case LITE_OP_EXP: return vf32_exp(a);
    case LITE_OP_LOG: return vf32_log(a);
    case LITE_OP_TANH: return vf32_tanh(a);
    case LITE_OP_SIGMOID: return vf32_sigmoid(a);
    case LITE_OP_ERF: return vf32_erf(a);
    case LITE_OP_ADD: return vf32_add(a, b);
    case LITE_OP_SUBTRACT: return vf32_sub(a, b);
    case LITE_OP_MULTIPLY: return vf32_mul(a, b);
    case LITE_OP_DIVIDE: return vf32_div(a, b);
    case LITE_OP_POWER: return vf32_power(a, b);
    case LITE_OP_MAXIMUM: return vf32_max(a, b);
    case LITE_OP_MINIMUM: return vf32_min(a, b);
    case LITE_OP_LESS: return as_number(vf32_less(a, b));
    case LITE_OP_LESS_EQUAL: return as_number(vf32_less_equal(a, b));
    case LITE_OP_EQUAL: return as_number(vf32_equal(a, b));
    case LITE_OP_NOT_EQUAL: return as_number((vf32) ~(vi32)vf32_equal(a, b));
    case LITE_OP_MULTIPLY_ADD: return vf32_fma(a, b, c);
    case LITE_OP_WHERE: return vf32_select(vf32_is(a, 0), c, b);
    case LITE_OP_SIN: return vf32_sine(a, false);
    case LITE_OP_COS: return vf32_sine(a, true);
    case LITE_OP_ARCTAN: return vf32_arctan(a);
    case LITE_OP_LEAKY: return vf32_select(vf32_less(a, vf32_splat(0)), vf32_mul(a, b), a);
    case LITE_OP_CEIL: return vf32_negate(vf32_floor(vf32_negate(a)));
    case LITE_OP_RINT: return vf32_rint(a);
    case LITE_OP_TRUNC: return vf32_with_sign_of(vf32_floor(vf32_abs(a)), a);
    case LITE_OP_LOGICAL_NOT: return as_number(vf32_is(a, 0));
    case LITE_OP_LOGICAL_AND: return as_number((vf32)(truth(a) & truth(b)));
    case LITE_OP_LOGICAL_OR: return as_number((vf32)(truth(a) | truth(b)));
    case LITE_OP_LOGICAL_XOR: return as_number((vf32)(truth(a) ^ truth(b)));
    default: return a;
    }
}

LITE_INLINE vnum compute(lite_opcode opcode, lite_dtype type, vnum a, vnum b, vnum c) {
    (void)type;
    return (vnum)compute_floats(opcode, (vf32)a, (vf32)b, (vf32)c);
}

#define LOOP_CASE(name)                                                                            \
    case LITE_OP_##name: loop(LITE_OP_##name, type, strip); break

LITE_NOINLINE void apply_whole(lite_opcode opcode, lite_dtype type, const whole_strip *strip) {
    switch (opcode) {
        LOOP_CASE(NEGATIVE);
        LOOP_CASE(ABS);
        LOOP_CASE(FLOOR);
        LOOP_CASE(SQRT);
        LOOP_CASE(EXP);
        LOOP_CASE(LOG);
        LOOP_CASE(TANH);
        LOOP_CASE(SIGMOID);
        LOOP_CASE(ERF);
        LOOP_CASE(ADD);
        LOOP_CASE(SUBTRACT);
        LOOP_CASE(MULTIPLY);
        LOOP_CASE(DIVIDE);
        LOOP_CASE(POWER);
        LOOP_CASE(MAXIMUM);
        LOOP_CASE(MINIMUM);
        LOOP_CASE(LESS);
        LOOP_CASE(LESS_EQUAL);
        LOOP_CASE(EQUAL);
        LOOP_CASE(NOT_EQUAL);
        LOOP_CASE(MULTIPLY_ADD);
        LOOP_CASE(WHERE);
        LOOP_CASE(SIN);
        LOOP_CASE(COS);
        LOOP_CASE(ARCTAN);
        LOOP_CASE(LEAKY);
        LOOP_CASE(CEIL);
        LOOP_CASE(RINT);
        LOOP_CASE(TRUNC);
        LOOP_CASE(LOGICAL_NOT);
        LOOP_CASE(LOGICAL_AND);
        LOOP_CASE(LOGICAL_OR);
        LOOP_CASE(LOGICAL_XOR);
    default: loop(LITE_OP_IDENTITY, type, strip);
    }
}

const lite_kernel LITE_FOR_ISA(lite_elementwise_kernels)[] = {
    LITE_KERNEL("elementwise_fp32", "elementwise", "fp32", "any", &functions),
    {{0}, NULL},
};
