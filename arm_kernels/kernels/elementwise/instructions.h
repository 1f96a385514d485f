/* The instructions of a fused expression. Each is four parameters: an opcode and three operands.
 * An operand is the number of an input or, past those, of an earlier instruction. A constant has
 * its value in their place. The last instruction gives the result. */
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
    if (opcode >= LITE_OP_SIN) return opcode >= LITE_OP_LOGICAL_AND ? 2 : 1;
    return opcode >= LITE_OP_ADD ? 2 : opcode != LITE_OP_CONSTANT;
}

/* Reads the parameters from the `first` on, and says whether they are sound. */
static inline bool lite_decode_instructions(lite_instructions *code, const lite_program_step *step,
                                            size_t first, bool (*is_known)(lite_opcode)) {
    const size_t words = step->param_count - first;
    if (step->param_count <= first || words % 4 || words / 4 > LITE_STEP_MAX_INSTRUCTIONS)
        return false;
    code->count = (int)(words / 4);
    for (int i = 0; i < code->count; i++) {
        const int64_t *params = step->params + first + 4 * i;
        if ((uint64_t)params[0] >= LITE_OP_COUNT || !is_known((lite_opcode)params[0])) return false;
        lite_instruction *in = &code->list[i];
        *in = (lite_instruction){(lite_opcode)params[0], .constant = params[1]};
        const int operands = lite_operand_count(in->opcode);
        for (int j = 0; operands && j < 3; j++) {
            const int64_t value = params[j < operands ? 1 + j : 1];
            if (value < 0 || value >= step->view_count - 1 + i) return false;
            in->operands[j] = (int)value;
        }
    }
    return code->list[code->count - 1].opcode != LITE_OP_CONSTANT;
}
