/* An instance: the memory that one run at a time works in. */
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

static lite_instance_sizes sizes_for(const lite_loaded_variant *variant, int threads) {
    return (lite_instance_sizes){
        .arena = variant->info.arena_bytes,
        .scratch = lite_min(lite_program_scratch_bytes(variant->program, threads), PTRDIFF_MAX),
        .buffers = (lite_port_count(variant) + 1) * sizeof(void *),
    };
}

lite_instance_sizes lite_largest_instance_sizes(const lite_model *model) {
    lite_context_state state;
    lite_context_describe(model->context, &state);
    lite_instance_sizes largest = {0};
    for (size_t i = 0; i < model->variant_count; i++) {
        const lite_instance_sizes sizes = sizes_for(&model->variants[i], state.most_threads);
        largest.arena = lite_max(largest.arena, sizes.arena);
        largest.scratch = lite_max(largest.scratch, sizes.scratch);
        largest.buffers = lite_max(largest.buffers, sizes.buffers);
    }
    return largest;
}

static bool grow_block(lite_instance_block *block, size_t bytes, bool must_clear) {
    if (block->data && block->bytes >= bytes) return true;
    free(block->data);
    *block = (lite_instance_block){lite_allocate(bytes), bytes};
    if (block->data && must_clear) memset(block->data, 0, bytes);
    return block->data != NULL;
}

static lite_status grow(lite_instance *instance, lite_instance_sizes sizes) {
    /* A file's step may read what none has written, and must then see nothing of the process. */
    const bool must_clear = instance->model->file != NULL;
    if (grow_block(&instance->arena, sizes.arena, must_clear) &&
        grow_block(&instance->scratch, sizes.scratch, must_clear) &&
        grow_block(&instance->buffers, sizes.buffers, false))
        return LITE_OK;
    return lite_fail(LITE_OUT_OF_MEMORY,
                     "there is no memory for an arena of %zu bytes and %zu of scratch", sizes.arena,
                     sizes.scratch);
}

lite_status lite_instance_create(const lite_model *model, lite_instance **result) {
    if (result) *result = NULL;
    if (!model || !result) return lite_refuse_null();
    lite_instance *instance = calloc(1, sizeof *instance);
    if (!instance) return lite_no_memory();
    instance->model = model;
    instance->random_source = lite_fresh_source();
    const lite_status status = grow(instance, lite_largest_instance_sizes(model));
    if (status) {
        lite_instance_free(instance);
        return status;
    }
    *result = instance;
    return LITE_OK;
}

lite_status lite_instance_assign(lite_instance *instance, const lite_model *model, size_t variant) {
    assert(variant < model->variant_count);
    assert(!model->file || model == instance->model);
    instance->model = model;
    const int threads = lite_context_threads(model->context);
    return grow(instance, sizes_for(&model->variants[variant], threads));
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

void *lite_instance_arena(const lite_instance *instance) { return instance->arena.data; }

void lite_instance_free(lite_instance *instance) {
    if (!instance) return;
    free(instance->arena.data);
    free(instance->scratch.data);
    free(instance->buffers.data);
    free(instance);
}
