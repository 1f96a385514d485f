/* A loaded program. */
#pragma once

#include "program/step.h"

struct lite_program {
    int64_t *words; /* the encoding, which steps' parameters point into */
    size_t buffer_count;
    const int64_t *buffer_bytes;
    size_t step_count;
    lite_program_step *steps;
    size_t largest_work;
};

/* lite_program_load() in two halves, between which no kernel has seen the steps. The caller frees
 * the program even if they fail. */
lite_status lite_program_decode(const void *bytes, size_t size, const lite_constants *constants,
                                lite_budget *budget, lite_program **program);
lite_status lite_program_prepare(lite_program *program, const lite_context *context);
