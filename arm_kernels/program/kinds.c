/* Defines the words of kinds.inc and codes.inc, and makes the table of them. */
#include "program/kinds.h"

#include "runtime/common.h"

enum {
    FP16 = 1 << LITE_FLOAT16,
    FP32 = 1 << LITE_FLOAT32,
    FP64 = 1 << LITE_FLOAT64,
    INT32 = 1 << LITE_INT32,
    INT64 = 1 << LITE_INT64,
    BYTES = 1 << LITE_INT8 | 1 << LITE_UINT8,
    WIDE_INTEGERS = INT32 | INT64 | 1 << LITE_UINT32 | 1 << LITE_UINT64,
    INTEGERS = BYTES | 1 << LITE_INT16 | 1 << LITE_UINT16 | WIDE_INTEGERS,
    SUMMED = WIDE_INTEGERS | FP32 | FP64,
    COMPUTED = INTEGERS | FP32 | FP64,
    NUMBERS = COMPUTED | 1 << LITE_BOOL | FP16 | 1 << LITE_BFLOAT16,
    ANY_DTYPE = NUMBERS | 1 << LITE_OPAQUE,
};

enum {
    WRITTEN = LITE_VIEW_WRITTEN,
    OPTIONAL = LITE_VIEW_OPTIONAL,
    MAY_BE_EMPTY = LITE_VIEW_MAY_BE_EMPTY,
    RESULT_DTYPE = LITE_VIEW_RESULT_DTYPE,
    INPUT_DTYPE = LITE_VIEW_INPUT_DTYPE,
    DENSE = LITE_VIEW_DENSE,
    DENSE_ROWS = LITE_VIEW_DENSE_ROWS,
    PREFERS_DENSE_ROWS = LITE_VIEW_PREFERS_DENSE_ROWS,
    PICKED = LITE_VIEW_PICKED,
    MAY_BE_HALF = LITE_VIEW_MAY_BE_HALF,

    FLUSHES = LITE_KIND_FLUSHES,
    POINTWISE = LITE_KIND_POINTWISE,
    BY_ROWS = LITE_KIND_BY_ROWS,
    MOVES_BYTES = LITE_KIND_MOVES_BYTES,
    IN_PLACE = LITE_KIND_IN_PLACE,
    CHANNELS_LAST = LITE_KIND_CHANNELS_LAST,
    PIPES = LITE_KIND_PIPES,
};

#define CODES(type, count, table, codes) static const lite_code table[] = {codes};
#define NAMED(enumerator, ...) {__VA_ARGS__},
#include "program/codes.inc"

static const lite_code RUNNING_FOLDS[] = {
    [LITE_FOLD_SUM] = {"sum", SUMMED}, [LITE_FOLD_PROD] = {"prod", SUMMED}};

static const lite_code EXTREMES[] = {
    [LITE_FOLD_MAX] = {"max", NUMBERS}, [LITE_FOLD_MIN] = {"min", NUMBERS}};

#define INTEGER(least, most) LITE_PARAM_INTEGER, least, most
#define TRUTH INTEGER(0, 1)
#define BYTE INTEGER(INT8_MIN, UINT8_MAX)
#define REAL LITE_PARAM_REAL
#define CODE(codes) LITE_PARAM_CODE, 0, LITE_COUNT(codes) - 1, codes
#define INSTRUCTIONS(codes) LITE_PARAM_INSTRUCTIONS, 0, LITE_COUNT(codes) - 1, codes
#define DTYPE(set) LITE_PARAM_DTYPE, .dtypes = set

/* clang-format off */
#define RESULT(dtypes, shape, flags) {"result", dtypes, shape, WRITTEN | flags},
#define INPUT(dtypes, shape, flags) {"input", dtypes, shape, flags},
#define VIEW(enumerator, ...) [enumerator] = {__VA_ARGS__},
#define PARAM(enumerator, ...) [enumerator] = {__VA_ARGS__},
#define SHARED(...) __VA_ARGS__
#define AXIS(first, axis) \
    PARAM(first + LITE_AXIS_SIZE, "window." axis ".size", INTEGER(1, LITE_WINDOW_MAX_LENGTH)) \
    PARAM(first + LITE_AXIS_STRIDE, "window." axis ".stride", INTEGER(1, LITE_WINDOW_MAX_LENGTH)) \
    PARAM(first + LITE_AXIS_DILATION, "window." axis ".dilation", INTEGER(1, LITE_WINDOW_MAX_LENGTH)) \
    PARAM(first + LITE_AXIS_BEFORE, "window." axis ".before", INTEGER(0, LITE_WINDOW_MAX_LENGTH)) \
    PARAM(first + LITE_AXIS_AFTER, "window." axis ".after", INTEGER(0, LITE_WINDOW_MAX_LENGTH))
#define WINDOW(first) \
    AXIS(first, "depth") \
    AXIS(first + LITE_AXIS_PARAMS, "height") \
    AXIS(first + 2 * LITE_AXIS_PARAMS, "width")
#define EPILOGUE(first) \
    PARAM(first + LITE_EPILOGUE_ACTIVATION, "epilogue.activation", CODE(ACTIVATIONS)) \
    PARAM(first + LITE_EPILOGUE_A, "epilogue.a", REAL) \
    PARAM(first + LITE_EPILOGUE_B, "epilogue.b", REAL) \
    PARAM(first + LITE_EPILOGUE_GAIN, "epilogue.gain", REAL) \
    PARAM(first + LITE_EPILOGUE_OFFSET, "epilogue.offset", REAL) \
    PARAM(first + LITE_EPILOGUE_RESIDUAL, "epilogue.residual", CODE(RESIDUALS))

/* The parameters end in one that does not count, as C has no empty arrays. */
#define KIND(name, traits, views, params) \
    {#name, &lite_##name##_step, traits, \
     sizeof((lite_view_rule[]){views}) / sizeof(lite_view_rule), \
     sizeof((lite_param_rule[]){params {0}}) / sizeof(lite_param_rule) - 1, \
     (const lite_view_rule[]){views}, (const lite_param_rule[]){params {0}}},
/* clang-format on */

/* A build for some models has a copy with only their kinds. */
#if !defined(LITE_KIND_ROWS)
#define LITE_KIND_ROWS "program/kinds.inc"
#endif
static const lite_step_kind KINDS[] = {
#include LITE_KIND_ROWS
};

const char *lite_dtype_name(lite_dtype dtype) {
    static const char *const NAMES[] = {
        [LITE_FLOAT32] = "float32",  [LITE_UINT8] = "uint8",   [LITE_INT8] = "int8",
        [LITE_UINT16] = "uint16",    [LITE_INT16] = "int16",   [LITE_INT32] = "int32",
        [LITE_INT64] = "int64",      [LITE_BOOL] = "bool",     [LITE_FLOAT16] = "float16",
        [LITE_FLOAT64] = "float64",  [LITE_UINT32] = "uint32", [LITE_UINT64] = "uint64",
        [LITE_BFLOAT16] = "bfloat16"};
    return (unsigned)dtype < LITE_COUNT(NAMES) ? NAMES[dtype] : NULL;
}

const lite_step_kind *lite_step_kind_at(size_t index) {
    return index < LITE_COUNT(KINDS) ? &KINDS[index] : NULL;
}
