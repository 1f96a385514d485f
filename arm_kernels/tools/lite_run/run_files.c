/* lite_run's inputs as files. */
#include "tools/lite_run/lite_run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path;
    FILE *file;
    npy_header header;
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
        print_ports(stderr, i ? "or" : "", variant->inputs, variant->input_count);
    _Exit(EXIT_USAGE);
}

/* Files without a name go to the inputs that are left, in their order. */
static void assign_paths(const lite_model *model, const text_list *arguments, input_file *files) {
    const lite_variant *variant = lite_model_variant(model, 0);
    const size_t count = variant->input_count;
    if (arguments->count != count) fail_with_shapes(model, "give one --input for each input");
    for (size_t i = 0; i < count; i++) {
        const lite_port *port = named_input(variant, arguments->values[i]);
        if (!port) continue;
        input_file *file = &files[port - variant->inputs];
        if (file->path) fail_with_shapes(model, "--input names one input twice");
        file->path = arguments->values[i] + strlen(port->name) + 1;
    }
    for (size_t i = 0; i < count; i++) {
        if (named_input(variant, arguments->values[i])) continue;
        while (files->path) files++;
        files->path = arguments->values[i];
    }
}

static bool has_shapes_of(const lite_variant *variant, const input_file *files) {
    for (size_t i = 0; i < variant->input_count; i++) {
        const lite_port *port = &variant->inputs[i];
        if (port->rank != files[i].header.rank ||
            memcmp(port->shape, files[i].header.shape, (size_t)port->rank * sizeof *port->shape))
            return false;
    }
    return true;
}

static size_t choose_variant(const lite_model *model, const input_file *files, size_t count) {
    const lite_variant *variant;
    for (size_t i = 0; (variant = lite_model_variant(model, i)); i++)
        if (has_shapes_of(variant, files)) return i;
    for (size_t i = 0; i < count; i++) {
        const npy_header *header = &files[i].header;
        const lite_port given = {.name = files[i].path,
                                 .dtype = header->dtype,
                                 .rank = header->rank,
                                 .shape = header->shape,
                                 .counted_axis = -1};
        print_ports(stderr, "given", &given, 1);
    }
    fail_with_shapes(model, "the model was not exported for these shapes");
}

static void require_read(const input_file *input, lite_status status) {
    if (status)
        fail_usage("cannot read %s: %s", input->path,
                   !input->file || ferror(input->file) ? strerror(errno) : lite_last_error());
}

size_t read_inputs(const lite_model *model, lite_context *context, const text_list *arguments,
                   lite_input *inputs) {
    const size_t count = lite_model_variant(model, 0)->input_count;
    input_file *files = new_array(count, sizeof *files);
    assign_paths(model, arguments, files);
    for (input_file *f = files; f < files + count; f++) {
        f->file = fopen(input_path(f->path), "rb");
        require_read(f, f->file ? npy_read_header(f->file, &f->header) : LITE_SYSTEM_ERROR);
    }
    const size_t variant = choose_variant(model, files, count);
    for (size_t i = 0; i < count; i++) {
        const lite_port *port = &lite_model_variant(model, variant)->inputs[i];
        void *array;
        require_read(&files[i],
                     npy_read_elements(files[i].file, &files[i].header, port, context, &array));
        inputs[i] = (lite_input){.data = array, .bytes = port->bytes};
        fclose(files[i].file);
    }
    free(files);
    return variant;
}
