/* The parts of lite_run. They exit on any error. */
#pragma once

#include "tools/common/timing.h"
#include "tools/lite_run/npy.h"

/* run_files.c. Each argument is FILE or NAME:FILE. Returns the variant with the files' shapes. */
size_t read_inputs(const lite_model *model, lite_context *context, const text_list *arguments,
                   lite_input *inputs);

/* output_folder.c. Makes the folder and its parents, and refuses it if an output is an input. */
void prepare_output_folder(const char *folder);
/* Writes every output and removes an earlier run's others, or changes nothing. */
void write_outputs(const char *folder, const lite_variant *variant, const lite_output *outputs);

typedef struct {
    const lite_variant *variant;
    lite_context_state context;
    double load_ms;
    lap_times laps;
    double *steps_ms; /* the mean of each, or NULL */
} run_report;

/* run_report.c. The first prints one line, which begins with the label. */
void print_ports(FILE *stream, const char *label, const lite_port *ports, size_t count);
void print_run(const run_report *report);
void print_run_as_json(const run_report *report);
