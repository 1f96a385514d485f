/* A loaded program, and the memory that it runs in. */
#pragma once

#include "program/step.h"

#include <stdatomic.h>

/* Within a job the workers are awake, so a step needs only this part of the parallel floor. */
enum { LITE_STEPS_PER_FLOOR = 4 };

struct lite_program {
    int64_t *words; /* the encoding, which steps' parameters point into */
    size_t word_count;
    const bool *is_open; /* for each word, whether a run's lengths replace it; may be NULL */
    size_t buffer_count, first_constant;
    const int64_t *buffer_bytes;
    const void **constants;
    size_t step_count;
    lite_program_step *steps;
    lite_search *searches; /* for each step, and then for whether to use the workers */
    size_t work;           /* that of the job which it needs */
};

/* lite_program_load() in two halves, between which no kernel has seen the steps. The caller frees
 * the program even if they fail. */
lite_status lite_program_decode(const void *bytes, size_t size, const bool *is_open,
                                const lite_constants *constants, lite_budget *budget,
                                lite_program **program);
lite_status lite_program_prepare(lite_program *program, const lite_context *context);

/* A program whose words may be changed. Its steps share the example's states until they are
 * prepared again. Returns NULL if there is no memory. */
lite_program *lite_program_copy(const lite_program *example, lite_budget *budget);
/* For a step of such a copy whose words have changed. Says whether it must be prepared again, which
 * it need not if its views have only moved. */
lite_status lite_redecode_step(const lite_program *program, lite_program_step *step,
                               bool *needs_preparing);
lite_status lite_prepare_step(lite_program_step *step, const lite_context *context);
/* Once all the steps are prepared: what depends on several. */
lite_status lite_program_finish(lite_program *program, const lite_context *context);

/* When a run stops between two steps. It may serve several programs in turn. */
typedef struct {
    atomic_bool is_cancelled;
    uint64_t pause_after_ns; /* or 0 */
    uint64_t started_ns;     /* 0 until enough work has been done to look at the clock */
    uint64_t work, work_at_last_look;
} lite_run_control;

typedef struct {
    size_t next_step, end_step;
    void *const *buffers; /* the start of each but the constants, aligned for its elements */
    void *scratch;
    size_t scratch_bytes;  /* if it is too small for all of the context's threads, one runs */
    uint64_t *nanoseconds; /* by step, to which their durations are added; may be NULL */
    lite_random_source *random_source;
    lite_run_control *control; /* may be NULL */
    lite_job *job;             /* of a model's whole run; if NULL, the program has its own */
} lite_program_call;

/* Allocates nothing. After LITE_PAUSED, the same call goes on from its next step. */
lite_status lite_program_run(lite_context *context, const lite_program *program,
                             lite_program_call *call);
/* Counts work that is about to be done. Returns LITE_OK, LITE_PAUSED or LITE_CANCELLED. */
lite_status lite_may_go_on(lite_run_control *control, size_t work);

struct lite_workspace {
    lite_region arena, scratch;
};

lite_status lite_workspace_fit(lite_workspace *workspace, size_t arena_bytes, size_t scratch_bytes,
                               lite_budget *budget);
void lite_workspace_release(lite_workspace *workspace);
