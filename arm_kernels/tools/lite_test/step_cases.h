/* One-step programs with naive twins. Each twins/FAMILY.c defines `const step_maker
 * FAMILY_steps[]`, which ends in an entry without a name. Twins work in double or in integers, and
 * share no code with the kernels. */
#pragma once

#include "program/dtypes.h"
#include "program/kinds.h"
#include "tools/lite_test/buffer.h"

enum { TEST_RANK = 6, TEST_VIEWS = 9, TEST_PARAMS = 100 };

/* Each view has a buffer of its own, whose first and last bytes it touches. One that is
 * absent has no element bytes. */
typedef struct {
    lite_dtype dtype;
    int rank;
    size_t shape[TEST_RANK], element_bytes;
    ptrdiff_t strides[TEST_RANK]; /* in bytes; not negative */
    bool is_constant;             /* known when the program is loaded */
    uint8_t *data;
} test_view;

/* The enumerators of the kind's row index its views and parameters. */
typedef struct {
    test_view views[TEST_VIEWS];
    int64_t params[TEST_PARAMS];
    int param_count; /* as many as the row has, if it is left 0 */
    size_t products; /* multiply-adds for each element of the result */
    /* How far an element may be off, unless that is a tiny part of its value. 0 chooses what suits
     * an fp32 sum of `products`. Results that are not fp32 or fp16 are measured byte by byte. */
    double max_diff;
    bool is_exact; /* any changed bit fails */
} test_step;

typedef ptrdiff_t place[TEST_RANK];

typedef struct {
    const char *name;
    /* Gives the step's typical sizes if `random` is NULL. */
    test_step (*make)(uint64_t *random);
    /* The twin is one of these: an element that a double holds, or all of any result. */
    double (*element)(const test_step *step, const place at);
    void (*whole)(const test_step *step);
    /* Optional. Changes the inputs, which hold random bytes or, if 4 wide, floats in [-0.5, 0.5).
     * A step that is timed should get no unusual values. */
    void (*fill)(const test_step *step, uint64_t *random, bool is_timed);
    size_t extra_turns; /* for kinds with many variants */
    const char *kind;   /* if that is not the name */
} step_maker;

/* Written by CMakeLists.txt. Ends in NULL. */
extern const step_maker *const step_families[];

/* ---- For making cases ---- */

/* From 1 to `most`, and often small. */
size_t random_size(uint64_t *random, size_t typical, size_t most);
/* From 0 to `count` - 1. */
size_t random_choice(uint64_t *random, size_t typical, size_t count);
/* `gap` elements lie between one row and the next. */
test_view opaque_view(size_t element_bytes, int rank, const size_t *shape, size_t gap);
test_view typed_view(lite_dtype dtype, int rank, const size_t *shape, size_t gap);
test_view view_of(int rank, const size_t *shape, size_t gap); /* fp32 */
test_view swapped(test_view view, int a, int b);
/* Repeats an axis of length 1. */
test_view repeated(test_view view, int axis, size_t length);
/* Makes it constant in the typical case, and in half of the others. */
test_view often_constant(uint64_t *random, test_view view);
/* A step whose first views have one shape, with gaps. Some axes of the inputs are repeated. */
test_step like_views(uint64_t *random, int count, const lite_dtype *dtypes);
void set_float_param(test_step *step, int param, double value);
/* Appends one to an elementwise step. */
void add_instruction(test_step *step, lite_opcode opcode, int64_t a, int64_t b, int64_t c);

/* ---- For running cases ---- */

const lite_step_kind *kind_of(const step_maker *maker);
test_step make_step(const step_maker *maker, uint64_t *random);
void run_twin(const step_maker *maker, const test_step *step);
bool is_written(const lite_step_kind *kind, const test_step *step, int view);

typedef struct {
    int64_t buffer, offset;
} view_home;

enum { TEST_PROGRAM_WORDS = 9 + TEST_VIEWS * (6 + 2 * TEST_RANK) + TEST_PARAMS };

/* Writes a program of this one step, and returns how many words it has. */
size_t encode_program(int64_t *words, const size_t *buffer_bytes, size_t buffer_count,
                      const lite_step_kind *kind, const test_step *step, const view_home *homes);

/* ---- For twins ---- */

bool has_view(const test_step *step, int view);
size_t span_of(const test_view *view);
void *element_at(const test_view *view, const ptrdiff_t *at);
double float_at(const test_step *step, int view, const ptrdiff_t *at);
ptrdiff_t length_of(const test_step *step, int view, int axis);
double float_param(const test_step *step, int index);
/* Moves to the view's next element, and says whether there was one. */
bool next_place(const test_view *view, place at);
/* NaN if either is. */
double larger(double a, double b);
