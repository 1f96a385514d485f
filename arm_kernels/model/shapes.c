/* The shapes of a file's inputs and outputs in one instance. */
#include "model/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void lite_describe_value(lite_port *port, const lite_value *value) {
    port->rank = value->rank;
    port->shape = value->shape;
    port->bytes = lite_value_bytes(value);
}

static void set_shape(lite_value *value, const lite_port *port, int rank, const int64_t *lengths) {
    value->dtype = (int)port->dtype;
    value->element_bytes = port->element_bytes;
    value->rank = rank;
    if (rank) memmove(value->shape, lengths, (size_t)rank * sizeof *lengths);
}

void lite_take_default_shapes(lite_instance *instance, size_t number) {
    const lite_loaded_variant *variant = instance->variant = &instance->model->variants[number];
    memcpy(instance->ports, variant->ports, lite_port_count(variant) * sizeof *instance->ports);
    instance->info = variant->info;
    instance->info.inputs = instance->ports;
    instance->info.outputs = instance->ports + variant->info.input_count;
    for (size_t i = 0; i < variant->info.input_count; i++) {
        const lite_port *port = &variant->ports[i];
        set_shape(&instance->inputs[i], port, port->rank, port->shape);
        instance->is_shape_given[i] = false;
    }
    instance->result_stage = LITE_NO_STAGE;
    instance->is_planned = instance->has_results = false;
}

/* ---- Ranges ---- */

static bool is_in_range(const lite_length_range *range, int64_t length) {
    return length >= range->least && length <= range->most &&
           (length - range->least) % range->step == 0;
}

static lite_status check_ranges(const lite_port *port, int rank, const int64_t *lengths) {
    if (rank != port->rank)
        return lite_fail(LITE_INVALID_ARGUMENT, "input '%.200s' has %d axes, not %d", port->name,
                         rank, port->rank);
    for (int axis = 0; axis < rank; axis++) {
        const lite_length_range *range = &port->ranges[axis];
        if (is_in_range(range, lengths[axis])) continue;
        char most[32] = "", step[32] = "";
        if (range->most > range->least) snprintf(most, sizeof most, "..%" PRId64, range->most);
        if (range->step > 1) snprintf(step, sizeof step, "/%" PRId64, range->step);
        return lite_fail(LITE_INVALID_ARGUMENT,
                         "axis %d of input '%.200s' has length %" PRId64
                         ", but the model was exported for %" PRId64 "%s%s",
                         axis, port->name, lengths[axis], range->least, most, step);
    }
    return LITE_OK;
}

/* A carried input whose lengths are NULL has the shape of its state. */
static bool is_given(const lite_port *port, const lite_shape *shape) {
    return shape->lengths || port->carried < 0;
}

static lite_status check_shapes(const lite_variant *variant, const lite_shape *shapes) {
    lite_status status = LITE_OK;
    for (size_t i = 0; !status && i < variant->input_count; i++) {
        if (!is_given(&variant->inputs[i], &shapes[i])) continue;
        if (shapes[i].rank && !shapes[i].lengths) return lite_refuse_null();
        status = check_ranges(&variant->inputs[i], shapes[i].rank, shapes[i].lengths);
    }
    return status;
}

/* ---- Planning ---- */

lite_status lite_evaluate_shapes(const lite_loaded_variant *variant, const lite_port *inputs,
                                 int64_t *lengths) {
    const lite_formulas *formulas = &variant->formulas;
    for (size_t i = 0; i < formulas->symbol_count; i++)
        lengths[i] = inputs[formulas->symbols[i].array].shape[formulas->symbols[i].place];
    if (lite_evaluate_formulas(formulas, lengths) == formulas->length_count) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT, "a length of an output overflows");
}

static lite_status take_shape(lite_instance *instance, size_t port, lite_value *value) {
    const lite_shape_formula *formula = &instance->variant->shapes[port];
    int64_t lengths[LITE_FILE_MAX_RANK];
    for (int i = 0; i < formula->rank; i++) lengths[i] = instance->lengths[formula->numbers[i]];
    set_shape(value, &instance->ports[port], formula->rank, lengths);
    return lite_check_shape(value);
}

