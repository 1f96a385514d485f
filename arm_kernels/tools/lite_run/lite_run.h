/* The parts of lite_run. They exit on any error. */
#pragma once

#include "tools/common/timing.h"
#include "tools/lite_run/npy.h"

/* The arrays of one run. A carried input that has no file has neither lengths nor data. */
typedef struct {
    lite_shape *shapes;
    lite_input *inputs;
    lite_output *outputs;
} run_arrays;

typedef struct {
    size_t run_count, file_count;
    run_arrays *runs;
    struct input_file *files;
} run_list;

/* run_files.c. Each argument is FILE or NAME:FILE. Only a stream may have more than one run. */
run_list read_inputs(lite_model *model, lite_context *context, const text_list *arguments,
                     bool is_stream);
void free_inputs(const run_list *list);
/* Of the model's own instance. */
const lite_variant *set_shapes(lite_model *model, const lite_shape *shapes);

/* An output as a run has left it. The port points at `shape`. */
typedef struct {
    lite_port port;
    int64_t shape[LITE_FILE_MAX_RANK];
    const void *data;
} run_result;

/* output_folder.c. Makes the folder and its parents, and refuses it if an output is an input. */
void prepare_output_folder(const char *folder);
/* Writes every output and removes an earlier run's others, or changes nothing. */
void write_outputs(const char *folder, const run_result *results, size_t count);

typedef struct {
    const lite_variant *variant; /* at the shapes of the last run */
    const lite_port *outputs;    /* of that run */
    size_t run_count;
    lite_context_state context;
    double load_ms;
    lap_times laps;
    double *steps_ms; /* the mean of each, which is 0 if it never ran; or NULL */
} run_report;

/* run_report.c. The first prints one line, with the ports' ranges if they are wanted. */
void print_ports(FILE *stream, const char *label, const lite_port *ports, size_t count,
                 bool with_ranges);
void print_run(const run_report *report);
void print_run_as_json(const run_report *report);
