/* What "elementwise" and "typed_elementwise" kernels do: one instruction over one dense strip. The
 * first are for fp32 or fp16, and the second for integers and fp64. */
#pragma once

#include "kernels/elementwise/instructions.h"

enum { LITE_STRIP_STEP = 64 }; /* bytes; no loop takes more at a time */

/* Byte i is data[i & mask]. With a mask of 0, `data` holds LITE_STRIP_STEP bytes of one value. */
typedef struct {
    const uint8_t *data;
    size_t mask;
} lite_operand;

typedef struct {
    bool streams;     /* the result is written past the caches */
    uintptr_t wanted; /* otherwise, as many bytes from here on are prefetched */
} lite_strip_advice;

enum { LITE_STRIP_LOOKAHEAD = 2048 };

typedef struct {
    /* Unused operands repeat the first. `dst` may be an operand, unless it is streamed. */
    void (*apply)(lite_opcode opcode, lite_dtype type, uint8_t *dst, const lite_operand operands[3],
                  size_t bytes, lite_strip_advice advice);
} lite_strip_functions;

/* What a "compare" kernel does: writes at least LITE_STRIP_STEP booleans, from wider elements. */
typedef struct {
    void (*compare)(lite_opcode opcode, lite_dtype type, uint8_t *dst, lite_operand a,
                    lite_operand b, size_t count);
} lite_compare_functions;

/* NULL in a build for models whose elementwise steps compute only in floats and halves. */
static inline const lite_strip_functions *
lite_choose_strips(lite_program_step *step, const lite_context *context, lite_dtype type) {
    lite_kernel_cursor cursor = {.isa = context->isa, .wants_halves = type == LITE_FLOAT16};
    const bool is_typed = type != LITE_FLOAT32 && type != LITE_FLOAT16;
    const lite_kernel *kernel =
        lite_kernel_next(&cursor, is_typed ? "typed_elementwise" : "elementwise");
    if (!kernel) return NULL;
    step->kernel = kernel->info.name;
    return kernel->functions;
}
