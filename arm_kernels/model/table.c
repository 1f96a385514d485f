/* Reads the table of a .lite file: its inputs and outputs, and its variants. */
#include "model/model.h"

#include <inttypes.h>
#include <stdlib.h>

static lite_status status_of(const lite_reader *r) {
    return r->failed ? lite_fail(LITE_BAD_FILE, "malformed table: %s", r->problem) : LITE_OK;
}

static void *new_array(lite_model *model, size_t count, size_t bytes) {
    return lite_spend(&model->budget, count, bytes) ? calloc(count + 1, bytes) : NULL;
}

static void read_name_and_dtype(lite_reader *r, lite_port *port) {
    port->name = lite_read_text(r, "a port's name");
    port->dtype = (lite_dtype)lite_read_word(r, "a port's dtype", LITE_FLOAT32, LITE_UINT64);
    lite_reader_require(r, lite_dtype_name(port->dtype), "'%.40s' has the unknown dtype %d",
                        port->name, (int)port->dtype);
    port->element_bytes = lite_width_of(port->dtype);
    port->counted_axis = -1;
}

static lite_status read_metadata(lite_reader *r, lite_model *model) {
    const size_t count = lite_read_count(r, "the count of metadata");
    if (!(model->metadata = new_array(model, count, sizeof *model->metadata)))
        return lite_no_memory();
    for (size_t i = 0; i < count; i++) {
        model->metadata[i].key = lite_read_text(r, "a key of the metadata");
        model->metadata[i].value = lite_read_text(r, "a value of the metadata");
    }
    model->metadata_count = count;
    return status_of(r);
}

static void read_shape(lite_reader *r, lite_port *port) {
    port->rank = (int)lite_read_word(r, "a port's rank", 0, LITE_FILE_MAX_RANK);
    port->shape = r->next;
    size_t bytes = port->element_bytes;
    bool is_empty = false;
    for (int i = 0; i < port->rank; i++) {
        const size_t length = lite_read_size(r, "a port's length", 0, PTRDIFF_MAX / bytes);
        bytes *= lite_max(length, 1);
        is_empty |= !length;
    }
    port->bytes = is_empty ? 0 : bytes;
}

static void read_count_offset(lite_reader *r, size_t arena_bytes, lite_port *port,
                              lite_output_plan *plan) {
    port->counted_axis = (int)lite_read_word(r, "a counted axis", -1, port->rank - 1);
    for (int i = 0; !r->failed && i < port->counted_axis; i++)
        lite_reader_require(r, port->shape[i] == 1,
                            "'%.40s' has length %" PRId64 " before its counted axis", port->name,
                            port->shape[i]);
    const bool is_counted = port->counted_axis >= 0;
    plan->count_offset = lite_read_word(r, "the offset of a count", is_counted ? 0 : -1,
                                        is_counted ? (int64_t)arena_bytes - 8 : -1);
}

/* The sizes of a program's buffers must be those that its variant gives. */
static lite_status check_buffers(const lite_model *model, const lite_loaded_variant *v,
                                 lite_reader program) {
    const size_t ports = lite_port_count(v);
    const int64_t count = (int64_t)ports + 2;
    lite_read_words(&program, "a program", 1);
    lite_read_word(&program, "a program's count of buffers", count, count);
    for (size_t i = 0; i < (size_t)count; i++) {
        const int64_t bytes = (int64_t)(i < ports    ? v->ports[i].bytes
                                        : i == ports ? v->info.arena_bytes
                                                     : model->file_bytes - model->constants_offset);
        lite_read_word(&program, "the size of a program's buffer", bytes, bytes);
    }
    return status_of(&program);
}

static lite_status read_program(lite_reader *r, lite_model *model, lite_loaded_variant *v) {
    size_t count;
    const int64_t *words = lite_read_list(r, "a program's length", &count);
    const void *pool = model->file + model->constants_offset;
    const lite_constants constants = {1, &pool, model->weights};
    lite_status status = status_of(r);
    if (!status) status = check_buffers(model, v, (lite_reader){words, words + count});
    if (!status)
        status = lite_program_decode(words, count * sizeof *words, &constants, &model->budget,
                                     &v->program);
    if (!status) status = lite_screen_steps(v, model->limits.work);
    if (!status) status = lite_program_prepare(v->program, model->context);
    return status ? status : lite_check_work(v->program, model->limits.work);
}

