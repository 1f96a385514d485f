/* The instructions of a fused expression. Each is four words: an opcode and three operands.
 * An operand is the number of an input or, past those, of an earlier instruction. A constant has
 * its value in their place: an integer, or the bits of a double for real arithmetic. The last
 * instruction gives the result. */
#pragma once

#include "program/step.h"

typedef struct {
    lite_opcode opcode;
    int operands[3]; /* unused ones repeat the first */
    int64_t constant;
} lite_instruction;

typedef struct {
    int count;
    lite_instruction list[LITE_STEP_MAX_INSTRUCTIONS];
} lite_instructions;

static inline int lite_operand_count(lite_opcode opcode) {
    if (opcode == LITE_OP_MULTIPLY_ADD || opcode == LITE_OP_WHERE) return 3;
    if (opcode == LITE_OP_ARCTAN) return 1;
    if (opcode >= LITE_OP_SIN) return opcode >= LITE_OP_LOGICAL_AND ? 2 : 1;
    return opcode >= LITE_OP_ADD ? 2 : opcode != LITE_OP_CONSTANT;
}
