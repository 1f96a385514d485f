/* Runs one-step programs between guard pages, and judges them by their naive twins. */
#include "device/step_cases.h"
#include "device/timing.h"
#include "runtime/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 192 };

typedef struct {
    test_step step;
    lite_context *context;
    lite_program *program;
    guarded_buffer memory[TEST_VIEWS], expected, scratch;
    size_t bytes[TEST_VIEWS], scratch_bytes;
    void *buffers[TEST_VIEWS];
} step_run;

static size_t span_of(const test_view *view) {
    size_t bytes = view->element_bytes;
    for (int i = 0; i < view->rank; i++) bytes += (view->shape[i] - 1) * (size_t)view->strides[i];
    return bytes;
}

static void load(step_run *r) {
    const test_step *step = &r->step;
    int64_t words[MAX_WORDS] = {LITE_PROGRAM_MAGIC, step->view_count}, *next = words + 2;
    for (int v = 0; v < step->view_count; v++) *next++ = (int64_t)r->bytes[v];
    *next++ = 1;
    strcpy((char *)next, step_makers[step->kind].name);
    next += LITE_STEP_NAME_BYTES / sizeof *next;
    *next++ = step->view_count;
    for (int v = 0; v < step->view_count; v++) {
        const test_view *view = &step->views[v];
        *next++ = v, *next++ = 0, *next++ = (int64_t)view->element_bytes, *next++ = view->rank;
        for (int i = 0; i < view->rank; i++)
            *next++ = (int64_t)view->shape[i], *next++ = view->strides[i];
    }
    *next++ = step->param_count;
    for (int i = 0; i < step->param_count; i++) *next++ = step->params[i];
    require_ok(lite_program_load(r->context, words, (size_t)(next - words) * sizeof *words, NULL,
                                 &r->program));
}

static void fill_view(const test_step *step, int view, size_t count, uint64_t *random,
                      bool with_specials) {
    static const float specials[] = {0.0f, -0.0f, 1,     -1,       2,         -3, 0.5f,
                                     100,  -100,  1e30f, INFINITY, -INFINITY, NAN};
    float *values = (float *)step->views[view].data;
    fill_random_floats((uint8_t *)values, count, random);
    for (size_t i = 0; i < count; i++) {
        if (step->kind == LITE_STEP_GATHER && view == 2) {
            const size_t length = step->views[1].shape[2];
            const int32_t index = (int32_t)random_below(random, 2 * length) - (int32_t)length;
            memcpy(&values[i], &index, sizeof index);
        } else if (step->kind == LITE_STEP_ELEMENTWISE) {
            const bool is_special = with_specials && !random_below(random, 4);
            values[i] =
                is_special ? specials[random_below(random, LITE_COUNT(specials))] : 8 * values[i];
        } else if (step->kind == LITE_STEP_REDUCE && step->params[0] == LITE_FOLD_PROD) {
            values[i] = 1 + values[i] / 16;
        }
    }
}

static void set_up(step_run *r, uint64_t *random, bool is_random) {
    const bool at_end = is_random && random_below(random, 2);
    for (int v = 0; v < r->step.view_count; v++) {
        r->memory[v] = buffer_create(r->bytes[v] = span_of(&r->step.views[v]));
        r->buffers[v] = r->step.views[v].data =
            at_end ? r->memory[v].at_end : r->memory[v].at_start;
        fill_view(&r->step, v, r->bytes[v] / sizeof(float), random, is_random);
    }
    r->expected = buffer_create(r->bytes[0]);
    memcpy(r->expected.at_start, r->buffers[0], r->bytes[0]);
    load(r);
    lite_context_state state;
    lite_context_describe(r->context, &state);
    r->scratch =
        buffer_create(r->scratch_bytes = lite_program_scratch_bytes(r->program, state.threads));
}

static void run(const void *argument) {
    const step_run *r = argument;
    require_ok(lite_program_run(r->context, r->program, r->buffers, r->scratch.at_end,
                                r->scratch_bytes, NULL));
}

static comparison judge(const step_run *r) {
    test_step twin = r->step;
    twin.views[0].data = r->expected.at_start;
    reference_step(&twin);
    const array_pair arrays = {twin.views[0].data, r->buffers[0], r->bytes[0] / sizeof(float),
                               sizeof(float), ELEMENT_FP32};
    const double max_diff =
        twin.kind == LITE_STEP_SOFTMAX ? 1e-9 : 1e-6 * (1 + sqrt((double)twin.products));
    const comparison check = compare_within(&arrays, max_diff, 3e-5);
    if (check.mismatches) print_surroundings(&arrays, check.worst);
    return check;
}

static void tear_down(const step_run *r) {
    for (int v = 0; v < r->step.view_count; v++) buffer_free(r->memory[v]);
    buffer_free(r->expected), buffer_free(r->scratch);
    lite_program_free(r->program);
}

comparison check_random_step(lite_context *context, uint64_t *random, const char **kernel) {
    size_t kinds = 0;
    while (step_makers[kinds].name) kinds++;
    const size_t pick = random_below(random, kinds + 3); /* elementwise has many instructions */
    step_run r = {step_makers[pick < kinds ? pick : 0].make(random), context};
    set_up(&r, random, true);
    run(&r);
    const comparison check = judge(&r);
    *kernel = lite_program_kernel(r.program, 0);
    tear_down(&r);
    return check;
}

static void time_step(const step_maker *maker, const settings *options, lite_context *context,
                      report *out) {
    uint64_t seed = (uint64_t)options->seed;
    step_run r = {maker->make(NULL), context};
    set_up(&r, &seed, false);
    const test_view *written = r.step.views;
    result entry = {maker->name, "fp32", lite_program_kernel(r.program, 0), written->rank,
                    .checked = options->check_result};
    memcpy(entry.shape, written->shape, sizeof written->shape);
    entry.operations = 2 * (double)(r.bytes[0] / sizeof(float) * lite_max(r.step.products, 1));
    for (int v = 0; v < r.step.view_count; v++) entry.bytes_moved += (double)r.bytes[v];
    time_entry(&entry, options, context, run, &r);
    if (entry.checked) entry.check = judge(&r);

    const size_t half = (size_t)entry.bytes_moved / 2;
    const guarded_buffer plain = buffer_create(2 * half);
    memset(plain.at_start, 1, 2 * half);
    entry.memcpy_ms = time_memcpy(options, plain.at_start, plain.at_start + half, half);
    report_add(out, &entry);
    free(entry.laps_ms);
    buffer_free(plain);
    tear_down(&r);
}

void time_steps(const settings *options, lite_context *context, report *out) {
    const size_t runs_before = out->runs;
    char known[256] = "all";
    for (const step_maker *maker = step_makers; maker->name; maker++) {
        if (!strcmp(options->op, "all") || !strcmp(options->op, maker->name))
            time_step(maker, options, context, out);
        strcat(strcat(known, " "), maker->name);
    }
    if (out->runs == runs_before) fail_usage("unknown op '%s'; use one of: %s", options->op, known);
}