static lite_status describe_inputs(lite_instance *instance) {
    for (size_t i = 0; i < instance->info.input_count; i++) {
        const lite_value *input = &instance->inputs[i];
        lite_status status = check_ranges(&instance->variant->ports[i], input->rank, input->shape);
        if (status || (status = lite_check_shape(input))) return status;
        lite_describe_value(&instance->ports[i], input);
    }
    return lite_evaluate_shapes(instance->variant, instance->ports, instance->lengths);
}

static lite_status shape_states(lite_instance *instance) {
    const lite_model *model = instance->model;
    for (size_t i = 0; i < instance->info.input_count; i++)
        instance->ports[i].shape = instance->inputs[i].shape;
    lite_status status =
        lite_evaluate_shapes(instance->variant, instance->ports, instance->lengths);
    for (size_t i = 0; !status && i < model->carry_count; i++) {
        const size_t input = (size_t)model->carries[i].input;
        const lite_value *state = &instance->states[input];
        if (instance->is_shape_given[input]) continue;
        if (state->block < 0)
            status = take_shape(instance, input, &instance->inputs[input]);
        else
            set_shape(&instance->inputs[input], &instance->ports[input], state->rank, state->shape);
    }
    return status;
}

/* Where one part is the whole run and needs no data to be chosen, it knows the exact shapes. */
static lite_status rehearse(lite_instance *instance, bool *is_exact) {
    const lite_loaded_variant *variant = instance->variant;
    const size_t inputs = variant->info.input_count;
    const lite_stage_route *route;
    for (size_t i = 0; i < inputs; i++) instance->inputs[i].data = NULL;
    lite_status status = lite_choose_route(instance, variant->stages, instance->inputs, &route);
    *is_exact = route && route->next_stage == variant->stage_count - 1;
    for (size_t i = 0; !status && *is_exact && i < variant->info.output_count; i++) {
        const size_t source = (size_t)route->sources[i];
        lite_value *output = &instance->capacities[i];
        if (source < inputs)
            *output = instance->inputs[source];
        else
            status = lite_shaped_output(lite_shaped_of(instance, route), source - inputs, output);
    }
    /* Strides follow from the room that a state has, which only the run knows. */
    if (status || !route || instance->model->carry_count) return status;
    return lite_prepare_route(instance, route);
}

lite_status lite_plan_shapes(lite_instance *instance) {
    const size_t inputs = instance->info.input_count;
    bool is_exact = false;
    instance->budget.is_exceeded = false;
    lite_status status = instance->model->carry_count ? shape_states(instance) : LITE_OK;
    if (!status) status = describe_inputs(instance);
    if (!status) status = rehearse(instance, &is_exact);
    for (size_t i = 0; !status && i < instance->info.output_count; i++) {
        if (!is_exact) status = take_shape(instance, inputs + i, &instance->capacities[i]);
        if (!status) lite_describe_value(&instance->ports[inputs + i], &instance->capacities[i]);
    }
    instance->info.arena_bytes = instance->workspace.arena.bytes;
    instance->is_planned = !status;
    return status;
}

lite_status lite_instance_set_shapes(lite_instance *instance, const lite_shape *shapes,
                                     size_t count, const lite_variant **shaped) {
    if (shaped) *shaped = NULL;
    if (!instance || (count && !shapes)) return lite_refuse_null();
    const lite_model *model = instance->model;
    if (count != instance->info.input_count)
        return lite_fail(LITE_INVALID_ARGUMENT, "the model needs %zu shapes, not %zu",
                         instance->info.input_count, count);
    size_t number = 0;
    while (number < model->variant_count && check_shapes(&model->variants[number].info, shapes))
        number++;
    if (number == model->variant_count) return check_shapes(&model->variants->info, shapes);

    if (instance->variant != &model->variants[number]) lite_take_default_shapes(instance, number);
    for (size_t i = 0; i < count; i++) {
        const lite_port *port = &instance->ports[i];
        instance->is_shape_given[i] = is_given(port, &shapes[i]);
        if (instance->is_shape_given[i])
            set_shape(&instance->inputs[i], port, shapes[i].rank, shapes[i].lengths);
    }
    const lite_status status = lite_plan_shapes(instance);
    if (!status && shaped) *shaped = &instance->info;
    return status;
}
