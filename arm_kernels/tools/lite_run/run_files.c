/* lite_run's inputs as files. */
#include "program/step.h"
#include "tools/lite_run/lite_run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct input_file {
    const char *path;
    size_t input, turn; /* it is the input's file for the run of this number */
    npy_header header;
    lite_input array;
} input_file;

/* The input with the longest name that begins the argument, as names may hold colons too. */
static const lite_port *named_input(const lite_variant *variant, const char *argument) {
    const lite_port *found = NULL;
    for (size_t i = 0; i < variant->input_count; i++) {
        const lite_port *port = &variant->inputs[i];
        const size_t length = strlen(port->name);
        const bool is_named = !strncmp(argument, port->name, length) && argument[length] == ':';
        if (is_named && (!found || length >= strlen(found->name))) found = port;
    }
    return found;
}

static _Noreturn void fail_with_shapes(const lite_model *model, const char *problem) {
    fprintf(stderr, "error: %s. The model takes:\n", problem);
    const lite_variant *variant;
    for (size_t i = 0; (variant = lite_model_variant(model, i)); i++)
        print_ports(stderr, i ? "or" : "", variant->inputs, variant->input_count, true);
    _Exit(EXIT_USAGE);
}

const lite_variant *set_shapes(lite_model *model, const lite_shape *shapes) {
    const lite_variant *shaped;
    const lite_status status = lite_instance_set_shapes(
        lite_model_instance(model), shapes, lite_model_variant(model, 0)->input_count, &shaped);
    if (status == LITE_INVALID_ARGUMENT) fail_with_shapes(model, lite_last_error());
    require_ok(status);
    return shaped;
}

/* Files without a name go round the inputs that are neither named nor carried. Counts each input's
 * files in `counts`. */
static void assign_files(const lite_model *model, const text_list *arguments, input_file *files,
                         size_t *counts) {
    const lite_variant *variant = lite_model_variant(model, 0);
    for (size_t i = 0; i < arguments->count; i++) {
        const lite_port *port = named_input(variant, arguments->values[i]);
        if (!port) continue;
        const size_t input = (size_t)(port - variant->inputs);
        files[i] =
            (input_file){arguments->values[i] + strlen(port->name) + 1, input, counts[input]++};
    }
    size_t *left = new_array(variant->input_count, sizeof *left), left_count = 0;
    for (size_t i = 0; i < variant->input_count; i++)
        if (!counts[i] && variant->inputs[i].carried < 0) left[left_count++] = i;
    for (size_t i = 0, unnamed = 0; i < arguments->count; i++) {
        if (files[i].path) continue;
        if (!left_count) fail_with_shapes(model, "an --input without a name has no input left");
        const size_t input = left[unnamed++ % left_count];
        files[i] = (input_file){arguments->values[i], input, counts[input]++};
    }
    free(left);
}

static size_t count_runs(const lite_model *model, const size_t *counts, bool is_stream) {
    const lite_variant *variant = lite_model_variant(model, 0);
    size_t runs = 1;
    for (size_t i = 0; is_stream && i < variant->input_count; i++) runs = lite_max(runs, counts[i]);
    for (size_t i = 0; i < variant->input_count; i++) {
        const bool is_carried = variant->inputs[i].carried >= 0;
        if (is_carried && counts[i] > 1)
            fail_with_shapes(model, "a carried input takes one --input at most, to start from");
        if (is_carried || counts[i] == 1 || counts[i] == runs) continue;
        fail_with_shapes(model, is_stream   ? "give each input one --input, or one for each run"
                                : counts[i] ? "give one --input for each input, or add --stream"
                                            : "give one --input for each input");
    }
    return runs;
}

static void require_read(const input_file *input, FILE *file, lite_status status) {
    if (status)
        fail_usage("cannot read %s: %s", input->path,
                   !file || ferror(file) ? strerror(errno) : lite_last_error());
}

static void read_file(input_file *input, lite_port port, lite_context *context) {
    FILE *file = fopen(input_path(input->path), "rb");
    require_read(input, file, file ? npy_read_header(file, &input->header) : LITE_SYSTEM_ERROR);
    port.bytes = lite_capped_product(input->header.count, port.element_bytes);
    void *data;
    require_read(input, file, npy_read_elements(file, &input->header, &port, context, &data));
    input->array = (lite_input){data, port.bytes};
    fclose(file);
}

run_list read_inputs(lite_model *model, lite_context *context, const text_list *arguments,
                     bool is_stream) {
    const lite_variant *variant = lite_model_variant(model, 0);
    size_t *counts = new_array(variant->input_count, sizeof *counts);
    run_list list = {.file_count = arguments->count,
                     .files = new_array(arguments->count, sizeof *list.files)};
    assign_files(model, arguments, list.files, counts);
    list.run_count = count_runs(model, counts, is_stream);
    list.runs = new_array(list.run_count, sizeof *list.runs);
    for (size_t i = 0; i < list.run_count; i++)
        list.runs[i] = (run_arrays){new_array(variant->input_count, sizeof(lite_shape)),
                                    new_array(variant->input_count, sizeof(lite_input)),
                                    new_array(variant->output_count, sizeof(lite_output))};
    for (input_file *f = list.files; f < list.files + list.file_count; f++) {
        const lite_port *port = &variant->inputs[f->input];
        read_file(f, *port, context);
        const bool is_for_all = counts[f->input] == 1 && port->carried < 0;
        for (size_t i = f->turn; i < (is_for_all ? list.run_count : f->turn + 1); i++) {
            list.runs[i].shapes[f->input] = (lite_shape){f->header.rank, f->header.shape};
            list.runs[i].inputs[f->input] = f->array;
        }
    }
    free(counts);
    return list;
}

void free_inputs(const run_list *list) {
    for (size_t i = 0; i < list->file_count; i++) free((void *)list->files[i].array.data);
    for (const run_arrays *run = list->runs; run < list->runs + list->run_count; run++) {
        free(run->shapes);
        free(run->inputs);
        free(run->outputs);
    }
    free(list->files);
    free(list->runs);
}
