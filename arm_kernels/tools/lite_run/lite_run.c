/* Runs a .lite file on .npy files, and times it. */
#include "tools/lite_run/lite_run.h"
#include "runtime/clock.h"
#include "runtime/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    const char *model, *output_dir;
    text_list inputs;
    timing_settings timing;
    int64_t threads, memory_mib;
    bool profile, json;
} options = {.model = "", .timing = {.power_mode = LITE_POWER_NO_BIND, .repeats = 1}, .threads = 1};

static const flag flags[] = {
    {"model", FLAG_TEXT, &options.model, "The .lite file."},
    {"input", FLAG_TEXTS, &options.inputs, "[NAME:]FILE.npy; one for each input."},
    {"output_dir", FLAG_TEXT, &options.output_dir, "Where output_0.npy and the rest go."},
    {"threads", FLAG_NUMBER, &options.threads, "0 is all the mode allows.", 0, LITE_MAX_THREADS},
    TIMING_FLAGS(options.timing),
    {"profile", FLAG_BOOL, &options.profile, "Time each step."},
    {"json", FLAG_BOOL, &options.json, "Print JSON."},
    {"memory_mib", FLAG_NUMBER, &options.memory_mib, "The most that the model may need; 4096.", 1,
     INT32_MAX},
    {0},
};

static lite_output *new_outputs(const lite_variant *variant) {
    lite_output *outputs = new_array(variant->output_count, sizeof *outputs);
    for (size_t i = 0; i < variant->output_count; i++) {
        const size_t bytes = variant->outputs[i].bytes;
        outputs[i] = (lite_output){.data = lite_allocate(bytes), .bytes = bytes};
        if (!outputs[i].data) fail_usage("there is no memory for an output of %zu bytes", bytes);
    }
    return outputs;
}

/* Fills in the report's laps and, with --profile, its steps. */
static void time_runs(lite_model *model, size_t number, const lite_input *inputs,
                      lite_output *outputs, run_report *report) {
    const lite_variant *variant = report->variant;
    uint64_t *nanoseconds = NULL;
    if (options.profile) {
        nanoseconds = new_array(variant->step_count, sizeof *nanoseconds);
        report->steps_ms = new_array(variant->step_count, sizeof *report->steps_ms);
    }
    const double weight = 1e-6 / (double)options.timing.repeats;
    for (report->laps = begin_laps(&options.timing); next_lap(&report->laps);) {
        require_ok(lite_model_profile(model, number, inputs, variant->input_count, outputs,
                                      variant->output_count, nanoseconds));
        for (size_t i = 0; nanoseconds && report->laps.current >= 0 && i < variant->step_count; i++)
            report->steps_ms[i] += weight * (double)nanoseconds[i];
    }
    free(nanoseconds);
}

static void run_model(lite_model *model, lite_context *context, double load_ms) {
    lite_input *inputs = new_array(lite_model_variant(model, 0)->input_count, sizeof *inputs);
    const size_t number = read_inputs(model, context, &options.inputs, inputs);
    const lite_variant *variant = lite_model_variant(model, number);
    lite_output *outputs = new_outputs(variant);
    run_report report = {.variant = variant, .load_ms = load_ms};

    const char *folder = options.output_dir ? with_home(options.output_dir) : NULL;
    if (folder) prepare_output_folder(folder);
    time_runs(model, number, inputs, outputs, &report);
    if (folder) write_outputs(folder, variant, outputs);
    lite_context_describe(context, &report.context);
    (options.json ? print_run_as_json : print_run)(&report);

    for (size_t i = 0; i < variant->input_count; i++) free((void *)inputs[i].data);
    for (size_t i = 0; i < variant->output_count; i++) free(outputs[i].data);
    free(inputs);
    free(outputs);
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
