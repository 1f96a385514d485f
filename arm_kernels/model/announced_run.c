/* Runs for Python, which checks its arrays itself and allocates results once it knows their shapes.
 */
#include "model/model.h"

lite_value *lite_instance_inputs(lite_instance *instance) { return instance->inputs; }

const lite_value *lite_instance_results(const lite_instance *instance) { return instance->results; }

size_t lite_instance_result_stage(const lite_instance *instance) { return instance->result_stage; }

const int64_t *lite_instance_lengths(const lite_instance *instance, size_t part) {
    return instance->shaped[instance->variant->first_part + part].lengths;
}

void lite_instance_swap_workspace(lite_instance *instance, lite_workspace *workspace) {
    const lite_workspace own = instance->workspace;
    instance->workspace = *workspace;
    *workspace = own;
}

static void set_destinations(lite_instance *instance, void *const *arrays) {
    const size_t stage = instance->result_stage;
    const size_t count = stage == LITE_NO_STAGE ? 0 : instance->variant->stages[stage].feed_count;
    for (size_t i = 0; i < count; i++)
        instance->destinations[i] = (lite_destination){arrays[i], SIZE_MAX};
}

lite_status lite_instance_start(lite_instance *instance, void *const *arrays, int carries,
                                uint64_t pause_after_ns, uint64_t *nanoseconds) {
    const lite_model *model = instance->model;
    const size_t inputs = instance->variant->info.input_count;
    lite_status status =
        model->file && !instance->is_planned ? lite_plan_shapes(instance) : LITE_OK;
    for (size_t i = 0; i < inputs; i++) instance->inputs[i].data = arrays[i];
    for (size_t i = 0; i < model->carry_count; i++)
        instance->is_kept[model->carries[i].output] = carries;
    instance->announces = true;
    instance->control.pause_after_ns = pause_after_ns;
    if (!status) set_destinations(instance, arrays + inputs);
    if (!status) status = lite_walk_begin(instance, nanoseconds);
    return status ? status : lite_walk(instance);
}

lite_status lite_instance_resume(lite_instance *instance, void *const *destinations) {
    if (destinations) set_destinations(instance, destinations);
    return lite_walk(instance);
}
