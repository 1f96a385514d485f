/* Running a model in an instance, on the caller's arrays. */
#include "model/model.h"

#include <inttypes.h>

/* ---- Checking a caller's arrays ---- */

static lite_status check_array(const char *role, const lite_port *port, const void *data,
                               size_t bytes, bool may_be_larger) {
    if (!data && port->carried >= 0) return LITE_OK;
    if (bytes < port->bytes || (bytes > port->bytes && !may_be_larger))
        return lite_fail(LITE_INVALID_ARGUMENT, "%s '%.200s' needs %zu bytes, not %zu", role,
                         port->name, port->bytes, bytes);
    if (port->bytes && !data)
        return lite_fail(LITE_INVALID_ARGUMENT, "%s '%.200s' is NULL", role, port->name);
    if (port->bytes && (uintptr_t)data % port->element_bytes)
        return lite_fail(LITE_INVALID_ARGUMENT, "%s '%.200s' at %p is not aligned for %s", role,
                         port->name, data, lite_dtype_name(port->dtype));
    return LITE_OK;
}

static lite_status refuse_overlap_with_earlier(const lite_instance *instance, size_t output) {
    const size_t inputs = instance->info.input_count;
    const lite_port *ports = instance->ports;
    const uintptr_t start = (uintptr_t)instance->destinations[output].data;
    const uintptr_t end = start + instance->destinations[output].bytes;
    for (size_t i = 0; start && start < end && i < inputs + output; i++) {
        const uintptr_t other = (uintptr_t)(i < inputs ? instance->inputs[i].data
                                                       : instance->destinations[i - inputs].data);
        if (other && ports[i].bytes && start < other + ports[i].bytes && other < end)
            return lite_fail(LITE_OVERLAP, "output '%.200s' overlaps '%.200s'",
                             ports[inputs + output].name, ports[i].name);
    }
    return LITE_OK;
}

static lite_status bind_inputs(lite_instance *instance, const lite_input *inputs) {
    for (size_t i = 0; i < instance->info.input_count; i++) {
        const lite_port *port = &instance->info.inputs[i];
        const lite_status status =
            check_array("input", port, inputs[i].data, inputs[i].bytes, false);
        if (status) return status;
        const lite_value *state = &instance->states[i];
        if (!inputs[i].data && state->block >= 0 &&
            !lite_have_one_shape(state, &instance->inputs[i]))
            return lite_fail(LITE_INVALID_ARGUMENT,
                             "the state of input '%.200s' has another shape than was set; reset it",
                             port->name);
        instance->inputs[i].data = (void *)inputs[i].data;
    }
    return LITE_OK;
}

static lite_status bind_outputs(lite_instance *instance, lite_output *outputs) {
    lite_status status = LITE_OK;
    for (size_t i = 0; !status && i < instance->info.output_count; i++) {
        const lite_port *port = &instance->info.outputs[i];
        outputs[i].rows = 0;
        instance->destinations[i] = (lite_destination){outputs[i].data, port->bytes};
        instance->is_kept[i] =
            port->carried >= 0 && !(outputs[i].data && instance->inputs[port->carried].data);
        status = check_array("output", port, outputs[i].data, outputs[i].bytes, true);
        if (!status) status = refuse_overlap_with_earlier(instance, i);
    }
    return status;
}

static lite_status describe_outputs(lite_instance *instance, lite_output *outputs) {
    for (size_t i = 0; i < instance->info.output_count; i++) {
        const lite_port *planned = &instance->info.outputs[i];
        lite_port *port = &instance->result_ports[i];
        *port = *planned;
        lite_describe_value(port, &instance->results[i]);
        const bool is_wanted = outputs[i].data || port->carried < 0;
        for (int axis = 0; is_wanted && axis < port->rank; axis++)
            if (port->shape[axis] > planned->shape[axis])
                return lite_fail(LITE_INVALID_ARGUMENT,
                                 "axis %d of output '%.200s' has length %" PRId64
                                 ", past its capacity of %" PRId64,
                                 axis, port->name, port->shape[axis], planned->shape[axis]);
        outputs[i].rows =
            port->rank ? (size_t)port->shape[port->counted_axis < 0 ? 0 : port->counted_axis] : 1;
    }
    instance->has_results = true;
    return LITE_OK;
}

/* ---- The public calls ---- */

lite_status lite_instance_profile(lite_instance *instance, size_t number, const lite_input *inputs,
                                  size_t input_count, lite_output *outputs, size_t output_count,
                                  uint64_t *nanoseconds) {
    if (!instance) return lite_fail(LITE_INVALID_ARGUMENT, "the instance is NULL");
    if (number >= instance->model->variant_count)
        return lite_fail(LITE_INVALID_ARGUMENT, "the model has no variant %zu, only 0 to %zu",
                         number, instance->model->variant_count - 1);
    const lite_variant *info = &instance->info;
    if (input_count != info->input_count || output_count != info->output_count)
        return lite_fail(LITE_INVALID_ARGUMENT,
                         "the model needs %zu inputs and %zu outputs, not %zu and %zu",
                         info->input_count, info->output_count, input_count, output_count);
    if (input_count && !inputs) return lite_fail(LITE_INVALID_ARGUMENT, "the inputs are NULL");
    if (!outputs) return lite_fail(LITE_INVALID_ARGUMENT, "the outputs are NULL");
    if (number != info->number) lite_take_default_shapes(instance, number);
    instance->has_results = false;
    lite_status status = instance->is_planned ? LITE_OK : lite_plan_shapes(instance);
    if (!status) status = bind_inputs(instance, inputs);
    if (!status) status = bind_outputs(instance, outputs);
    if (!status) status = lite_walk_begin(instance, nanoseconds);
    if (!status) status = lite_walk(instance);
    if (status && status != LITE_BIND_FAILED) return status;
    const lite_status described = describe_outputs(instance, outputs);
    return described ? described : status;
}

const lite_port *lite_instance_output(const lite_instance *instance, size_t index) {
    const bool exists = instance && instance->has_results && index < instance->info.output_count;
    return exists ? &instance->result_ports[index] : NULL;
}

lite_status lite_instance_run(lite_instance *instance, size_t variant, const lite_input *inputs,
                              size_t input_count, lite_output *outputs, size_t output_count) {
    return lite_instance_profile(instance, variant, inputs, input_count, outputs, output_count,
                                 NULL);
}

lite_status lite_model_profile(lite_model *model, size_t variant, const lite_input *inputs,
                               size_t input_count, lite_output *outputs, size_t output_count,
                               uint64_t *nanoseconds) {
    if (!model) return lite_fail(LITE_INVALID_ARGUMENT, "the model is NULL");
    pthread_mutex_lock(&model->own_instance_mutex);
    const lite_status status = lite_instance_profile(
        model->own_instance, variant, inputs, input_count, outputs, output_count, nanoseconds);
    pthread_mutex_unlock(&model->own_instance_mutex);
    return status;
}

lite_status lite_model_run(lite_model *model, size_t variant, const lite_input *inputs,
                           size_t input_count, lite_output *outputs, size_t output_count) {
    return lite_model_profile(model, variant, inputs, input_count, outputs, output_count, NULL);
}
