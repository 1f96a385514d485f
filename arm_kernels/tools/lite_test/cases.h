/* The parts of lite_test, which makes two kinds of run: timed cases and random ones. */
#pragma once

#include "tools/common/timing.h"
#include "tools/lite_test/buffer.h"
#include "tools/lite_test/compare.h"

/* The flags. All but the last group and the timeout are those of `lite bench`. */
typedef struct {
    timing_settings timing;
    number_list threads, shape, axes;
    int64_t batch, in_channel, in_height, in_width, seed, element_bytes;
    bool basic_test, check_result, flag_nchw, json, list_kernels, sweep_plans;
    const char *precision, *kernel, *op;

    bool info;
    int64_t random_cases;
    const char *fault;
} settings;

/* ---- report.c prints results as they come: a table, or the JSON of `lite bench --json` ---- */

typedef struct {
    const char *operation, *precision, *kernel;
    int rank;
    size_t shape[LITE_MAX_RANK], axes[LITE_MAX_RANK];
    int axis_count;
    lite_context_state context;
    char schedule[LITE_PLAN_TEXT_BYTES]; /* of a copy */
    bool swept;                          /* the row is one candidate of a sweep */
    bool threaded, checked;
    comparison check;
    double operations, bytes_moved, memcpy_ms;
    lap_times laps;
} result;

typedef struct {
    bool json;
    bool failures_only; /* in the table */
    size_t runs, passed, failed, rows;
} report;

void report_begin(report *out, bool with_device);
/* Counts it. The first failure is shown in detail, so its arrays must still be as they were. */
void report_check(report *out, const comparison *check);
void report_add(report *out, const result *entry);
void report_end(const report *out);
void report_kernels(bool json);

/* ---- reference.c: naive twins, which take the kernels' descriptions and share no code ---- */

void reference_copy(const lite_copy_desc *desc, const uint8_t *src, uint8_t *dst);
void reference_image_to_tensor(const lite_image_desc *desc, const uint8_t *src, uint8_t *dst);

/* ---- The cases ---- */

/* The shape that the flags give, or the sweep. */
void run_timed_cases(const settings *options, report *out);
/* Times `run`, and fills in the entry's laps and what its context did. */
void time_entry(result *entry, const settings *options, lite_context *context,
                void (*run)(const void *argument), const void *argument);
/* Times a memcpy beside it, reports it, and frees its laps. */
void finish_entry(result *entry, const settings *options, report *out, uint8_t *dst,
                  const uint8_t *src, size_t bytes);
void time_steps(const settings *options, lite_context *context, report *out);

/* What a random case draws on. It names the kernel that it ran. */
typedef struct {
    lite_context *context;
    uint64_t *random;
    buffer_pool pool;
    const char *kernel;
} random_case;

/* Seeded steps, views, images and frames. Prints what fails, and how often each kernel ran. */
void run_random_cases(const settings *options, report *out);
comparison check_random_step(random_case *c);
comparison check_random_frame(random_case *c);
const char *kernel_for(const lite_context *context, const char *operation);
