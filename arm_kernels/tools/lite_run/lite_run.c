/* Runs a .lite file on .npy files, and times it. */
#include "tools/lite_run/lite_run.h"
#include "runtime/clock.h"
#include "runtime/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    const char *model, *output_dir;
    text_list inputs;
    timing_settings timing;
    int64_t threads, memory_mib, seed;
    bool stream, profile, json;
} options = {.model = "",
             .timing = {.power_mode = LITE_POWER_NO_BIND, .repeats = 1},
             .threads = 1,
             .seed = -1};

static const flag flags[] = {
    {"model", FLAG_TEXT, &options.model, "The .lite file."},
    {"input", FLAG_TEXTS, &options.inputs,
     "[NAME:]FILE.npy; one for each input that is not carried."},
    {"stream", FLAG_BOOL, &options.stream,
     "Run on each input's files in turn, and carry the state."},
    {"seed", FLAG_NUMBER, &options.seed, "Fixes the model's random numbers."},
    {"output_dir", FLAG_TEXT, &options.output_dir, "Where output_0.npy and the rest go."},
    {"threads", FLAG_NUMBER, &options.threads, "0 is all the mode allows.", 0, LITE_MAX_THREADS},
    TIMING_FLAGS(options.timing),
    {"profile", FLAG_BOOL, &options.profile, "Time each step."},
    {"json", FLAG_BOOL, &options.json, "Print JSON."},
    {"memory_mib", FLAG_NUMBER, &options.memory_mib, "The most that the model may need; 4096.", 1,
     INT32_MAX},
    {0},
};

/* A stream's states stay in the instance. */
static bool is_written(const lite_port *output) { return !options.stream || output->carried < 0; }

static const lite_variant *shape_run(lite_model *model, const run_arrays *run) {
    const lite_variant *shaped = set_shapes(model, run->shapes);
    for (size_t i = 0; i < shaped->output_count; i++) {
        const size_t bytes = shaped->outputs[i].bytes;
        lite_output *output = &run->outputs[i];
        if (!is_written(&shaped->outputs[i]) || (output->data && output->bytes >= bytes)) continue;
        free(output->data);
        *output = (lite_output){.data = lite_allocate(bytes), .bytes = bytes};
        if (!output->data) fail_usage("there is no memory for an output of %zu bytes", bytes);
    }
    return shaped;
}

/* Returns the place after the last that it fills. */
static run_result *note_results(const lite_instance *instance, const run_arrays *run,
                                run_result *next) {
    const lite_port *port;
    for (size_t i = 0; (port = lite_instance_output(instance, i)); i++) {
        if (!is_written(port)) continue;
        next->port = *port;
        next->port.shape =
            memcpy(next->shape, port->shape, (size_t)port->rank * sizeof *port->shape);
        next++->data = run->outputs[i].data;
    }
    return next;
}

static bool carries_state(const lite_variant *variant) {
    for (size_t i = 0; i < variant->input_count; i++)
        if (variant->inputs[i].carried >= 0) return true;
    return false;
}

/* Each lap makes all the runs, from the same state and seed. Returns the count of the results. */
static size_t time_runs(lite_model *model, const run_list *list, run_result *results,
                        run_report *report) {
    lite_instance *instance = lite_model_instance(model);
    const lite_variant *v = report->variant = shape_run(model, list->runs);
    const size_t first_variant = v->number;
    const bool is_reshaped = list->run_count > 1 || carries_state(v);
    uint64_t *nanoseconds = NULL;
    if (options.profile) {
        nanoseconds = new_array(v->step_count, sizeof *nanoseconds);
        report->steps_ms = new_array(v->step_count, sizeof *report->steps_ms);
    }
    const double weight = 1e-6 / (double)options.timing.repeats;
    run_result *next = results;
    for (report->laps = begin_laps(&options.timing); next_lap(&report->laps);) {
        if (is_reshaped) lite_instance_reset(instance);
        if (options.seed >= 0) require_ok(lite_instance_seed(instance, (uint64_t)options.seed));
        next = results;
        for (const run_arrays *run = list->runs; run < list->runs + list->run_count; run++) {
            if (is_reshaped) v = shape_run(model, run);
            if (nanoseconds && v->number != first_variant)
                fail_usage("--profile needs runs that are all of one variant");
            require_ok(lite_instance_profile(instance, v->number, run->inputs, v->input_count,
                                             run->outputs, v->output_count, nanoseconds));
            next = note_results(instance, run, next);
            for (size_t i = 0; nanoseconds && report->laps.current >= 0 && i < v->step_count; i++)
                report->steps_ms[i] += weight * (double)nanoseconds[i];
        }
    }
    free(nanoseconds);
    return (size_t)(next - results);
}

static void run_model(lite_model *model, lite_context *context, double load_ms) {
    const run_list list = read_inputs(model, context, &options.inputs, options.stream);
    const size_t output_count = lite_model_variant(model, 0)->output_count;
    run_result *results = new_array(list.run_count * output_count, sizeof *results);
    lite_port *last_outputs = new_array(output_count, sizeof *last_outputs);
    run_report report = {.outputs = last_outputs, .run_count = list.run_count, .load_ms = load_ms};

    const char *folder = options.output_dir ? with_home(options.output_dir) : NULL;
    if (folder) prepare_output_folder(folder);
    const size_t result_count = time_runs(model, &list, results, &report);
    if (folder) write_outputs(folder, results, result_count);
    for (size_t i = 0; i < output_count; i++)
        last_outputs[i] = *lite_instance_output(lite_model_instance(model), i);
    lite_context_describe(context, &report.context);
    (options.json ? print_run_as_json : print_run)(&report);

    for (size_t i = 0; i < result_count; i++) free((void *)results[i].data);
    free_inputs(&list);
    free(results);
    free(last_outputs);
    free(report.steps_ms);
    free(report.laps.ms);
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* a write past the size limit then fails, and is cleaned up */
    parse_flags(flags, argc, argv);
    if (!*options.model)
        fail_usage("usage: lite_run --model=m.lite --input=x.npy --output_dir=DIR; see --help");
    if (options.output_dir && !*options.output_dir) fail_usage("--output_dir needs a path");
    alarm((unsigned)options.timing.timeout);
    lite_context *context = make_context(&options.timing, (int)options.threads);
    lite_model *model;
    const lite_limits limits = {.memory_bytes = (uint64_t)options.memory_mib << 20};
    const uint64_t start = lite_now_ns();
    require_ok(lite_model_load(context, input_path(options.model), &limits, &model));
    run_model(model, context, (double)(lite_now_ns() - start) / 1e6);
    lite_model_free(model);
    lite_context_free(context);
    require_printed();
    return 0;
}