static lite_status read_step_names(lite_reader *r, lite_model *model, lite_loaded_variant *v) {
    v->info.step_count = v->program->step_count;
    if (!(v->info.steps = v->steps = new_array(model, v->info.step_count, sizeof *v->steps)))
        return lite_no_memory();
    for (size_t i = 0; i < v->info.step_count; i++) {
        const lite_program_step *step = &v->program->steps[i];
        v->steps[i] = (lite_step_info){step->kind->name, step->kernel};
        assert(step->kernel);
        v->program->steps[i].layers = v->steps[i].layers = lite_read_text(r, "a step's layers");
        v->steps[i].operators = lite_read_text(r, "a step's operators");
    }
    return status_of(r);
}

/* `common` has the counts of the inputs and outputs, and `ports` their names and dtypes. */
static lite_status read_variant(lite_reader *r, lite_model *model, const lite_variant *common,
                                const lite_port *ports, lite_loaded_variant *v) {
    const size_t inputs = common->input_count, outputs = common->output_count;
    if (!(v->ports = new_array(model, inputs + outputs, sizeof *v->ports)) ||
        !(v->outputs = new_array(model, outputs, sizeof *v->outputs)))
        return lite_no_memory();
    v->info = *common;
    v->info.inputs = v->ports;
    v->info.outputs = v->ports + inputs;
    v->info.arena_bytes = lite_read_size(r, "the size of an arena", 0, PTRDIFF_MAX);
    for (size_t i = 0; i < inputs + outputs; i++) {
        v->ports[i] = ports[i];
        read_shape(r, &v->ports[i]);
    }
    for (size_t i = 0; i < outputs; i++)
        read_count_offset(r, v->info.arena_bytes, &v->ports[inputs + i], &v->outputs[i]);
    const lite_status status = read_program(r, model, v);
    return status ? status : read_step_names(r, model, v);
}

lite_reader lite_open_table(const lite_model *model, size_t *constants_offset) {
    const int64_t *words = (const int64_t *)model->file;
    lite_reader r = {words + sizeof(lite_file_header) / sizeof *words,
                     words + model->file_bytes / sizeof *words};
    *constants_offset = lite_read_size(&r, "the offset of the constants", LITE_FILE_ALIGNMENT,
                                       (int64_t)model->file_bytes);
    lite_reader_require(&r, *constants_offset % LITE_FILE_ALIGNMENT == 0,
                        "the constants, at %zu, are not aligned", *constants_offset);
    r.end = words + *constants_offset / sizeof *words;
    return r;
}

lite_status lite_close_table(lite_reader *r) {
    const size_t left = (size_t)(r->end - r->next) * sizeof *r->next;
    lite_reader_require(r, left < LITE_FILE_ALIGNMENT, "%zu bytes follow its last variant", left);
    return status_of(r);
}

lite_status lite_read_variants(lite_model *model) {
    lite_reader r = lite_open_table(model, &model->constants_offset);
    lite_variant common = {0};
    common.input_count = lite_read_size(&r, "the count of inputs", 0, LITE_FILE_MAX_PORTS);
    common.output_count = lite_read_size(&r, "the count of outputs", 1, LITE_FILE_MAX_PORTS);
    const size_t count = lite_read_size(&r, "the count of variants", 1, r.end - r.next);
    const size_t port_count = common.input_count + common.output_count;

    lite_port *ports = new_array(model, port_count, sizeof *ports);
    model->variants = new_array(model, count, sizeof *model->variants);
    model->weights = lite_weights_create();
    lite_status status = ports && model->variants && model->weights ? LITE_OK : lite_no_memory();
    for (size_t i = 0; !status && i < port_count; i++) read_name_and_dtype(&r, &ports[i]);
    if (!status) status = read_metadata(&r, model);
    while (!status && model->variant_count < count)
        status = read_variant(&r, model, &common, ports, &model->variants[model->variant_count++]);
    free(ports);
    if (!status) status = lite_close_table(&r);
    return status == LITE_INVALID_ARGUMENT ? LITE_BAD_FILE : status;
}
