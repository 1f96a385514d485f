/* Whether an expression on reals flushes subnormals. Changing the mode takes about 40 ns, so all of
 * its instructions share one. */
#pragma once

#include "kernels/elementwise/instructions.h"

/* Inputs count as identities. */
static inline lite_instruction lite_source_of(const lite_instructions *code, int inputs,
                                              int value) {
    return value < inputs ? (lite_instruction){LITE_OP_IDENTITY} : code->list[value - inputs];
}

static inline bool lite_has_constant_operand(const lite_instructions *code, int inputs,
                                             const lite_instruction *in) {
    return lite_source_of(code, inputs, in->operands[0]).opcode == LITE_OP_CONSTANT ||
           lite_source_of(code, inputs, in->operands[1]).opcode == LITE_OP_CONSTANT;
}

/* where(x < 0, x * slope, x), in which the comparison only chooses between two tiny values. */
static inline bool lite_is_leaky_relu(const lite_instructions *code, int inputs,
                                      const lite_instruction *in) {
    if (in->opcode != LITE_OP_WHERE) return false;
    const int x = in->operands[2];
    const lite_instruction test = lite_source_of(code, inputs, in->operands[0]);
    const lite_instruction product = lite_source_of(code, inputs, in->operands[1]);
    if (test.opcode != LITE_OP_LESS || product.opcode != LITE_OP_MULTIPLY) return false;
    const lite_instruction bound = lite_source_of(code, inputs, test.operands[1]);
    return test.operands[0] == x && bound.opcode == LITE_OP_CONSTANT && !bound.constant &&
           (product.operands[0] == x || product.operands[1] == x);
}

/* Products flush, and take along the sums, clamps and activations around them. Anything else, such
 * as a division, a logarithm or a comparison, makes the whole expression keep subnormals. */
static inline lite_float_mode lite_expression_float_mode(const lite_instructions *code,
                                                         int inputs) {
    bool multiplies = false;
    int lone_comparisons = 0;
    for (const lite_instruction *in = code->list; in < code->list + code->count; in++) {
        switch (in->opcode) {
        case LITE_OP_LEAKY:
        case LITE_OP_MULTIPLY:
        case LITE_OP_MULTIPLY_ADD: multiplies = true; break;
        case LITE_OP_CONSTANT:
        case LITE_OP_IDENTITY:
        case LITE_OP_NEGATIVE:
        case LITE_OP_ABS:
        case LITE_OP_ADD:
        case LITE_OP_SUBTRACT:
        case LITE_OP_EXP:
        case LITE_OP_SIGMOID: break;
        case LITE_OP_MAXIMUM:
        case LITE_OP_MINIMUM:
            if (!lite_has_constant_operand(code, inputs, in)) return LITE_KEEP_SUBNORMALS;
            break;
        case LITE_OP_LESS: lone_comparisons++; break;
        default:
            if (!lite_is_leaky_relu(code, inputs, in)) return LITE_KEEP_SUBNORMALS;
            lone_comparisons--;
        }
    }
    return multiplies && !lone_comparisons ? LITE_FLUSH_SUBNORMALS : LITE_KEEP_SUBNORMALS;
}
