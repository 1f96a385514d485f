/* Elementwise instructions on fp16, each of which rounds its result. Compiled once per instruction
 * set. */
#include "kernels/elementwise/strips.h"
#include "simd/reals.h"

enum { STEP = VREAL_IS_HALF ? 4 * VREAL_COUNT : 2 * VREAL_COUNT, QUIET_NAN = 0x7e00 };

LITE_INLINE vreal compute(lite_opcode opcode, vreal a, vreal b, vreal c) {
    switch (opcode) {
    case LITE_OP_ADD: return a + b;
    case LITE_OP_SUBTRACT: return a - b;
    case LITE_OP_MULTIPLY: return a * b;
    case LITE_OP_DIVIDE: return a / b;
    case LITE_OP_MAXIMUM: return vreal_max(a, b);
    case LITE_OP_MINIMUM: return vreal_min(a, b);
    default: return vreal_fma(a, b, c);
    }
}

/* `count` is a multiple of STEP. */
LITE_INLINE void loop(lite_opcode opcode, real *dst, const lite_operand *operands, size_t count) {
    const real *a = (const real *)operands[0].data, *b = (const real *)operands[1].data,
               *c = (const real *)operands[2].data;
    const size_t a_step = STEP & operands[0].mask, b_step = STEP & operands[1].mask,
                 c_step = STEP & operands[2].mask;
    for (real *end = dst + count; dst != end; dst += STEP, a += a_step, b += b_step, c += c_step) {
        vreal y[STEP / VREAL_COUNT];
        LITE_UNROLL
        for (int i = 0; i < STEP; i += VREAL_COUNT)
            y[i / VREAL_COUNT] =
                compute(opcode, vreal_load(a + i), vreal_load(b + i), vreal_load(c + i));
        LITE_UNROLL
        for (int i = 0; i < STEP; i += VREAL_COUNT) vreal_store(dst + i, y[i / VREAL_COUNT]);
    }
}

LITE_NOINLINE void apply_whole(lite_opcode opcode, real *dst, const lite_operand *operands,
                               size_t count) {
    switch (opcode) {
    case LITE_OP_ADD: loop(LITE_OP_ADD, dst, operands, count); break;
    case LITE_OP_SUBTRACT: loop(LITE_OP_SUBTRACT, dst, operands, count); break;
    case LITE_OP_MULTIPLY: loop(LITE_OP_MULTIPLY, dst, operands, count); break;
    case LITE_OP_DIVIDE: loop(LITE_OP_DIVIDE, dst, operands, count); break;
    case LITE_OP_MAXIMUM: loop(LITE_OP_MAXIMUM, dst, operands, count); break;
    case LITE_OP_MINIMUM: loop(LITE_OP_MINIMUM, dst, operands, count); break;
    default: loop(LITE_OP_MULTIPLY_ADD, dst, operands, count);
    }
}

/* The last few go by way of copies, whose spare lanes are NaN and so cannot overflow. */
static void apply(lite_opcode opcode, lite_dtype type, uint8_t *dst, const lite_operand operands[3],
                  size_t bytes, lite_strip_advice advice) {
    (void)type;
    (void)advice;
    const size_t count = bytes / sizeof(real), tail = count % STEP, whole = count - tail;
    apply_whole(opcode, (real *)dst, operands, whole);
    if (!tail) return;
    real copies[3][STEP];
    lite_operand copied[3];
    for (int i = 0; i < 3; i++) {
        const uint8_t *rest = operands[i].data + (whole * sizeof(real) & operands[i].mask);
        for (size_t j = 0; j < STEP; j++) copies[i][j] = QUIET_NAN;
        copy_few(copies[i], rest, tail, STEP, sizeof(real));
        copied[i] = (lite_operand){(const uint8_t *)copies[i], 0};
    }
    apply_whole(opcode, copies[0], copied, STEP);
    copy_few((real *)dst + whole, copies[0], tail, STEP, sizeof(real));
}

static const lite_strip_functions functions = {apply};

const lite_kernel LITE_FOR_ISA(lite_elementwise_kernels)[] = {
    LITE_REAL_KERNEL("elementwise", "elementwise", "any", &functions),
    {{0}, NULL},
};
