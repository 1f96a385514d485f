/* One-step programs of every kind, with their naive twins. */
#pragma once

#include "device/buffer.h"
#include "device/report.h"
#include "device/settings.h"
#include "lite_codes.h"

enum { TEST_RANK = 5, TEST_VIEWS = 6, TEST_PARAMS = 21 };

typedef enum {
    LITE_STEP_ELEMENTWISE,
    LITE_STEP_REDUCE,
    LITE_STEP_GATHER,
    LITE_STEP_MATMUL,
    LITE_STEP_CONV,
    LITE_STEP_DEPTHWISE,
    LITE_STEP_POOL,
    LITE_STEP_COL2IM,
    LITE_STEP_SOFTMAX,
    LITE_STEP_LAYER_NORM,
    LITE_STEP_COUNT
} lite_step_kind;

/* Each view has a buffer of its own, whose first and last bytes it touches. */
typedef struct {
    int rank;
    size_t shape[TEST_RANK], element_bytes;
    ptrdiff_t strides[TEST_RANK];
    uint8_t *data;
} test_view;

typedef struct {
    lite_step_kind kind;
    int view_count, param_count;
    test_view views[TEST_VIEWS];
    int64_t params[TEST_PARAMS];
    size_t products; /* multiply-adds for each element of the result */
} test_step;

/* Gives the step's `typical` sizes if `random` is NULL. */
typedef struct {
    const char *name;
    test_step (*make)(uint64_t *random);
} step_maker;

/* step_cases.c. Ends in an entry without a name. */
extern const step_maker step_makers[];

/* step_reference.c. Works in double, and shares no code with the kernels. */
void reference_step(const test_step *step);

/* step_runs.c */
comparison check_random_step(lite_context *context, uint64_t *random, const char **kernel);
void time_steps(const settings *options, lite_context *context, report *out);
