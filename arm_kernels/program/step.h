/* A step of a loaded program, and what each kind of step must provide. */
#pragma once

#include "program/dtypes.h"
#include "program/kinds.h"
#include "runtime/context.h"
#include "runtime/memory.h"
#include "runtime/registry.h"
#include "runtime/search.h"

/* The buffer of a piped view, which is -1 in the encoding. See pipeline.h. */
#define LITE_PIPE SIZE_MAX

/* The axes of an image view. */
enum { LITE_N, LITE_D, LITE_H, LITE_W, LITE_C };

typedef struct {
    ptrdiff_t begin, end;
} lite_range;

static inline size_t lite_length(lite_range range) { return (size_t)(range.end - range.begin); }

typedef struct {
    size_t lines, pixels;
} lite_strip;

typedef struct {
    size_t length; /* in steps */
    size_t work, worker_scratch;
    lite_strip strip; /* of the last result; there is none if that is empty */
} lite_pipeline;

/* An optional view that is absent is all zeros. */
typedef struct {
    size_t buffer, offset, element_bytes;
    lite_dtype dtype; /* or LITE_OPAQUE */
    int rank;
    size_t shape[LITE_STEP_MAX_RANK];
    ptrdiff_t strides[LITE_STEP_MAX_RANK]; /* in bytes */
    const uint8_t *constant;               /* the first element, if it is known at load */
} lite_view;

/* The loader has checked that each view lies in its buffer, and that the views and parameters are
 * as the kind's row in kinds.inc says. The enumerators of that row index them. */
typedef struct lite_program_step lite_program_step;
typedef struct lite_constant_users lite_constant_users;
struct lite_program_step {
    const lite_step_kind *kind;
    size_t number;      /* in its program */
    const char *layers; /* of the source model, or "" */
    /* If it is being prepared for new lengths: the same step as it was at load, with the same
     * constants. Its choices decide the form of packed weights. NULL if it was empty then. */
    const lite_program_step *example;
    lite_weights *weights; /* not NULL if any view is constant */
    lite_budget *budget;   /* may be NULL */
    int view_count;        /* up to the last that is present */
    size_t param_count;
    lite_view views[LITE_STEP_MAX_VIEWS];
    const int64_t *params;
    lite_float_mode float_mode; /* that of its kind, unless preparing changes it */

    /* Set when the step is prepared. */
    const char *kernel;
    void *state; /* from lite_new_state() */
    size_t work; /* in the bytes that a copy of the same duration would write */
    size_t shared_scratch, worker_scratch;
    /* On each axis of a search but the first and the last: how many more ways it has to give the
     * same bits. */
    uint8_t alternatives[LITE_SEARCH_AXES];
    unsigned packed_views; /* a bit for each constant view whose elements no run reads */

    /* The loader's own. */
    size_t first_word, end_word;
    bool has_open_words, has_open_params;
    bool is_empty;           /* its result has no elements, so it is neither prepared nor run */
    unsigned released_views; /* those of the packed ones whose elements are gone */
    lite_pipeline pipeline;  /* zeros unless it starts one */
    void *own_state;
    size_t own_state_bytes;
    struct lite_packed_entry *unpublished;
    lite_constant_users *constant_users; /* while a file is loaded; see release.h */
};

/* What one run of a step works on. */
typedef struct {
    const lite_program_step *step;
    const lite_job *job;
    uint8_t *data[LITE_STEP_MAX_VIEWS]; /* each view's first element, or NULL */
    uint8_t *shared_scratch, *first_worker_scratch;
    lite_random_source *random_source;
    lite_candidate candidate; /* among the step's alternatives */
} lite_call;

/* A rectangle of one image of a result. */
typedef struct {
    size_t image;
    lite_range lines, pixels;
    lite_range
        wrap; /* lines of the input that come after these lie in their places; may be empty */
} lite_area;

/* The line of the input in whose place this one lies. */
static inline ptrdiff_t lite_wrapped_line(const lite_area *area, ptrdiff_t line) {
    return line < area->wrap.end ? line : line - (ptrdiff_t)lite_length(area->wrap);
}

struct lite_step_functions {
    /* Checks what its row cannot say, and decides how to compute. */
    lite_status (*prepare)(lite_program_step *step, const lite_context *context);
    lite_status (*run)(const lite_call *call);
    /* For the kinds that pipe: runs on the calling thread, with a worker's scratch. */
    void (*run_area)(const lite_call *call, const lite_area *area, uint8_t *scratch);
    int window_param;
    /* Optional. For two steps that have this function, and are not prepared yet: a bit for each
     * view that both will only read in one and the same packed form. */
    unsigned (*packs_alike)(const lite_program_step *a, const lite_program_step *b);
};

/* Memory for constants in a kernel's own form, aligned to a cache line, or NULL. Steps that give
 * equal keys share it, and the first of them gets it zeroed, with `is_new` set, and fills it. The
 * key must hold all that the contents depend on, and no padding bytes. */
void *lite_packed_weights(lite_program_step *step, const void *key, size_t key_bytes, size_t bytes,
                          bool *is_new);
/* Says that a step has packed these bytes of one of its views, and will not read them again. A
 * large weight then never exists twice. */
