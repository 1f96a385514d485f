/* Elementwise instructions on integers and fp64, with NumPy's results: integers wrap round, and
 * division by zero gives 0. Compiled once per instruction set. */
#include "kernels/elementwise/strip_loop.h"

static const vnum zero = {0};

LITE_INLINE vnum one(lite_dtype type) {
    return vnum_splat(lite_bits_of(1, type), lite_width_of(type));
}

LITE_INLINE vnum is_negative(vnum a, lite_dtype type) {
    return lite_is_unsigned(type) ? zero : vnum_less(a, zero, type);
}

LITE_INLINE vnum negated(vnum a, lite_dtype type) {
    if (lite_is_real(type)) return a ^ vnum_splat(lite_sign_bit(sizeof(double)), sizeof(double));
    return vnum_subtract(zero, a, type);
}

LITE_INLINE vnum magnitude(vnum a, lite_dtype type) {
    if (lite_is_real(type)) return a & ~negated(zero, type);
    return vnum_select(is_negative(a, type), negated(a, type), a);
}

/* No set divides vectors of integers, but the quotient of doubles truncates to that of any
 * int32. No divisor is 0, nor -1 if signed. */
LITE_INLINE vnum plain_quotient(vnum a, vnum b, lite_dtype type) {
    const size_t width = lite_width_of(type);
    if (type == LITE_INT64) return (vnum)((vnum_i64)a / (vnum_i64)b);
    if (type == LITE_UINT64) return (vnum)((vnum_u64)a / (vnum_u64)b);
    if (type == LITE_UINT32) return a / b;
    vnum result;
    for (size_t i = 0; i < VNUM_BYTES / width; i++) {
        const double x = (int32_t)lite_integer_at(&a, i, type),
                     y = (int32_t)lite_integer_at(&b, i, type);
        lite_set_bits(&result, i, width, (uint32_t)(int32_t)(x / y));
    }
    return result;
}

/* One copy serves all kinds of division. */
LITE_NOINLINE vnum plain_quotient_of_any(vnum a, vnum b, lite_dtype type) {
    switch (type) {
    case LITE_INT8: return plain_quotient(a, b, LITE_INT8);
    case LITE_UINT8: return plain_quotient(a, b, LITE_UINT8);
    case LITE_INT16: return plain_quotient(a, b, LITE_INT16);
    case LITE_UINT16: return plain_quotient(a, b, LITE_UINT16);
    case LITE_INT32: return plain_quotient(a, b, LITE_INT32);
    case LITE_UINT32: return plain_quotient(a, b, LITE_UINT32);
    case LITE_INT64: return plain_quotient(a, b, LITE_INT64);
    default: return plain_quotient(a, b, LITE_UINT64);
    }
}

LITE_INLINE vnum divided(lite_opcode opcode, lite_dtype type, vnum a, vnum b) {
    const vnum by_zero = vnum_equal(b, zero, type),
               by_minus_one = lite_is_unsigned(type) ? zero : vnum_equal(b, ~zero, type);
    const vnum dividend = vnum_select(by_minus_one, negated(a, type), a & ~by_zero),
               divisor = vnum_select(by_zero | by_minus_one, one(type), b);
    const vnum quotient = plain_quotient_of_any(dividend, divisor, type),
               rest = vnum_subtract(dividend, vnum_multiply(quotient, divisor, type), type);
    const vnum rounded_up = ~vnum_equal(rest, zero, type) & is_negative(rest ^ divisor, type);
    switch (opcode) {
    case LITE_OP_QUOTIENT: return quotient;
    case LITE_OP_FMOD: return rest;
    case LITE_OP_FLOOR_DIVIDE: return vnum_add(quotient, rounded_up, type);
    default: return vnum_add(rest, divisor & rounded_up, type);
    }
}

/* By fewer places than the type has bits. */
LITE_INLINE vnum shifted_left(vnum a, vnum places, size_t width) {
    if (width == 1) return (vnum)((vnum_u8)a << (vnum_u8)places);
    if (width == 2) return (vnum)((vnum_u16)a << (vnum_u16)places);
    return width == 4 ? a << places : (vnum)((vnum_u64)a << (vnum_u64)places);
}

