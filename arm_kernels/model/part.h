/* A part of a model: a program, the formulas for its open words, and the checks that must hold. */
#pragma once

#include "model/values.h"
#include "program/formulas.h"
#include "program/program.h"

typedef struct {
    size_t length; /* the number of the one that is compared with 0 */
    lite_relation relation;
    bool is_required; /* if it fails, the shapes are wrong; otherwise another part may suit them */
    const char *message;
} lite_check;

typedef struct {
    int dtype;
    size_t element_bytes;
    lite_shape_formula shape; /* an input has only the rank */
    /* An output may start with the elements of an input, which then lends it its memory. */
    int extended_input; /* or -1 */
    int growing_axis;
    int64_t least_room;
} lite_part_port;

typedef struct {
    int64_t word, length;
} lite_patch;

/* No run changes a part. Its program's buffers are its ports, the arena and the constants. The
 * program's open words hold the lengths of an example, for which it is prepared. */
struct lite_model_part {
    int64_t *own_words; /* NULL if they are in a file */
    lite_formulas formulas;
    size_t check_count, input_count, output_count, patch_count;
    lite_check *checks;
    lite_part_port *ports;     /* the inputs and then the outputs */
    const lite_patch *patches; /* in the order of their words */
    bool *is_open_word;
    lite_program *program;
    const char **operators; /* of each step */
    uint64_t work_limit;    /* 0 if it is trusted, and needs no screening */
    bool *needs_clearing;   /* for each output of the example */
};

static inline size_t lite_arena_buffer(const lite_model_part *part) {
    return part->input_count + part->output_count;
}

/* Where a part's constants are: in `given`, or else in the `pool` that it gives ranges of. */
typedef struct {
    const lite_constants *given;
    const uint8_t *pool;
    size_t pool_bytes;
    lite_weights *weights;
    lite_budget *budget;
    uint64_t work_limit;
} lite_part_setting;

/* part.c. The caller frees the part even if this fails. */
lite_status lite_read_part(lite_reader *r, const lite_part_setting *setting,
                           lite_model_part **part);
/* Screens its steps and prepares them for the example. */
lite_status lite_prepare_part(lite_model_part *part, const lite_context *context);
/* Zeroed memory, or NULL. */
void *lite_new_array(lite_budget *budget, size_t count, size_t bytes);
lite_status lite_verdict_of(const lite_reader *r);

/* screening.c. The checks that every step of a file must pass before a kernel sees it. */
lite_status lite_screen_step(const lite_model_part *part, const lite_program_step *step);
/* Finds the outputs that the steps might read, or leave partly unwritten. */
void lite_plan_clearing(const lite_model_part *part, const lite_program *program,
                        bool *needs_clearing);
lite_status lite_check_work(const lite_program *program, uint64_t work_limit);
lite_status lite_refuse_work(uint64_t limit);

/* overlap.c. Whether two views have a byte in common, or are too tangled to tell. */
bool lite_views_may_overlap(const lite_view *a, const lite_view *b);

/* ---- shaping.c: a part as one instance has it, at the lengths of its latest run ---- */

typedef enum {
    LITE_FITS,
    LITE_DIFFERS,       /* in a dtype, a rank or an assumption */
    LITE_IS_REFUSED,    /* by a requirement */
    LITE_NEEDS_ELEMENTS /* of an input that has no data yet */
} lite_fit_verdict;

typedef struct {
    const lite_model_part *part;
    int64_t *lengths;
    bool is_evaluated, is_patched;
    lite_fit_verdict verdict;
    const char *objection; /* unless it fits */
    lite_program *copy;    /* if the part has open words */
    bool *is_stale;        /* for each step: its words have changed since it was last ready */
    bool *needs_clearing;
    size_t scratch_bytes;
    int scratch_threads;
} lite_shaped_part;

lite_status lite_shaped_init(lite_shaped_part *shaped, const lite_model_part *part,
                             lite_budget *budget);
void lite_shaped_release(lite_shaped_part *shaped);
/* Evaluates the lengths, unless the symbols are as before. Input i is feeds[chosen[i]]. */
lite_fit_verdict lite_shaped_try(lite_shaped_part *shaped, const lite_value *feeds,
                                 const int64_t *chosen);
/* For a part that fits. The value has no memory yet. */
lite_status lite_shaped_output(const lite_shaped_part *shaped, size_t output, lite_value *value);
/* For a part that fits: decodes and prepares the steps whose words have changed. */
lite_status lite_shaped_update(lite_shaped_part *shaped, const lite_context *context,
                               lite_run_control *control);

static inline const lite_program *lite_shaped_program(const lite_shaped_part *shaped) {
    return shaped->copy ? shaped->copy : shaped->part->program;
}
