/* Running a model in an instance, on the caller's arrays. */
#include "model/model.h"

#include <inttypes.h>
#include <string.h>

/* ---- Arrays that are known to be right ---- */

static lite_status run_on_buffers(lite_instance *instance, const lite_loaded_variant *variant,
                                  lite_step_range steps, uint64_t *nanoseconds) {
    assert(instance->arena.bytes >= variant->info.arena_bytes);
    void **buffers = instance->buffers.data;
    void *const *outputs = buffers + variant->info.input_count;
    for (size_t i = 0; i < variant->info.output_count; i++)
        if (variant->outputs[i].needs_clearing && !steps.first)
            memset(outputs[i], 0, variant->info.outputs[i].bytes);
    buffers[lite_port_count(variant)] = instance->arena.data;
    lite_random_source *shared = instance->model->shared_random_source;
    return lite_program_run(instance->model->context, variant->program, steps, buffers,
                            instance->scratch.data, instance->scratch.bytes,
                            shared ? shared : &instance->random_source, nanoseconds);
}

lite_status lite_instance_run_steps(lite_instance *instance, size_t number, void *const *arrays,
                                    size_t first, size_t end, uint64_t *nanoseconds) {
    const lite_loaded_variant *variant = &instance->model->variants[number];
    void **buffers = instance->buffers.data;
    for (size_t i = 0; i < lite_port_count(variant); i++) buffers[i] = arrays[i];
    return run_on_buffers(instance, variant, (lite_step_range){first, end}, nanoseconds);
}

lite_status lite_instance_count_rows(const lite_instance *instance, size_t number,
                                     lite_output *outputs) {
    const lite_loaded_variant *variant = &instance->model->variants[number];
    const uint8_t *arena = instance->arena.data;
    for (size_t i = 0; i < variant->info.output_count; i++) {
        const lite_port *port = &variant->info.outputs[i];
        const bool is_counted = port->counted_axis >= 0;
        const int64_t capacity = port->rank ? port->shape[is_counted ? port->counted_axis : 0] : 1;
        int64_t rows = capacity;
        if (is_counted) memcpy(&rows, arena + variant->outputs[i].count_offset, sizeof rows);
        if (rows < 0 || rows > capacity)
            return lite_fail(LITE_BAD_FILE,
                             "the model gives %" PRId64
                             " rows for output '%.200s', which holds %" PRId64,
                             rows, port->name, capacity);
        outputs[i].rows = (size_t)rows;
    }
    return LITE_OK;
}

/* ---- Checking a caller's arrays ---- */

static lite_status refuse_size(const char *role, const lite_port *port, size_t bytes) {
    return lite_fail(LITE_INVALID_ARGUMENT, "%s '%.200s' needs %zu bytes, not %zu", role,
                     port->name, port->bytes, bytes);
}

/* Makes the array the buffer of the port with that number. */
static lite_status bind_array(lite_instance *instance, const lite_loaded_variant *variant,
                              size_t number, const void *data) {
    const lite_port *port = &variant->ports[number];
    const char *role = number < variant->info.input_count ? "input" : "output";
    if (port->bytes && !data)
        return lite_fail(LITE_INVALID_ARGUMENT, "%s '%.200s' is NULL", role, port->name);
    if (port->bytes && (uintptr_t)data % port->element_bytes)
        return lite_fail(LITE_INVALID_ARGUMENT, "%s '%.200s' at %p is not aligned for %s", role,
                         port->name, data, lite_dtype_name(port->dtype));
    void **buffers = instance->buffers.data;
    buffers[number] = port->bytes ? (void *)data : instance->arena.data; /* never NULL */
    return LITE_OK;
}

static lite_status refuse_overlap_with_earlier(const lite_port *ports, void *const *buffers,
                                               size_t number) {
    const uintptr_t start = (uintptr_t)buffers[number];
    const uintptr_t end = start + ports[number].bytes;
    for (size_t i = 0; start < end && i < number; i++) {
        const uintptr_t other = (uintptr_t)buffers[i];
        if (ports[i].bytes && start < other + ports[i].bytes && other < end)
            return lite_fail(LITE_OVERLAP, "output '%.200s' overlaps '%.200s'", ports[number].name,
                             ports[i].name);
    }
    return LITE_OK;
}

static lite_status bind_arrays(lite_instance *instance, const lite_loaded_variant *variant,
                               const lite_input *inputs, const lite_output *outputs) {
    const lite_variant *info = &variant->info;
    lite_status status = LITE_OK;
    for (size_t i = 0; !status && i < info->input_count; i++) {
        if (inputs[i].bytes != info->inputs[i].bytes)
            return refuse_size("input", &info->inputs[i], inputs[i].bytes);
        status = bind_array(instance, variant, i, inputs[i].data);
    }
    for (size_t i = 0; !status && i < info->output_count; i++) {
        if (outputs[i].bytes < info->outputs[i].bytes)
            return refuse_size("output", &info->outputs[i], outputs[i].bytes);
        const size_t number = info->input_count + i;
        status = bind_array(instance, variant, number, outputs[i].data);
        if (!status)
            status = refuse_overlap_with_earlier(variant->ports, instance->buffers.data, number);
    }
    return status;
}

/* ---- The public calls ---- */

lite_status lite_instance_profile(lite_instance *instance, size_t number, const lite_input *inputs,
                                  size_t input_count, lite_output *outputs, size_t output_count,
                                  uint64_t *nanoseconds) {
    if (!instance) return lite_fail(LITE_INVALID_ARGUMENT, "the instance is NULL");
    if (number >= instance->model->variant_count)
        return lite_fail(LITE_INVALID_ARGUMENT, "the model has no variant %zu, only 0 to %zu",
                         number, instance->model->variant_count - 1);
    const lite_loaded_variant *variant = &instance->model->variants[number];
    if (input_count != variant->info.input_count || output_count != variant->info.output_count)
        return lite_fail(
            LITE_INVALID_ARGUMENT, "the model needs %zu inputs and %zu outputs, not %zu and %zu",
            variant->info.input_count, variant->info.output_count, input_count, output_count);
    if (input_count && !inputs) return lite_fail(LITE_INVALID_ARGUMENT, "the inputs are NULL");
    if (!outputs) return lite_fail(LITE_INVALID_ARGUMENT, "the outputs are NULL");
    lite_status status = bind_arrays(instance, variant, inputs, outputs);
    if (status) return status;

    for (size_t i = 0; i < output_count; i++) outputs[i].rows = 0;
    const lite_step_range all_steps = {0, variant->info.step_count};
    status = run_on_buffers(instance, variant, all_steps, nanoseconds);
    if (status && status != LITE_BIND_FAILED) return status;
    const lite_status counted = lite_instance_count_rows(instance, number, outputs);
    return counted ? counted : status;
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