LITE_INLINE vnum shifted_right(vnum a, vnum places, size_t width) {
    if (width == 1) return (vnum)((vnum_u8)a >> (vnum_u8)places);
    if (width == 2) return (vnum)((vnum_u16)a >> (vnum_u16)places);
    return width == 4 ? a >> places : (vnum)((vnum_u64)a >> (vnum_u64)places);
}

/* Any other number of places leaves only what is shifted in. */
LITE_INLINE vnum shifted(lite_opcode opcode, lite_dtype type, vnum a, vnum b) {
    const size_t width = lite_width_of(type);
    const vnum places = b & vnum_splat(8 * width - 1, width), fits = vnum_equal(places, b, type);
    if (opcode == LITE_OP_LEFT_SHIFT) return shifted_left(a, places, width) & fits;
    const vnum signs = is_negative(a, type);
    return (shifted_right(a ^ signs, places, width) & fits) ^ signs;
}

LITE_INLINE vnum is_at_most(vnum a, vnum b, lite_dtype type) {
    return lite_is_real(type) ? (vnum)((vnum_f64)a <= (vnum_f64)b) : ~vnum_less(b, a, type);
}

LITE_INLINE vnum compute(lite_opcode opcode, lite_dtype type, vnum a, vnum b, vnum c) {
    const vnum not_a = vnum_equal(a, zero, type), not_b = vnum_equal(b, zero, type);
    switch (opcode) {
    case LITE_OP_NEGATIVE: return negated(a, type);
    case LITE_OP_ABS: return magnitude(a, type);
    case LITE_OP_ADD: return vnum_add(a, b, type);
    case LITE_OP_SUBTRACT: return vnum_subtract(a, b, type);
    case LITE_OP_MULTIPLY: return vnum_multiply(a, b, type);
    case LITE_OP_DIVIDE: return (vnum)((vnum_f64)a / (vnum_f64)b);
    case LITE_OP_MAXIMUM: return vnum_max(a, b, type);
    case LITE_OP_MINIMUM: return vnum_min(a, b, type);
    case LITE_OP_LESS: return one(type) & vnum_less(a, b, type);
    case LITE_OP_LESS_EQUAL: return one(type) & is_at_most(a, b, type);
    case LITE_OP_EQUAL: return one(type) & vnum_equal(a, b, type);
    case LITE_OP_NOT_EQUAL: return one(type) & ~vnum_equal(a, b, type);
    case LITE_OP_MULTIPLY_ADD: return vnum_add(vnum_multiply(a, b, type), c, type);
    case LITE_OP_WHERE: return vnum_select(not_a, c, b);
    case LITE_OP_LOGICAL_NOT: return one(type) & not_a;
    case LITE_OP_LOGICAL_AND: return one(type) & ~(not_a | not_b);
    case LITE_OP_LOGICAL_OR: return one(type) & ~(not_a & not_b);
    case LITE_OP_LOGICAL_XOR: return one(type) & (not_a ^ not_b);
    case LITE_OP_BITWISE_AND: return a & b;
    case LITE_OP_BITWISE_OR: return a | b;
    case LITE_OP_BITWISE_XOR: return a ^ b;
    case LITE_OP_LEFT_SHIFT:
    case LITE_OP_RIGHT_SHIFT: return shifted(opcode, type, a, b);
    case LITE_OP_IDENTITY: return a;
    default: return divided(opcode, type, a, b);
    }
}

/* For the instructions that give signed and unsigned integers the same bits. */
LITE_INLINE void loop_by_width(lite_opcode opcode, lite_dtype type, const whole_strip *strip) {
    if (lite_is_real(type)) {
        loop(opcode, LITE_FLOAT64, strip);
        return;
    }
    switch (lite_width_of(type)) {
    case 1: loop(opcode, LITE_INT8, strip); break;
    case 2: loop(opcode, LITE_INT16, strip); break;
    case 4: loop(opcode, LITE_INT32, strip); break;
    default: loop(opcode, LITE_INT64, strip);
    }
}

