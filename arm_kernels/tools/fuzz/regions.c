#include "model/model.h"
#include "tools/fuzz/fuzz.h"

static void add(region_list *list, const lite_model *model, const void *first, const void *end) {
    const int64_t *words = (const int64_t *)model->file, *start = first;
    if (first >= end) return;
    list->regions = grown_array(list->regions, list->count + 1, sizeof *list->regions);
    list->regions[list->count++] =
        (word_region){(size_t)(start - words), (size_t)((const int64_t *)end - start)};
}

static void add_formulas(region_list *list, const lite_model *model, const lite_formulas *f) {
    add(list, model, f->symbols, f->symbols + f->symbol_count);
    add(list, model, f->formulas, f->formulas + (f->length_count - f->symbol_count));
}

static void add_part(region_list *list, const lite_model *model, const lite_model_part *part) {
    enum { CHECK_WORDS = 3, PORT_WORDS = 3, EXTENSION_WORDS = 3 };
    add_formulas(list, model, &part->formulas);
    add(list, model, part->patches, part->patches + part->patch_count);
    /* The numbers of the formulas are spoiled there, and the words that they replace here. */
    const int64_t *program_end = (const int64_t *)part->patches - 1;
    add(list, model, program_end - part->program->word_count, program_end);
    if (part->check_count) {
        const int64_t *message_length =
            (const int64_t *)part->checks[part->check_count / 2].message - 1;
        add(list, model, message_length - CHECK_WORDS, message_length);
    }
    for (size_t i = part->input_count; i < lite_arena_buffer(part); i++) {
        const lite_part_port *port = &part->ports[i];
        add(list, model, port->shape.numbers - PORT_WORDS,
            port->shape.numbers + port->shape.rank +
                (port->extended_input < 0 ? 1 : EXTENSION_WORDS));
    }
}

static void add_variant(region_list *list, const lite_model *model, const lite_loaded_variant *v) {
    enum { ROUTE_WORDS = 2 };
    add_formulas(list, model, &v->formulas);
    for (size_t i = 0; i < lite_port_count(v); i++) {
        const lite_port *port = &v->ports[i];
        const lite_shape_formula *shape = &v->shapes[i];
        if (port->ranges) add(list, model, port->shape, port->ranges + port->rank);
        if (shape->numbers) add(list, model, shape->numbers, shape->numbers + shape->rank);
    }
    for (size_t i = 0; i < v->part_count; i++) add_part(list, model, v->parts[i]);
    for (const lite_stage *stage = v->stages; stage < v->stages + v->stage_count; stage++)
        for (size_t i = 0; i < stage->route_count; i++) {
            const lite_stage_route *route = &stage->routes[i];
            add(list, model, route->inputs - ROUTE_WORDS, route->inputs);
            add(list, model, route->inputs,
                route->sources + v->stages[route->next_stage].feed_count);
        }
}

region_list find_regions(byte_string file) {
    region_list list = {0};
    if (((const lite_file_header *)file.data)->version != LITE_FORMAT_VERSION) return list;
    lite_context *context;
    lite_model *model;
    require_ok(lite_context_create(&context));
    require_ok(lite_model_load_memory(context, file.data, file.bytes, NULL, &model));
    add(&list, model, model->carries, model->carries + model->carry_count);
    for (size_t i = 0; i < model->variant_count; i++)
        add_variant(&list, model, &model->variants[i]);
    lite_model_free(model);
    lite_context_free(context);
    return list;
}
