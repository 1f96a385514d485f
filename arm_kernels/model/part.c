/* Reads a part, and prepares its program for the example. */
#include "model/part.h"

#include <stdlib.h>
#include <string.h>

void *lite_new_array(lite_budget *budget, size_t count, size_t bytes) {
    return lite_spend(budget, count, bytes) ? calloc(count + 1, bytes) : NULL;
}

lite_status lite_verdict_of(const lite_reader *r) {
    return r->failed ? lite_fail(LITE_BAD_FILE, "malformed table: %s", r->problem) : LITE_OK;
}

static lite_status read_checks(lite_reader *r, lite_model_part *part, lite_budget *budget) {
    part->check_count = lite_read_count(r, "the count of checks");
    if (!(part->checks = lite_new_array(budget, part->check_count, sizeof *part->checks)))
        return lite_no_memory();
    for (lite_check *c = part->checks; c < part->checks + part->check_count; c++) {
        c->length = lite_read_length_number(r, "a check's formula", &part->formulas);
        c->relation = (lite_relation)lite_read_word(r, "a check's relation", LITE_IS_ZERO,
                                                    LITE_IS_NOT_NEGATIVE);
        c->is_required = lite_read_word(r, "whether a check is required", 0, 1);
        c->message = lite_read_text(r, "a check's message");
    }
    return lite_verdict_of(r);
}

static void read_output_shape(lite_reader *r, const lite_model_part *part, lite_part_port *port) {
    port->shape = lite_read_shape_formula(r, &part->formulas);
    port->extended_input =
        (int)lite_read_word(r, "an extended input", -1, (int64_t)part->input_count - 1);
    if (port->extended_input < 0) return;
    port->growing_axis = (int)lite_read_word(r, "a growing axis", 0, port->shape.rank - 1);
    port->least_room = lite_read_word(r, "the least room", 0, PTRDIFF_MAX);
    const lite_part_port *input = &part->ports[port->extended_input];
    lite_reader_require(r,
                        input->shape.rank == port->shape.rank && input->dtype == port->dtype &&
                            input->element_bytes == port->element_bytes,
                        "an output is unlike input %d, which it extends", port->extended_input);
    for (const lite_part_port *other = part->ports + part->input_count; other < port; other++)
        lite_reader_require(r, other->extended_input != port->extended_input,
                            "two outputs extend input %d", port->extended_input);
}

static lite_status read_ports(lite_reader *r, lite_model_part *part, lite_budget *budget) {
    part->input_count = lite_read_count(r, "the count of a part's inputs");
    part->output_count = lite_read_count(r, "the count of a part's outputs");
    if (!(part->ports = lite_new_array(budget, lite_arena_buffer(part), sizeof *part->ports)) ||
        !(part->needs_clearing = lite_new_array(budget, part->output_count, sizeof(bool))))
        return lite_no_memory();
    for (size_t i = 0; !r->failed && i < lite_arena_buffer(part); i++) {
        lite_part_port *port = &part->ports[i];
        port->dtype = (int)lite_read_word(r, "the dtype of a part's port", 0, INT32_MAX);
        port->element_bytes = lite_read_size(r, "the size of a port's elements", 0, INT32_MAX);
        if (i < part->input_count)
            port->shape.rank = (int)lite_read_word(r, "an input's rank", 0, LITE_FILE_MAX_RANK);
        else
            read_output_shape(r, part, port);
    }
    return lite_verdict_of(r);
}

static bool is_readable(const lite_model_part *part, const lite_symbol *symbol) {
    const bool is_of_output = symbol->source == LITE_SYMBOL_ROOM;
    if ((uint64_t)symbol->array >= (is_of_output ? part->output_count : part->input_count))
        return false;
    const lite_part_port *port =
        &part->ports[(is_of_output ? part->input_count : 0) + symbol->array];
    switch (symbol->source) {
    case LITE_SYMBOL_AXIS: return (uint64_t)symbol->place < (uint64_t)port->shape.rank;
    case LITE_SYMBOL_ELEMENT:
        return symbol->place >= 0 && port->element_bytes - 1 < sizeof(int64_t);
    case LITE_SYMBOL_ROOM: return port->extended_input >= 0;
    default: return false;
    }
}

static lite_status read_patches(lite_reader *r, lite_model_part *part, size_t word_count,
                                lite_budget *budget) {
    part->patch_count = lite_read_count(r, "the count of open words");
    part->patches = (const lite_patch *)r->next;
    if (part->patch_count &&
        !(part->is_open_word = lite_new_array(budget, word_count, sizeof(bool))))
        return lite_no_memory();
    int64_t word = 0;
    for (size_t i = 0; !r->failed && i < part->patch_count; i++) {
        word = lite_read_word(r, "the place of an open word", word + 1, (int64_t)word_count - 1);
        lite_read_length_number(r, "the formula of an open word", &part->formulas);
        if (!r->failed) part->is_open_word[word] = true;
    }
    return lite_verdict_of(r);
}

