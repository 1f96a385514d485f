/* Loading and freeing a model. */
#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>

static const lite_limits DEFAULT_LIMITS = {UINT64_C(4) << 30, UINT64_C(1) << 43};

static lite_model *new_model(lite_context *context, const lite_limits *limits) {
    lite_model *model = calloc(1, sizeof *model);
    if (!model) return NULL;
    model->context = context;
    model->limits = DEFAULT_LIMITS;
    if (limits && limits->memory_bytes) model->limits.memory_bytes = limits->memory_bytes;
    if (limits && limits->work) model->limits.work = limits->work;
    if (model->limits.memory_bytes > PTRDIFF_MAX) model->limits.memory_bytes = PTRDIFF_MAX;
    model->budget.left = (size_t)model->limits.memory_bytes;
    pthread_mutex_init(&model->mutex, NULL);
    return model;
}

/* The caller allocates the inputs and outputs, but in sizes that the file dictates. */
static bool can_afford_runs(lite_model *model) {
    lite_spend(&model->budget, 1, lite_workspace_bytes(model));
    const size_t left = model->budget.left;
    for (size_t i = 0; i < model->variant_count; i++) {
        const lite_loaded_variant *v = &model->variants[i];
        model->budget.left = left;
        for (size_t j = 0; j < v->info.input_count + v->info.output_count; j++)
            lite_spend(&model->budget, 1, v->ports[j].bytes);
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

lite_status lite_model_open(lite_context *context, const char *path, const void *bytes, size_t size,
                            const lite_limits *limits, lite_model **model) {
    if (model) *model = NULL;
    if (!context || !model || (!path && !bytes))
        return lite_fail(LITE_INVALID_ARGUMENT, "the context, the source or the result is NULL");
    lite_status status = (*model = new_model(context, limits)) ? LITE_OK : lite_no_memory();
    if (!status) status = path ? lite_file_read(*model, path) : lite_file_copy(*model, bytes, size);
    if (!status) status = lite_read_variants(*model);
    if (!status && !can_afford_runs(*model)) status = LITE_OUT_OF_MEMORY;
    return status ? give_up(model, path, status) : LITE_OK;
}

static lite_status load(lite_context *context, const char *path, const void *bytes, size_t size,
                        const lite_limits *limits, lite_model **model) {
    lite_status status = lite_model_open(context, path, bytes, size, limits, model);
    if (status) return status;
    lite_release_packed_constants(*model);
    status = lite_workspace_create(*model, &(*model)->workspace);
    return status ? give_up(model, path, status) : LITE_OK;
}

lite_status lite_model_load(lite_context *context, const char *path, const lite_limits *limits,
                            lite_model **model) {
    return load(context, path, NULL, 0, limits, model);
}

lite_status lite_model_load_memory(lite_context *context, const void *bytes, size_t size,
                                   const lite_limits *limits, lite_model **model) {
    return load(context, NULL, bytes, size, limits, model);
}

void lite_model_free(lite_model *model) {
    if (!model) return;
    for (size_t i = 0; i < model->variant_count; i++) {
        lite_loaded_variant *v = &model->variants[i];
        lite_program_free(v->program);
        free(v->ports), free(v->outputs), free(v->steps);
    }
    lite_workspace_free(model->workspace);
    lite_weights_free(model->weights);
    pthread_mutex_destroy(&model->mutex);
    free(model->variants), free(model->file), free(model);
}

const lite_variant *lite_model_variant(const lite_model *model, size_t index) {
    return model && index < model->variant_count ? &model->variants[index].info : NULL;
}

const void *lite_model_file(const lite_model *model, size_t *bytes) {
    *bytes = model->file_bytes;
    return model->file;
}
