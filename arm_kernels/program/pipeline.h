/* Steps that pass their images on a few lines at a time, so that those stay in the cache.
 *
 * A piped result has no memory in the program. The next step reads it as its input, from a ring of
 * lines in the worker's scratch. Each worker takes its own part of the last result through all the
 * steps, and so waits for no other. No result depends on how the images are cut. */
#pragma once

#include "program/step.h"

/* Checks the piped views of prepared steps, and plans each pipeline in its first step. */
lite_status lite_plan_pipelines(lite_program_step *steps, size_t count,
                                const lite_context *context);

/* `calls` has one for each step of a pipeline. The time that each takes is added to `nanoseconds`,
 * unless that is NULL. Gives the first step whose halves have overflowed, or NULL. */
const lite_program_step *lite_run_pipeline(const lite_call *calls, uint64_t *nanoseconds);