void lite_release_packed_bytes(const lite_program_step *step, const uint8_t *first, size_t bytes);
/* Lets other steps find what this one has packed, or drops that if it was not finished. */
void lite_publish_weights(lite_program_step *step, bool is_finished);
/* Zeroed memory that lives until the step is prepared again, or NULL. */
void *lite_new_state(lite_program_step *step, size_t bytes);
/* The functions of the best kernel for `operation`, whose name the step takes. */
const void *lite_choose_kernel(lite_program_step *step, const lite_context *context,
                               const char *operation);
/* The same, for work in rows of `floats`, which may be too short for the widest vectors. */
const void *lite_choose_kernel_for(lite_program_step *step, const lite_context *context,
                                   const char *operation, size_t floats);

/* ---- contract.c: refusals, which name the step and its view or parameter ---- */

lite_status lite_check_contract(const lite_program_step *step);
/* The format continues "view 'NAME' " or "parameter 'NAME' ". */
lite_status lite_refuse_part(const lite_program_step *step, const char *part, const char *name,
                             const char *format, ...) __attribute__((format(printf, 4, 5)));
#define lite_refuse_view(step, view, ...)                                                          \
    lite_refuse_part(step, "view", (step)->kind->views[view].name, __VA_ARGS__)
#define lite_refuse_param(step, param, ...)                                                        \
    lite_refuse_part(step, "parameter", (step)->kind->params[param].name, __VA_ARGS__)
lite_status lite_require_length(const lite_program_step *step, int view, int axis, size_t length);
/* For an optional view that goes with some values of the code in `param`. */
lite_status lite_require_presence(const lite_program_step *step, int view, bool is_needed,
                                  int param);
/* Whether `value` is one of the parameter's codes, and takes the dtype. */
lite_status lite_check_code(const lite_program_step *step, int param, int64_t value,
                            lite_dtype dtype);

/* ---- step.c ---- */

#define lite_malformed(...) lite_fail(LITE_INVALID_ARGUMENT, "malformed program: " __VA_ARGS__)
lite_status lite_no_memory(void);

static inline bool lite_has_view(const lite_program_step *step, int view) {
    return step->views[view].element_bytes != 0;
}

static inline bool lite_is_piped(const lite_program_step *step, int view) {
    return step->views[view].buffer == LITE_PIPE;
}

static inline bool lite_writes_view(const lite_program_step *step, int view) {
    return lite_has_view(step, view) && step->kind->views[view].flags & LITE_VIEW_WRITTEN;
}

/* Whether it may look up the kernels for fp16. */
static inline bool lite_uses_halves(const lite_program_step *step) {
    for (size_t i = 0; i < step->param_count && i < (size_t)step->kind->param_count; i++)
        if (step->kind->params[i].type == LITE_PARAM_DTYPE && step->params[i] == LITE_FLOAT16)
            return true;
    return step->views[LITE_RESULT].dtype == LITE_FLOAT16;
}

static inline bool lite_checks_overflow(const lite_program_step *step) {
    return step->views[LITE_RESULT].dtype == LITE_FLOAT16 &&
           step->kind->views[LITE_RESULT].flags & LITE_VIEW_MAY_BE_HALF;
}

/* How many of a view's axes its step goes through. */
static inline int lite_walked_rank(const lite_program_step *step, int view) {
    const int rank = step->views[view].rank;
    return rank && step->kind->views[view].flags & LITE_VIEW_PICKED ? rank - 1 : rank;
}

/* Offsets in a buffer: that of the lowest byte, and that behind the highest. */
typedef struct {
    size_t first, end;
} lite_byte_range;

/* The view must have elements, and lie in its buffer. */
lite_byte_range lite_bytes_of_view(const lite_view *view);
/* Stops at SIZE_MAX. */
size_t lite_element_count(const lite_view *view);
/* A parameter that holds the bits of a double. */
float lite_float_param(int64_t param);

static inline double lite_double_param(int64_t param) {
    const union {
        int64_t bits;
        double value;
    } word = {param};
    return word.value;
}

/* A product that stops at the largest size, which 32-bit CPUs can reach. */
static inline size_t lite_capped_product(size_t a, size_t b) {
    return __builtin_mul_overflow(a, b, &a) ? SIZE_MAX : a;
}

static inline size_t lite_capped_sum(size_t a, size_t b) {
    return __builtin_add_overflow(a, b, &a) ? SIZE_MAX : a;
}

static inline uint8_t *lite_worker_scratch(const lite_call *call, int worker) {
    return call->first_worker_scratch + (size_t)worker * call->step->worker_scratch;
}

/* Shares `count` items among the job's threads. `body` gets the call as its argument. */
static inline void lite_call_loop(const lite_call *call, size_t count, lite_loop_body body) {
    lite_job_loop(call->job, count, call->step->work, body, call);
}

/* Views of one shape with their axes merged as far as all allow: two inner axes and the rest. */
typedef struct {
    int views, rank;                  /* rank >= 2 */
    size_t shape[LITE_STEP_MAX_RANK]; /* innermost first */
    ptrdiff_t strides[LITE_STEP_MAX_VIEWS][LITE_STEP_MAX_RANK];
} lite_loops;

/* The loops have the shape of the first view. Any further axes of the others are left out. */
void lite_loops_init(lite_loops *loops, const lite_view *views, int count);
/* The number of positions on the axes from `first_axis` outwards. */
size_t lite_loops_count(const lite_loops *loops, int first_axis);
/* Moves each view's pointer to such a position. That of an absent view stays NULL. */
void lite_loops_seek(const lite_loops *loops, int first_axis, size_t position,
                     uint8_t *const *origins, uint8_t **pointers);
