/* Runs one-step programs between guard pages, and judges them by their naive twins. */
#include "program/program.h"
#include "tools/lite_test/cases.h"
#include "tools/lite_test/twins/values.h"

typedef struct {
    const step_maker *maker;
    test_step step;
    lite_context *context;
    lite_weights *weights;
    lite_program *program;
    uint8_t *expected[TEST_VIEWS], *scratch; /* the first for the views that are written */
    size_t scratch_bytes;
    void *buffers[TEST_VIEWS]; /* the constants come last */
} step_run;

static void load(step_run *r) {
    const test_step *step = &r->step;
    size_t bytes[TEST_VIEWS];
    view_home homes[TEST_VIEWS];
    int variables = 0, first_constant = TEST_VIEWS;
    for (int v = 0; v < TEST_VIEWS; v++) {
        const int buffer = step->views[v].is_constant ? --first_constant : variables++;
        r->buffers[buffer] = step->views[v].data;
        bytes[buffer] = span_of(&step->views[v]);
        homes[v] = (view_home){buffer, 0};
    }
    int64_t words[TEST_PROGRAM_WORDS];
    const size_t count = encode_program(words, bytes, TEST_VIEWS, kind_of(r->maker), step, homes);
    r->weights = lite_weights_create();
    const lite_constants constants = {(size_t)(TEST_VIEWS - variables),
                                      (const void *const *)r->buffers + variables, r->weights};
    require_ok(
        lite_program_load(r->context, words, count * sizeof *words, &constants, &r->program));
}

static void set_up(step_run *r, buffer_pool *pool, uint64_t *random, bool is_timed) {
    const bool at_end = !is_timed && random_below(random, 2);
    for (int v = 0; v < TEST_VIEWS; v++) {
        if (!has_view(&r->step, v)) continue;
        test_view *view = &r->step.views[v];
        const size_t bytes = span_of(view);
        view->data = new_buffer(pool, bytes, at_end);
        if (view->element_bytes == sizeof(float))
            fill_random_floats(view->data, bytes / sizeof(float), random);
        else
            fill_random_bytes(view->data, bytes, random);
    }
    if (r->maker->fill) r->maker->fill(&r->step, random, is_timed);
    for (int v = 0; v < TEST_VIEWS; v++) {
        const size_t bytes = span_of(&r->step.views[v]);
        if (is_written(kind_of(r->maker), &r->step, v))
            r->expected[v] = memcpy(new_buffer(pool, bytes, false), r->step.views[v].data, bytes);
    }
    load(r);
    lite_context_state state;
    lite_context_describe(r->context, &state);
    r->scratch_bytes = lite_program_scratch_bytes(r->program, state.threads);
    r->scratch = new_buffer(pool, r->scratch_bytes, true);
    memset(r->scratch, 0xff, r->scratch_bytes); /* NaN, for kernels that count on zeros */
}

static void run(const void *argument) {
    const step_run *r = argument;
    lite_program_call call = {.end_step = 1,
                              .buffers = r->buffers,
                              .scratch = r->scratch,
                              .scratch_bytes = r->scratch_bytes,
                              .random_source = &(lite_random_source){0}};
    require_ok(lite_program_run(r->context, r->program, &call));
}

static comparison judge_view(const step_run *r, int v) {
    const test_step *step = &r->step;
    const test_view *view = &step->views[v];
    const array_pair arrays = {r->expected[v], view->data, span_of(view) / view->element_bytes,
                               view->element_bytes, view->dtype};
    if (step->is_exact) return compare_bits(&arrays);
    const double max_diff =
        step->max_diff ? step->max_diff : 1e-6 * (1 + sqrt((double)step->products));
    return compare_within(&arrays, max_diff, 3e-5);
}

/* Gives the result's comparison, unless that of another written view fails. */
static comparison judge(const step_run *r) {
    test_step twin = r->step;
    for (int v = 0; v < TEST_VIEWS; v++)
        if (r->expected[v]) twin.views[v].data = r->expected[v];
    run_twin(r->maker, &twin);
    for (int v = LITE_INPUT; v < TEST_VIEWS; v++) {
        const comparison check = r->expected[v] ? judge_view(r, v) : (comparison){0};
        if (check.mismatches) return check;
    }
    return judge_view(r, LITE_RESULT);
}

static void tear_down(const step_run *r) {
    lite_program_free(r->program);
    lite_weights_free(r->weights);
}

static const step_maker *random_maker(uint64_t *random) {
    const step_maker *chosen = NULL;
    size_t turns = 0;
    for (const step_maker *const *family = step_families; *family; family++)
        for (const step_maker *maker = *family; maker->name; maker++)
            if (random_below(random, turns += 1 + maker->extra_turns) <= maker->extra_turns)
                chosen = maker;
    return chosen;
}

comparison check_random_step(random_case *c) {
    const step_maker *maker = random_maker(c->random);
    step_run r = {maker, make_step(maker, c->random), c->context};
    set_up(&r, &c->pool, c->random, false);
    run(&r);
    c->kernel = lite_program_kernel(r.program, 0);
    tear_down(&r);
    return judge(&r);
}

static void time_step(const step_maker *maker, const settings *options, lite_context *context,
                      report *out) {
    uint64_t seed = (uint64_t)options->seed;
    step_run r = {maker, make_step(maker, NULL), context};
    buffer_pool pool = {0};
    set_up(&r, &pool, &seed, true);
    const test_view *written = &r.step.views[LITE_RESULT];
    const char *precision =
        r.step.views[LITE_INPUT].element_bytes == 1 || written->element_bytes == 1 ? "int8"
        : written->dtype == LITE_FLOAT16                                           ? "fp16"
                                                                                   : "fp32";
    result entry = {maker->name, precision, lite_program_kernel(r.program, 0), written->rank};
    memcpy(entry.shape, written->shape, (size_t)written->rank * sizeof(size_t));
    entry.operations =
        2 * (double)(span_of(written) / written->element_bytes * lite_max(r.step.products, 1));
    for (int v = 0; v < TEST_VIEWS; v++) entry.bytes_moved += (double)span_of(&r.step.views[v]);
    time_entry(&entry, options, context, run, &r);
    if (entry.checked) entry.check = judge(&r);

    const size_t half = (size_t)entry.bytes_moved / 2;
    uint8_t *plain = memset(new_buffer(&pool, 2 * half, false), 1, 2 * half);
    finish_entry(&entry, options, out, plain, plain + half, half);
    free_buffers(&pool);
    tear_down(&r);
}

void time_steps(const settings *options, lite_context *context, report *out) {
    const size_t runs_before = out->runs;
    char known[1024] = "all";
    for (const step_maker *const *family = step_families; *family; family++)
        for (const step_maker *maker = *family; maker->name; maker++) {
            if (!strcmp(options->op, "all") || !strcmp(options->op, maker->name))
                time_step(maker, options, context, out);
            strcat(strcat(known, " "), maker->name);
        }
    if (out->runs == runs_before) fail_usage("unknown op '%s'; use one of: %s", options->op, known);
}
