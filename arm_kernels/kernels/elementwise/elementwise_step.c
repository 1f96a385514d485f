/* The steps that evaluate an expression: elementwise, narrowing, and cast, which has no
 * instructions. */
#include "kernels/elementwise/expression.h"
#include "kernels/elementwise/float_mode.h"
#include "kernels/numbers/casts.h"
#include "kernels/numbers/numbers.h"

#include <inttypes.h>

enum { OPCODE, FIRST_OPERAND, CONSTANT = FIRST_OPERAND, INSTRUCTION_WORDS = 4 };

/* It may read the inputs and the instructions before it, which are `value_count` in all. */
static lite_status decode_instruction(const lite_program_step *step, lite_dtype arithmetic,
                                      const int64_t *words, int value_count, lite_instruction *in) {
    const lite_status status =
        lite_check_code(step, ELEMENTWISE_INSTRUCTIONS, words[OPCODE], arithmetic);
    if (status) return status;
    *in = (lite_instruction){(lite_opcode)words[OPCODE], .constant = words[CONSTANT]};
    const int operands = lite_operand_count(in->opcode);
    for (int i = 0; operands && i < 3; i++) {
        const int64_t value = words[FIRST_OPERAND + (i < operands ? i : 0)];
        if (value < 0 || value >= value_count)
            return lite_refuse_param(step, ELEMENTWISE_INSTRUCTIONS,
                                     "reads value %" PRId64 " where there are %d", value,
                                     value_count);
        in->operands[i] = (int)value;
    }
    return LITE_OK;
}

static lite_status decode_instructions(const lite_program_step *step, lite_dtype arithmetic,
                                       lite_instructions *code) {
    const size_t words = step->param_count - ELEMENTWISE_INSTRUCTIONS;
    if (words % INSTRUCTION_WORDS || words / INSTRUCTION_WORDS > LITE_STEP_MAX_INSTRUCTIONS)
        return lite_refuse_param(step, ELEMENTWISE_INSTRUCTIONS, "cannot have %zu words", words);
    code->count = (int)(words / INSTRUCTION_WORDS);
    for (int i = 0; i < code->count; i++) {
        const int64_t *own = step->params + ELEMENTWISE_INSTRUCTIONS + i * INSTRUCTION_WORDS;
        const lite_status status = decode_instruction(
            step, arithmetic, own, step->view_count - LITE_INPUT + i, &code->list[i]);
        if (status) return status;
    }
    if (code->list[code->count - 1].opcode == LITE_OP_CONSTANT)
        return lite_refuse_param(step, ELEMENTWISE_INSTRUCTIONS, "ends in a constant");
    return LITE_OK;
}

/* The bits of a constant in fp32 or fp16. */
static int64_t rounded(lite_program_step *step, const lite_context *context, int64_t constant,
                       lite_dtype arithmetic) {
    const float value = lite_float_param(constant);
    if (arithmetic == LITE_FLOAT32) return (int64_t)lite_bits_of(value, arithmetic);
    const lite_cast_functions *casts = lite_choose_kernel(step, context, "cast");
    uint16_t half;
    casts->cast(LITE_FLOAT16, LITE_FLOAT32, &half, &value, 1);
    return half;
}

static bool only_casts(const lite_program_step *step, const lite_instructions *code) {
    return step->view_count == LITE_INPUT + 1 && code->count == 1 &&
           code->list->opcode == LITE_OP_IDENTITY && lite_checks_overflow(step);
}

static lite_status prepare_cast(lite_program_step *step, const lite_context *context) {
    const lite_instructions none = {0};
    return lite_prepare_expression(step, context, step->views[LITE_INPUT].dtype, &none);
}

static lite_status prepare_elementwise(lite_program_step *step, const lite_context *context) {
    for (int v = LITE_INPUT; v < step->view_count; v++)
        if (!lite_has_view(step, v))
            return lite_refuse_view(step, v, "is missing, but not a later one");
    const lite_dtype arithmetic = (lite_dtype)step->params[ELEMENTWISE_ARITHMETIC];
    lite_instructions code;
    const lite_status status = decode_instructions(step, arithmetic, &code);
    if (status) return status;
    if (only_casts(step, &code)) return prepare_cast(step, context);
    if (arithmetic == LITE_FLOAT32)
        step->float_mode = lite_expression_float_mode(&code, step->view_count - LITE_INPUT);
    const bool rounds = arithmetic == LITE_FLOAT32 || arithmetic == LITE_FLOAT16;
    for (lite_instruction *in = code.list; rounds && in < code.list + code.count; in++)
        if (in->opcode == LITE_OP_CONSTANT)
            in->constant = rounded(step, context, in->constant, arithmetic);
    return lite_prepare_expression(step, context, arithmetic, &code);
}

const lite_step_functions lite_elementwise_step = {prepare_elementwise, lite_run_expression};
const lite_step_functions lite_narrowing_step = {prepare_elementwise, lite_run_expression};
const lite_step_functions lite_cast_step = {prepare_cast, lite_run_expression};
