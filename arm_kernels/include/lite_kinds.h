/* The contract of each kind of step, in the form that the loader and Python read.
 * program/kinds.inc holds the table. */
#pragma once

#include "lite.h"

/* The dtype of elements that are only moved, whatever their width. */
#define LITE_OPAQUE 0

/* Has bit n set if it holds the lite_dtype n. */
typedef uint32_t lite_dtype_set;

typedef enum {
    LITE_VIEW_WRITTEN = 1,
    LITE_VIEW_OPTIONAL = 2,
    LITE_VIEW_MAY_BE_EMPTY = 4,
    LITE_VIEW_RESULT_DTYPE = 8, /* it has the same dtype as the result */
    LITE_VIEW_INPUT_DTYPE = 16,
    /* Without any of the next three, all strides will do. */
    LITE_VIEW_DENSE = 32,
    LITE_VIEW_DENSE_ROWS = 64,          /* dense along the last axis */
    LITE_VIEW_PREFERS_DENSE_ROWS = 128, /* only for speed */
    /* The step picks along the last axis and does not go through it, so the view may have more
     * elements than a 32-bit CPU can count. */
    LITE_VIEW_PICKED = 256,
    /* It may be float16 in place of float32. If a result is, so are the views that have its dtype,
     * and the run fails where the step overflows. Python asks for this only in half precision. */
    LITE_VIEW_MAY_BE_HALF = 512
} lite_view_flag;

typedef struct {
    const char *name;
    lite_dtype_set dtypes;
    /* A character for each axis. A letter is one length in all views of the step, a digit is that
     * length, and ? is any. A * in front is any number of axes, the same in all that have it. */
    const char *shape;
    unsigned flags;
} lite_view_rule;

/* One of the values in codes.inc. It applies to the dtype that the step computes in, which is
 * its dtype parameter if it has one, and otherwise that of its input. */
typedef struct {
    const char *name; /* NULL if the parameter does not take this value */
    lite_dtype_set dtypes;
} lite_code;

typedef enum {
    LITE_PARAM_INTEGER,
    LITE_PARAM_REAL, /* the bits of a double */
    LITE_PARAM_CODE,
    LITE_PARAM_DTYPE,
    LITE_PARAM_INSTRUCTIONS /* all remaining words; the codes are the opcodes */
} lite_param_type;

typedef struct {
    const char *name; /* a dot leads to a field: "window.height.stride" */
    lite_param_type type;
    int64_t least, most;    /* of an integer or a code */
    const lite_code *codes; /* by value */
    lite_dtype_set dtypes;  /* of a dtype */
} lite_param_rule;

typedef enum {
    LITE_KIND_FLUSHES = 1, /* subnormals, unless preparing the step decides otherwise */
    /* Each element of the result comes from the same place in the views of its shape. */
    LITE_KIND_POINTWISE = 2,
    LITE_KIND_BY_ROWS = 4,        /* it is slow if those differ in the order of their axes */
    LITE_KIND_MOVES_BYTES = 8,    /* at any address, and as fast as can be for any strides */
    LITE_KIND_IN_PLACE = 16,      /* the result may be the very view that it reads */
    LITE_KIND_CHANNELS_LAST = 32, /* the result and the input are NDHWC images */
    LITE_KIND_DRAWS = 64,         /* its result differs in each run, whatever it reads */
    LITE_KIND_LEAVES_GAPS = 128,  /* some of its result may stay as it was */
    LITE_KIND_PIPES = 256,        /* its result may be the next step's input, and have no memory */
} lite_kind_trait;

typedef struct lite_step_functions lite_step_functions;

typedef struct {
    const char *name;
    const lite_step_functions *functions;
    unsigned traits;
    int view_count, param_count;
    const lite_view_rule *views; /* the result, the input, and then any others */
    const lite_param_rule *params;
} lite_step_kind;

/* NULL past the last. */
const lite_step_kind *lite_step_kind_at(size_t index);