LITE_INLINE void loop_by_type(lite_opcode opcode, lite_dtype type, const whole_strip *strip) {
    switch (type) {
    case LITE_UINT8: loop(opcode, LITE_UINT8, strip); break;
    case LITE_UINT16: loop(opcode, LITE_UINT16, strip); break;
    case LITE_UINT32: loop(opcode, LITE_UINT32, strip); break;
    case LITE_UINT64: loop(opcode, LITE_UINT64, strip); break;
    default: loop_by_width(opcode, type, strip);
    }
}

LITE_NOINLINE void apply_whole(lite_opcode opcode, lite_dtype type, const whole_strip *strip) {
    switch (opcode) {
    case LITE_OP_IDENTITY: loop(LITE_OP_IDENTITY, LITE_INT8, strip); break;
    case LITE_OP_DIVIDE: loop(LITE_OP_DIVIDE, LITE_FLOAT64, strip); break;
    case LITE_OP_NEGATIVE: loop_by_width(LITE_OP_NEGATIVE, type, strip); break;
    case LITE_OP_ADD: loop_by_width(LITE_OP_ADD, type, strip); break;
    case LITE_OP_SUBTRACT: loop_by_width(LITE_OP_SUBTRACT, type, strip); break;
    case LITE_OP_MULTIPLY: loop_by_width(LITE_OP_MULTIPLY, type, strip); break;
    case LITE_OP_EQUAL: loop_by_width(LITE_OP_EQUAL, type, strip); break;
    case LITE_OP_NOT_EQUAL: loop_by_width(LITE_OP_NOT_EQUAL, type, strip); break;
    case LITE_OP_MULTIPLY_ADD: loop_by_width(LITE_OP_MULTIPLY_ADD, type, strip); break;
    case LITE_OP_WHERE: loop_by_width(LITE_OP_WHERE, type, strip); break;
    case LITE_OP_LOGICAL_NOT: loop_by_width(LITE_OP_LOGICAL_NOT, type, strip); break;
    case LITE_OP_LOGICAL_AND: loop_by_width(LITE_OP_LOGICAL_AND, type, strip); break;
    case LITE_OP_LOGICAL_OR: loop_by_width(LITE_OP_LOGICAL_OR, type, strip); break;
    case LITE_OP_LOGICAL_XOR: loop_by_width(LITE_OP_LOGICAL_XOR, type, strip); break;
    case LITE_OP_BITWISE_AND: loop(LITE_OP_BITWISE_AND, LITE_INT8, strip); break;
    case LITE_OP_BITWISE_OR: loop(LITE_OP_BITWISE_OR, LITE_INT8, strip); break;
    case LITE_OP_BITWISE_XOR: loop(LITE_OP_BITWISE_XOR, LITE_INT8, strip); break;
    case LITE_OP_LEFT_SHIFT:
        if (!lite_is_real(type)) loop_by_width(LITE_OP_LEFT_SHIFT, type, strip);
        break;
    case LITE_OP_RIGHT_SHIFT:
        if (!lite_is_real(type)) loop_by_type(LITE_OP_RIGHT_SHIFT, type, strip);
        break;
    case LITE_OP_ABS: loop_by_type(LITE_OP_ABS, type, strip); break;
    case LITE_OP_MAXIMUM: loop_by_type(LITE_OP_MAXIMUM, type, strip); break;
    case LITE_OP_MINIMUM: loop_by_type(LITE_OP_MINIMUM, type, strip); break;
    case LITE_OP_LESS: loop_by_type(LITE_OP_LESS, type, strip); break;
    case LITE_OP_LESS_EQUAL: loop_by_type(LITE_OP_LESS_EQUAL, type, strip); break;
    default:
        /* The divisions share a loop, as choosing among them costs little beside dividing. */
        if (opcode >= LITE_OP_FLOOR_DIVIDE && opcode <= LITE_OP_QUOTIENT && !lite_is_real(type))
            loop_by_type(opcode, type, strip);
    }
}

const lite_kernel LITE_FOR_ISA(lite_typed_elementwise_kernels)[] = {
    LITE_KERNEL("typed_elementwise", "typed_elementwise", "any", "any", &functions),
    {{0}, NULL},
};
