/* A loaded program. */
#pragma once

#include "program/step.h"

struct lite_program {
    int64_t *words; /* the encoding, which steps' parameters point into */
    size_t step_count;
    lite_program_step *steps;
    size_t largest_work;
};
