/* Loading and freeing a model. */
#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const lite_limits DEFAULT_LIMITS = {.memory_bytes = UINT64_C(4) << 30,
                                           .work = UINT64_C(1) << 43};

static lite_model *new_model(lite_context *context, const lite_limits *limits) {
    lite_model *model = calloc(1, sizeof *model);
    if (!model) return NULL;
    model->context = context;
    model->limits = DEFAULT_LIMITS;
    if (limits && limits->memory_bytes) model->limits.memory_bytes = limits->memory_bytes;
    if (limits && limits->work) model->limits.work = limits->work;
    if (model->limits.memory_bytes > PTRDIFF_MAX) model->limits.memory_bytes = PTRDIFF_MAX;
    model->budget.left = (size_t)model->limits.memory_bytes;
    pthread_mutex_init(&model->own_instance_mutex, NULL);
    return model;
}

/* The caller allocates the inputs and outputs, but in sizes that the file dictates. */
static bool can_afford_runs(lite_model *model) {
    lite_context_state state;
    lite_context_describe(model->context, &state);
    for (size_t i = 0; i < model->variant_count; i++) {
        const lite_loaded_variant *variant = &model->variants[i];
        lite_budget budget = model->budget;
        size_t scratch = 0;
        for (size_t j = 0; j < variant->part_count; j++)
            scratch = lite_max(scratch, lite_program_scratch_bytes(variant->parts[j]->program,
                                                                   state.most_threads));
        lite_spend(&budget, 1, scratch);
        lite_spend(&budget, 1, variant->info.arena_bytes);
        for (size_t j = 0; j < lite_port_count(variant); j++)
            lite_spend(&budget, 1, variant->ports[j].bytes);
        model->budget.is_exceeded |= budget.is_exceeded;
    }
    return !model->budget.is_exceeded;
}

/* Frees the model, and puts the file's name before the cause. */
static lite_status give_up(lite_model **model, const char *path, lite_status status) {
    char cause[256];
    if (*model && (*model)->budget.is_exceeded)
        snprintf(cause, sizeof cause, "it needs more than the limit of %.6g MiB of memory",
                 (double)(*model)->limits.memory_bytes / (1 << 20));
    else
        snprintf(cause, sizeof cause, "%s", lite_last_error());
    lite_model_free(*model);
    *model = NULL;
    return lite_fail(status, "cannot load %.240s: %s", path ? path : "the model", cause);
}

static lite_status open_source(lite_context *context, lite_file_source from,
                               const lite_limits *limits, bool keeps_file, lite_model **model) {
    if (model) *model = NULL;
    if (!context || !model || (!from.path && !from.memory && from.descriptor < 0))
        return lite_fail(LITE_INVALID_ARGUMENT, "the context, the source or the result is NULL");
    *model = new_model(context, limits);
    lite_status status = *model ? lite_file_read(*model, from) : lite_no_memory();
    if (!status) status = lite_read_variants(*model, keeps_file);
    if (!status && !can_afford_runs(*model)) status = LITE_OUT_OF_MEMORY;
    return status ? give_up(model, from.path, status) : LITE_OK;
}

static lite_file_source path_or_memory(const char *path, const void *bytes, size_t size) {
    return (lite_file_source){.path = path, .memory = bytes, .descriptor = -1, .bytes = size};
}

lite_status lite_model_open(lite_context *context, const char *path, const void *bytes, size_t size,
                            const lite_limits *limits, lite_model **model) {
    return open_source(context, path_or_memory(path, bytes, size), limits, true, model);
}

static lite_status load(lite_context *context, lite_file_source from, const lite_limits *limits,
                        lite_model **model) {
    lite_status status = open_source(context, from, limits, false, model);
    if (status) return status;
    status = lite_instance_create(*model, &(*model)->own_instance);
    return status ? give_up(model, from.path, status) : LITE_OK;
}

lite_status lite_model_load(lite_context *context, const char *path, const lite_limits *limits,
                            lite_model **model) {
    return load(context, path_or_memory(path, NULL, 0), limits, model);
}

lite_status lite_model_load_memory(lite_context *context, const void *bytes, size_t size,
                                   const lite_limits *limits, lite_model **model) {
    return load(context, path_or_memory(NULL, bytes, size), limits, model);
}

lite_status lite_model_load_descriptor(lite_context *context, int descriptor, uint64_t offset,
                                       uint64_t size, const lite_limits *limits,
                                       lite_model **model) {
    if (model) *model = NULL;
    if (descriptor < 0)
        return lite_fail(LITE_INVALID_ARGUMENT, "%d is not a file descriptor", descriptor);
    const lite_file_source part = {.descriptor = descriptor, .offset = offset, .bytes = size};
    return load(context, part, limits, model);
}

static lite_status read_links(lite_model *model, lite_model_part *const *parts, size_t part_count,
                              const void *bytes, size_t size) {
    lite_loaded_variant *variant = model->variants = calloc(1, sizeof *variant);
    if (!variant || !(model->link_words = malloc(size))) return lite_no_memory();
    model->variant_count = 1;
    if (!(variant->parts = lite_new_array(NULL, part_count, sizeof *parts)))
        return lite_no_memory();
    for (; variant->part_count < part_count; variant->part_count++)
        variant->parts[variant->part_count] = parts[variant->part_count];
    lite_reader r = {memcpy(model->link_words, bytes, size),
                     model->link_words + size / sizeof(int64_t)};
    variant->info.input_count = lite_read_size(&r, "the count of inputs", 0, INT32_MAX);
    variant->info.output_count = lite_read_size(&r, "the count of outputs", 0, INT32_MAX);
    lite_read_carries(&r, model, &variant->info);
    return lite_read_stages(&r, variant, NULL);
}

lite_status lite_model_link(lite_context *context, lite_model_part *const *parts, size_t part_count,
                            const void *bytes, size_t size, lite_model **model) {
    *model = new_model(context, &(lite_limits){.memory_bytes = UINT64_MAX});
    if (!*model) return lite_no_memory();
    const lite_status status = read_links(*model, parts, part_count, bytes, size);
    if (status) {
        lite_model_free(*model);
        *model = NULL;
    }
    return status;
}

static void free_variant(lite_loaded_variant *variant, bool owns_parts) {
    for (size_t i = 0; owns_parts && i < variant->part_count; i++)
        lite_model_part_free(variant->parts[i]);
    for (size_t i = 0; i < variant->stage_count; i++) free(variant->stages[i].routes);
    free(variant->parts);
    free(variant->first_steps);
    free(variant->stages);
    free(variant->steps);
    free(variant->ports);
    free(variant->shapes);
    free(variant->port_lengths);
}

void lite_model_free(lite_model *model) {
    if (!model) return;
    for (size_t i = 0; i < model->variant_count; i++)
        free_variant(&model->variants[i], model->file);
    lite_instance_free(model->own_instance);
    pthread_mutex_destroy(&model->own_instance_mutex);
    lite_weights_free(model->weights);
    free(model->variants);
    free(model->metadata);
    free(model->link_words);
    free(model->file);
    free(model);
}

const lite_metadata_entry *lite_model_metadata(const lite_model *model, size_t index) {
    return model && index < model->metadata_count ? &model->metadata[index] : NULL;
}

lite_instance *lite_model_instance(lite_model *model) { return model ? model->own_instance : NULL; }

const lite_variant *lite_model_variant(const lite_model *model, size_t index) {
    return model && index < model->variant_count ? &model->variants[index].info : NULL;
}

const void *lite_model_file(const lite_model *model, size_t *bytes) {
    *bytes = model->file_bytes;
    return model->file;
}
