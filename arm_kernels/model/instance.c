/* An instance: the shapes, the memory and the state of one run at a time. */
#include "model/model.h"

#include <stdlib.h>

typedef struct {
    size_t feeds, buffers, lengths; /* the most that any variant has */
    size_t parts;                   /* of all */
} counts;

static counts count_needs(const lite_model *model) {
    counts most = {0};
    for (size_t v = 0; v < model->variant_count; v++) {
        const lite_loaded_variant *variant = &model->variants[v];
        most.parts += variant->part_count;
        most.lengths = lite_max(most.lengths, variant->formulas.length_count);
        for (size_t i = 0; i < variant->stage_count; i++)
            most.feeds = lite_max(most.feeds, variant->stages[i].feed_count);
        for (size_t i = 0; i < variant->part_count; i++)
            most.buffers = lite_max(most.buffers, lite_arena_buffer(variant->parts[i]) + 1);
    }
    return most;
}

static void *new_array(lite_instance *instance, size_t count, size_t bytes) {
    void *array = lite_new_array(&instance->budget, count, bytes);
    instance->budget.is_exceeded |= !array;
    return array;
}

static lite_value *new_values(lite_instance *instance, size_t count) {
    lite_value *values = new_array(instance, count, sizeof *values);
    for (size_t i = 0; values && i < count; i++) lite_value_init(&values[i], LITE_OPAQUE, 0, 0);
    return values;
}

static lite_status allocate_arrays(lite_instance *instance) {
    const lite_model *model = instance->model;
    const counts most = count_needs(model);
    const size_t inputs = model->variants->info.input_count;
    const size_t outputs = model->variants->info.output_count;
    instance->inputs = new_values(instance, inputs);
    instance->states = new_values(instance, inputs);
    instance->feeds = new_values(instance, most.feeds);
    instance->next_feeds = new_values(instance, most.feeds);
    instance->results = new_values(instance, most.feeds);
    instance->outputs = new_values(instance, most.buffers);
    instance->buffers = new_array(instance, most.buffers, sizeof(void *));
    instance->destinations = new_array(instance, most.feeds, sizeof(lite_destination));
    instance->is_kept = new_array(instance, outputs, sizeof(bool));
    if (model->file) {
        instance->ports = new_array(instance, inputs + outputs, sizeof(lite_port));
        instance->result_ports = new_array(instance, outputs, sizeof(lite_port));
        instance->capacities = new_values(instance, outputs);
        instance->is_shape_given = new_array(instance, inputs, sizeof(bool));
        instance->lengths = new_array(instance, most.lengths, sizeof(int64_t));
    }
    instance->shaped = new_array(instance, most.parts, sizeof *instance->shaped);
    instance->shaped_count = instance->shaped ? most.parts : 0;
    for (size_t i = 0; i < inputs && instance->inputs; i++) instance->inputs[i].origin = (int)i;
    return instance->budget.is_exceeded ? lite_no_memory() : LITE_OK;
}

/* ---- Reserving, so that a run need not allocate. Pages cost nothing until they are used ---- */

/* A block for each output, as the caller need not give it a place. One that is read while its part
 * runs again, in a loop or as a state, needs a second. */
static void reserve_outputs(lite_instance *instance, const lite_loaded_variant *variant,
                            size_t stage, const lite_stage_route *route, size_t least_left) {
    const lite_model_part *part = variant->parts[route->part];
    const bool carries = instance->model->carry_count;
    for (size_t i = part->input_count; i < lite_arena_buffer(part); i++) {
        const size_t bytes = (size_t)part->program->buffer_bytes[i];
        for (int copies = carries || route->next_stage <= stage ? 2 : 1; copies--;)
            if (instance->budget.left < least_left + bytes ||
                !lite_store_reserve(&instance->store, bytes))
                return;
    }
}

static lite_status reserve_for(lite_instance *instance, const lite_loaded_variant *variant,
                               size_t least_left) {
    lite_context_state state;
    lite_context_describe(instance->model->context, &state);
    for (size_t i = 0; i < variant->part_count; i++) {
        const lite_model_part *part = variant->parts[i];
        lite_status status =
            lite_shaped_init(&instance->shaped[variant->first_part + i], part, &instance->budget);
        if (!status)
            status = lite_workspace_fit(
                &instance->workspace, variant->info.arena_bytes,
                lite_program_scratch_bytes(part->program, state.most_threads), &instance->budget);
        if (status) return status;
    }
    for (size_t stage = 0; stage < variant->stage_count; stage++)
        for (size_t i = 0; i < variant->stages[stage].route_count; i++)
            reserve_outputs(instance, variant, stage, &variant->stages[stage].routes[i],
                            least_left);
    return LITE_OK;
}

lite_status lite_instance_create(const lite_model *model, lite_instance **result) {
    if (result) *result = NULL;
    if (!model || !result) return lite_refuse_null();
    lite_instance *instance = calloc(1, sizeof *instance);
    if (!instance) return lite_no_memory();
    instance->model = model;
    instance->variant = model->variants;
    instance->result_stage = LITE_NO_STAGE;
    instance->budget = model->budget;
    instance->random_source = lite_fresh_source();
    instance->store.budget = &instance->budget;
    lite_status status = allocate_arrays(instance);
    for (size_t v = 0; model->file && !status && v < model->variant_count; v++)
        status = reserve_for(instance, &model->variants[v], model->budget.left / 2);
    if (status) {
        lite_instance_free(instance);
        return status;
    }
    if (model->file) lite_take_default_shapes(instance, 0);
    *result = instance;
    return LITE_OK;
}

void lite_instance_free(lite_instance *instance) {
    if (!instance) return;
    for (size_t i = 0; i < instance->shaped_count; i++) lite_shaped_release(&instance->shaped[i]);
    void *arrays[] = {instance->shaped,     instance->inputs,     instance->states,
                      instance->feeds,      instance->next_feeds, instance->results,
                      instance->outputs,    instance->buffers,    instance->destinations,
                      instance->is_kept,    instance->ports,      instance->result_ports,
                      instance->capacities, instance->lengths,    instance->is_shape_given};
    for (size_t i = 0; i < LITE_COUNT(arrays); i++) free(arrays[i]);
    lite_workspace_release(&instance->workspace);
    lite_store_release(&instance->store);
    free(instance);
}

void lite_instance_reset(lite_instance *instance) {
    if (!instance) return;
    for (size_t i = 0; i < instance->model->carry_count; i++)
        lite_value_release(&instance->store, &instance->states[instance->model->carries[i].input]);
    instance->is_planned = false;
}

void lite_instance_cancel(lite_instance *instance) {
    if (instance) atomic_store(&instance->control.is_cancelled, true);
}

lite_status lite_instance_seed(lite_instance *instance, uint64_t seed) {
    if (!instance) return lite_refuse_null();
    instance->random_source = lite_seeded_source(seed);
    return LITE_OK;
}

lite_status lite_model_seed(lite_model *model, uint64_t seed) {
    if (!model) return lite_refuse_null();
    pthread_mutex_lock(&model->own_instance_mutex);
    const lite_status status = lite_instance_seed(model->own_instance, seed);
    pthread_mutex_unlock(&model->own_instance_mutex);
    return status;
}

void lite_model_share_random_source(lite_model *model, lite_random_source *source) {
    model->shared_random_source = source;
}