/* A file gives the offset of each constant. Their sizes are those of the program's last buffers. */
static lite_status decode(lite_reader *r, lite_model_part *part, const lite_part_setting *setting,
                          const int64_t *words, size_t word_count) {
    size_t count = 0;
    const int64_t *offsets = lite_read_list(r, "the count of a part's constants", &count);
    const void **starts = lite_new_array(NULL, count, sizeof *starts);
    if (!starts) return lite_no_memory();
    lite_reader sizes = {words, words + word_count};
    const int64_t buffers =
        (int64_t)(lite_arena_buffer(part) + 1 + (setting->given ? setting->given->count : count));
    lite_read_words(&sizes, "a program", 1);
    lite_read_word(&sizes, "a program's count of buffers", buffers, buffers);
    for (size_t i = 0; i <= lite_arena_buffer(part); i++)
        lite_read_size(&sizes, "the size of a program's buffer", 0, PTRDIFF_MAX);
    for (size_t i = 0; !r->failed && i < count; i++) {
        lite_reader_require(
            r, (uint64_t)offsets[i] <= setting->pool_bytes && offsets[i] % LITE_FILE_ALIGNMENT == 0,
            "constant %zu is misplaced", i);
        if (r->failed) break;
        starts[i] = setting->pool + offsets[i];
        lite_read_size(&sizes, "the size of a constant", 0,
                       (int64_t)setting->pool_bytes - offsets[i]);
    }
    const lite_constants own = {count, starts, setting->weights};
    lite_status status = lite_verdict_of(r->failed ? r : &sizes);
    if (!status)
        status = lite_program_decode(words, word_count * sizeof *words, part->is_open_word,
                                     setting->given ? setting->given : &own, setting->budget,
                                     &part->program);
    free(starts);
    return status;
}

static lite_status read_step_names(lite_reader *r, lite_model_part *part, lite_budget *budget) {
    const lite_program *program = part->program;
    if (!(part->operators = lite_new_array(budget, program->step_count, sizeof *part->operators)))
        return lite_no_memory();
    for (size_t i = 0; i < program->step_count; i++) {
        program->steps[i].layers = lite_read_text(r, "a step's layers");
        part->operators[i] = lite_read_text(r, "a step's operators");
    }
    return lite_verdict_of(r);
}

lite_status lite_prepare_part(lite_model_part *part, const lite_context *context) {
    lite_program *program = part->program;
    if (!part->work_limit) return lite_program_prepare(program, context);
    lite_status status = LITE_OK;
    for (size_t i = 0; !status && i < program->step_count; i++)
        status = lite_screen_step(part, &program->steps[i]);
    if (status || (status = lite_program_prepare(program, context))) return status;
    lite_plan_clearing(part, program, part->needs_clearing);
    return lite_check_work(program, part->work_limit);
}

lite_status lite_read_part(lite_reader *r, const lite_part_setting *setting,
                           lite_model_part **result) {
    lite_budget *budget = setting->budget;
    lite_model_part *part = *result = lite_new_array(budget, 1, sizeof *part);
    if (!part) return lite_no_memory();
    part->work_limit = setting->work_limit;
    part->formulas = lite_read_formulas(r);
    lite_status status = read_checks(r, part, budget);
    if (status || (status = read_ports(r, part, budget))) return status;
    for (size_t i = 0; i < part->formulas.symbol_count; i++)
        lite_reader_require(r, is_readable(part, &part->formulas.symbols[i]),
                            "symbol %zu stands for nothing that its part has", i);
    size_t word_count;
    const int64_t *words = lite_read_list(r, "a program's length", &word_count);
    status = read_patches(r, part, word_count, budget);
    if (!status) status = decode(r, part, setting, words, word_count);
    return status ? status : read_step_names(r, part, budget);
}

lite_status lite_part_load(const lite_context *context, const void *bytes, size_t size,
                           const lite_constants *constants, lite_model_part **part) {
    *part = NULL;
    int64_t *words = malloc(size);
    if (!words) return lite_no_memory();
    lite_reader r = {memcpy(words, bytes, size), words + size / sizeof *words};
    lite_status status = lite_read_part(&r, &(lite_part_setting){constants}, part);
    if (!status) status = lite_prepare_part(*part, context);
    if (status) {
        lite_model_part_free(*part);
        *part = NULL;
        free(words);
        return status;
    }
    (*part)->own_words = words;
    return LITE_OK;
}

const lite_program *lite_part_program(const lite_model_part *part) { return part->program; }

void lite_model_part_free(lite_model_part *part) {
    if (!part) return;
    lite_program_free(part->program);
    free(part->own_words);
    free(part->checks);
    free(part->ports);
    free(part->is_open_word);
    free(part->operators);
    free(part->needs_clearing);
    free(part);
}
