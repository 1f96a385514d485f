/* Rows of an embedding, read from the panels that a product with the same weights uses. */
#include "kernels/blocks/panels.h"
#include "kernels/gather/indices.h"

static float number_at(const uint8_t *numbers, size_t index, size_t bytes) {
    if (bytes == sizeof(float)) return ((const float *)numbers)[index];
    const uint32_t bits = (uint32_t)((const uint16_t *)numbers)[index] << 16;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

LITE_INLINE void expand_row(float *row, size_t depth, const lite_block_panels *p, size_t output,
                            size_t bits) {
    const size_t lane = output % LITE_PANEL_OUTPUTS, per_word = 32 / bits;
    const uint8_t *block = p->first + output / LITE_PANEL_OUTPUTS * p->panel_bytes;
    for (size_t k = 0; k < depth; block += p->block_bytes) {
        const uint8_t *zeros = block + LITE_PANEL_OUTPUTS * p->scale_bytes;
        const uint32_t *word =
            (const uint32_t *)(zeros + LITE_PANEL_OUTPUTS * p->zero_bytes) + lane;
        const float scale = number_at(block, lane, p->scale_bytes);
        const float zero =
            p->zero_bytes ? number_at(zeros, lane, p->zero_bytes) : lite_middle_level(bits);
        for (const size_t end = lite_min(k + p->block_size, depth); k < end; k += per_word) {
            float values[8];
            LITE_UNROLL
            for (size_t i = 0; i < per_word; i++) {
                const int level = *word >> lite_level_shift(bits, i) & ((1u << bits) - 1);
                values[i] = ((float)level - zero) * scale;
            }
            if (end - k >= per_word)
                memcpy(row + k, values, per_word * sizeof *row);
            else
                memcpy(row + k, values, (end - k) * sizeof *row);
            word += LITE_PANEL_OUTPUTS;
        }
    }
}

static void gather_rows(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_indexed_call *work = argument;
    const lite_call *call = work->call;
    const lite_block_panels *panels = call->step->state;
    const size_t depth = call->step->views[LITE_RESULT].shape[1];
    const bool is_wide = call->step->views[LITE_INPUT].dtype == LITE_INT64;
    for (size_t i = begin; i < end; i++) {
        const int64_t index = is_wide ? ((const int64_t *)call->data[LITE_INPUT])[i]
                                      : ((const int32_t *)call->data[LITE_INPUT])[i];
        const size_t output = lite_place_of(work, index, panels->outputs);
        float *row = (float *)call->data[LITE_RESULT] + i * depth;
        if (panels->bits == 4)
            expand_row(row, depth, panels, output, 4);
        else
            expand_row(row, depth, panels, output, 8);
    }
}

static lite_status run(const lite_call *call) {
    const lite_block_panels *panels = call->step->state;
    return lite_indexed_loop(call, call->step->views[LITE_RESULT].shape[0], gather_rows,
                             panels->outputs);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    const lite_view *result = &step->views[LITE_RESULT];
    lite_block_panels *panels = lite_new_state(step, sizeof *panels);
    if (!panels) return lite_no_memory();
    step->kernel = "block_gather";
    step->work = lite_capped_product(lite_element_count(result), 4 * sizeof(float));
    return lite_block_panels_init(panels, step, result->shape[1]);
}

const lite_step_functions lite_block_gather_step = {prepare, run,
                                                    .packs_alike = lite_blocks_pack_alike};
