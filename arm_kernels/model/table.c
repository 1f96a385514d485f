/* Reads the table of a .lite file: its inputs and outputs, and its variants. */
#include "model/model.h"
#include "program/release.h"

#include <stdlib.h>
#include <string.h>

static void read_common_port(lite_reader *r, lite_port *port) {
    port->name = lite_read_text(r, "a port's name");
    port->dtype = (lite_dtype)lite_read_word(r, "a port's dtype", LITE_FLOAT32, LITE_UINT64);
    lite_reader_require(r, lite_dtype_name(port->dtype), "'%.40s' has the unknown dtype %d",
                        port->name, (int)port->dtype);
    port->scale = lite_float_param(lite_read_word(r, "a port's scale", INT64_MIN, INT64_MAX));
    port->zero_point = (int32_t)lite_read_word(r, "a port's zero point", INT32_MIN, INT32_MAX);
    port->element_bytes = lite_width_of(port->dtype);
    port->counted_axis = port->carried = -1;
}

static lite_status read_metadata(lite_reader *r, lite_model *model) {
    const size_t count = lite_read_count(r, "the count of metadata");
    if (!(model->metadata = lite_new_array(&model->budget, count, sizeof *model->metadata)))
        return lite_no_memory();
    for (size_t i = 0; i < count; i++) {
        model->metadata[i].key = lite_read_text(r, "a key of the metadata");
        model->metadata[i].value = lite_read_text(r, "a value of the metadata");
    }
    model->metadata_count = count;
    return lite_verdict_of(r);
}

static void read_input_shape(lite_reader *r, lite_port *port) {
    port->rank = (int)lite_read_word(r, "a port's rank", 0, LITE_FILE_MAX_RANK);
    port->shape = lite_read_words(r, "a port's shape", (size_t)port->rank);
    port->ranges = (const lite_length_range *)r->next;
    for (int i = 0; !r->failed && i < port->rank; i++) {
        const int64_t least = lite_read_word(r, "an axis's least length", 0, port->shape[i]);
        const int64_t most = lite_read_word(r, "an axis's most length", port->shape[i], INT64_MAX);
        port->open_axes |= (uint32_t)(most > least) << i;
        lite_read_word(r, "an axis's step", 1, INT64_MAX);
    }
}

static void read_shape_formulas(lite_reader *r, lite_loaded_variant *v) {
    v->formulas = lite_read_formulas(r);
    for (size_t i = 0; i < v->formulas.symbol_count; i++) {
        const lite_symbol *symbol = &v->formulas.symbols[i];
        lite_reader_require(r,
                            symbol->source == LITE_SYMBOL_AXIS &&
                                (uint64_t)symbol->array < v->info.input_count &&
                                (uint64_t)symbol->place < (uint64_t)v->ports[symbol->array].rank,
                            "symbol %zu of a variant is no axis of an input", i);
    }
    for (size_t i = 0; i < lite_port_count(v); i++) {
        lite_port *port = &v->ports[i];
        const bool is_output = i >= v->info.input_count;
        if (is_output || port->carried >= 0)
            v->shapes[i] = lite_read_shape_formula(r, &v->formulas);
        if (!is_output) continue;
        port->rank = v->shapes[i].rank;
        port->counted_axis = (int)lite_read_word(r, "a counted axis", -1, port->rank - 1);
        port->open_axes = (uint32_t)lite_read_word(r, "the open axes", 0, UINT32_MAX);
    }
}

static lite_status measure_port(lite_port *port) {
    lite_value value;
    lite_value_init(&value, (int)port->dtype, port->element_bytes, port->rank);
    for (int i = 0; i < port->rank; i++) value.shape[i] = port->shape[i];
    const lite_status status = lite_check_shape(&value);
    port->bytes = status ? 0 : lite_value_bytes(&value);
    return status;
}

/* Gives the outputs their shapes for those that the inputs start with. */
static lite_status shape_ports(lite_loaded_variant *v, lite_budget *budget) {
    const size_t count = v->formulas.length_count + v->info.output_count * LITE_FILE_MAX_RANK;
    int64_t *lengths = v->port_lengths = lite_new_array(budget, count, sizeof *lengths);
    lite_status status = lengths ? lite_evaluate_shapes(v, v->ports, lengths) : lite_no_memory();
    size_t next = v->formulas.length_count;
    for (size_t i = 0; !status && i < lite_port_count(v); i++) {
        if (i >= v->info.input_count) {
            v->ports[i].shape = lengths + next;
            for (int axis = 0; axis < v->shapes[i].rank; axis++)
                lengths[next++] = lengths[v->shapes[i].numbers[axis]];
        }
        status = measure_port(&v->ports[i]);
    }
    return status;
}

