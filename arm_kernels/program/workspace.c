/* The arena and the scratch memory of one run at a time. */
#include "program/program.h"

#include <stdlib.h>

lite_status lite_workspace_fit(lite_workspace *workspace, size_t arena_bytes, size_t scratch_bytes,
                               lite_budget *budget) {
    if (lite_region_fit(&workspace->arena, arena_bytes, LITE_USED_DENSELY, budget) &&
        lite_region_fit(&workspace->scratch, scratch_bytes, LITE_USED_DENSELY, budget))
        return LITE_OK;
    return lite_fail(LITE_OUT_OF_MEMORY,
                     "there is no memory for an arena of %zu bytes and %zu of scratch", arena_bytes,
                     scratch_bytes);
}

void lite_workspace_release(lite_workspace *workspace) {
    lite_region_release(&workspace->arena);
    lite_region_release(&workspace->scratch);
}

lite_status lite_workspace_create(lite_workspace **workspace) {
    return (*workspace = calloc(1, sizeof **workspace)) ? LITE_OK : lite_no_memory();
}

void lite_workspace_free(lite_workspace *workspace) {
    if (workspace) lite_workspace_release(workspace);
    free(workspace);
}

void *lite_workspace_arena(const lite_workspace *workspace) { return workspace->arena.data; }

size_t lite_workspace_bytes(const lite_workspace *workspace) {
    return workspace->arena.bytes + workspace->scratch.bytes;
}

lite_status lite_workspace_run(lite_workspace *workspace, lite_context *context,
                               const lite_program *program, void **buffers, size_t first,
                               size_t end, lite_random_source *random_source,
                               uint64_t *nanoseconds) {
    const size_t arena = program->first_constant - 1;
    const size_t scratch_bytes = lite_program_scratch_bytes(program, lite_context_threads(context));
    const lite_status status =
        lite_workspace_fit(workspace, (size_t)program->buffer_bytes[arena], scratch_bytes, NULL);
    if (status) return status;
    buffers[arena] = workspace->arena.data;
    lite_program_call call = {.next_step = first,
                              .end_step = end,
                              .buffers = buffers,
                              .scratch = workspace->scratch.data,
                              .scratch_bytes = workspace->scratch.bytes,
                              .nanoseconds = nanoseconds,
                              .random_source = random_source};
    return lite_program_run(context, program, &call);
}
