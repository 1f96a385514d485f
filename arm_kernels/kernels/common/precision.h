/* What steps that take fp32 or fp16 share. */
#pragma once

#include "program/step.h"

enum {
    LITE_LARGEST_HALF = 65504,
    LITE_HALF_BLOCK = 64, /* products that are summed in fp16; such blocks are added in fp32 */
};

static inline bool lite_writes_halves(const lite_program_step *step) {
    return step->views[LITE_RESULT].dtype == LITE_FLOAT16;
}

/* Over the kernels for the dtype of the step's result. */
static inline lite_kernel_cursor lite_kernels_for(const lite_program_step *step,
                                                  const lite_context *context) {
    return (lite_kernel_cursor){.isa = context->isa, .wants_halves = lite_writes_halves(step)};
}