static lite_status read_parts(lite_reader *r, lite_model *model, lite_loaded_variant *v) {
    const size_t count = lite_read_count(r, "the count of parts");
    const lite_part_setting setting = {.pool = model->file + model->constants_offset,
                                       .pool_bytes = model->file_bytes - model->constants_offset,
                                       .weights = model->weights,
                                       .budget = &model->budget,
                                       .work_limit = model->limits.work};
    v->parts = lite_new_array(&model->budget, count, sizeof *v->parts);
    lite_status status = v->parts ? lite_verdict_of(r) : lite_no_memory();
    while (!status && v->part_count < count)
        status = lite_read_part(r, &setting, &v->parts[v->part_count++]);
    return status;
}

/* `common` has the counts of the inputs and outputs, and `ports` all of them but their shapes. */
static lite_status read_variant(lite_reader *r, lite_model *model, const lite_variant *common,
                                const lite_port *ports) {
    lite_loaded_variant *v = &model->variants[model->variant_count];
    v->info = *common;
    v->info.number = model->variant_count++;
    if (v->info.number) v->first_part = v[-1].first_part + v[-1].part_count;
    if (!(v->ports = lite_new_array(&model->budget, lite_port_count(v), sizeof *v->ports)) ||
        !(v->shapes = lite_new_array(&model->budget, lite_port_count(v), sizeof *v->shapes)))
        return lite_no_memory();
    v->info.inputs = memcpy(v->ports, ports, lite_port_count(v) * sizeof *ports);
    v->info.outputs = v->ports + common->input_count;
    for (size_t i = 0; i < common->input_count; i++) read_input_shape(r, &v->ports[i]);
    if (!r->failed) read_shape_formulas(r, v);
    lite_status status = lite_verdict_of(r);
    if (!status) status = shape_ports(v, &model->budget);
    if (!status) status = read_parts(r, model, v);
    return status ? status : lite_read_stages(r, v, &model->budget);
}

static void read_carries(lite_reader *r, lite_model *model, const lite_variant *common,
                         lite_port *ports) {
    lite_read_carries(r, model, common);
    for (size_t i = 0; i < model->carry_count; i++) {
        const lite_carry *carry = &model->carries[i];
        lite_port *input = &ports[carry->input],
                  *output = &ports[common->input_count + (size_t)carry->output];
        lite_reader_require(r, input->dtype == output->dtype,
                            "'%.40s' is carried to an input of another dtype", output->name);
        input->carried = (int)carry->output;
        output->carried = (int)carry->input;
    }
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
    return lite_verdict_of(r);
}

static lite_status prepare_variant(const lite_model *model, lite_loaded_variant *v) {
    for (size_t i = 0; i < v->part_count; i++) {
        const lite_status status = lite_prepare_part(v->parts[i], model->context);
        if (status) return status;
        const lite_program *program = v->parts[i]->program;
        for (size_t j = 0; j < program->step_count; j++)
            v->steps[v->first_steps[i] + j].kernel = program->steps[j].kernel;
    }
    return LITE_OK;
}

static lite_status prepare_variants(lite_model *model, bool keeps_file) {
    const size_t offset = model->constants_offset;
    lite_constant_users *users =
        keeps_file ? NULL
                   : lite_constant_users_create(model->file + offset, model->file_bytes - offset);
    for (size_t i = 0; i < model->variant_count; i++)
        for (size_t j = 0; j < model->variants[i].part_count; j++)
            lite_count_constant_users(users, model->variants[i].parts[j]->program);
    lite_status status = LITE_OK;
    for (size_t i = 0; !status && i < model->variant_count; i++)
        status = prepare_variant(model, &model->variants[i]);
    free(users);
    return status;
}

lite_status lite_read_variants(lite_model *model, bool keeps_file) {
    lite_reader r = lite_open_table(model, &model->constants_offset);
    lite_variant common = {0};
    common.input_count = lite_read_size(&r, "the count of inputs", 0, LITE_FILE_MAX_PORTS);
    common.output_count = lite_read_size(&r, "the count of outputs", 1, LITE_FILE_MAX_PORTS);
    const size_t count = lite_read_size(&r, "the count of variants", 1, r.end - r.next);
    const size_t port_count = common.input_count + common.output_count;

    lite_port *ports = lite_new_array(&model->budget, port_count, sizeof *ports);
    model->variants = lite_new_array(&model->budget, count, sizeof *model->variants);
    model->weights = lite_weights_create();
    lite_status status = ports && model->variants && model->weights ? LITE_OK : lite_no_memory();
    for (size_t i = 0; !status && i < port_count; i++) read_common_port(&r, &ports[i]);
    if (!status) status = read_metadata(&r, model);
    if (!status) read_carries(&r, model, &common, ports);
    while (!status && model->variant_count < count)
        status = read_variant(&r, model, &common, ports);
    free(ports);
    if (!status) status = lite_close_table(&r);
    if (!status) status = prepare_variants(model, keeps_file);
    return status == LITE_INVALID_ARGUMENT ? LITE_BAD_FILE : status;
}
