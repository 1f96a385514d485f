/* Weights that kernels have packed need not stay in memory in their plain form too. */
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

/* Gaps are released in such blocks, so that a small model makes no system call. */
enum { BLOCK_BYTES = 256 << 10 };

/* A window's weights may need another form at other lengths, such as an image one pixel wide. */
static unsigned releasable_views(const lite_program_step *step) {
    const bool may_change = step->has_open_words && step->kind->traits & LITE_KIND_CHANNELS_LAST;
    return may_change ? 0 : step->packed_views;
}

static void mark_program(lite_program *program, const uint8_t *pool, bool *is_read) {
    for (size_t i = 0; i < program->step_count; i++) {
        lite_program_step *step = &program->steps[i];
        step->released_views = releasable_views(step);
        for (int j = 0; j < step->view_count; j++) {
            const lite_view *view = &step->views[j];
            if (lite_is_piped(step, j)) continue;
            if (view->buffer < program->first_constant || step->released_views >> j & 1) continue;
            const uint8_t *start = program->constants[view->buffer - program->first_constant];
            lite_byte_range bytes = {0, (size_t)program->buffer_bytes[view->buffer]};
            if (!step->has_open_words && !step->is_empty && lite_element_count(view))
                bytes = lite_bytes_of_view(view);
            const size_t first = ((size_t)(start - pool) + bytes.first) / BLOCK_BYTES;
            const size_t end = lite_divide_up((size_t)(start - pool) + bytes.end, BLOCK_BYTES);
            memset(is_read + first, true, end - first);
        }
    }
}

void lite_release_packed_constants(lite_model *model) {
    const size_t blocks = (model->file_bytes - model->constants_offset) / BLOCK_BYTES;
    bool *is_read = calloc(blocks + 1, sizeof *is_read);
    if (!is_read) return;
    uint8_t *constants = model->file + model->constants_offset;
    for (size_t i = 0; i < model->variant_count; i++)
        for (size_t j = 0; j < model->variants[i].part_count; j++)
            mark_program(model->variants[i].parts[j]->program, constants, is_read);
    is_read[blocks] = true; /* the last is not whole, and so ends every gap */
    size_t gap_start = 0;
    for (size_t i = 0; i <= blocks; i++) {
        if (!is_read[i]) continue;
        lite_release_pages(constants + gap_start * BLOCK_BYTES, (i - gap_start) * BLOCK_BYTES);
        gap_start = i + 1;
    }
    free(is_read);
}
