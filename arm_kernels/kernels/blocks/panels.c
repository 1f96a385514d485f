#include "kernels/blocks/panels.h"

enum { LEAST_BLOCK = 16, RELEASED_AT_ONCE = 1 << 20 };
enum { PACKED_VIEWS = 1u << BLOCKS_WEIGHTS | 1u << BLOCKS_SCALES | 1u << BLOCKS_ZEROS };

/* All that the packed form depends on. */
typedef struct {
    uintptr_t levels, scales, zeros;
    size_t outputs, blocks, block_size, bits, zero_dtype;
} panels_key;

/* Of a scale or a zero point. */
static uint32_t float_bits_at(const lite_block_panels *p, const lite_view *view, size_t output,
                              size_t block) {
    const uint8_t *row = view->constant + lite_offset(output, view->strides[0]);
    const float x = view->dtype != LITE_UINT8 ? ((const float *)row)[block]
                    : p->bits == 8            ? row[block]
                                              : (float)(row[block / 2] >> block % 2 * 4 & 15);
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* The scales of a model that was trained in bfloat16 often fit it, which saves a tenth of what
 * each token reads. */
static size_t narrowest_bytes(const lite_block_panels *p, const lite_view *view) {
    if (!view->constant) return 0;
    for (size_t output = 0; output < p->outputs; output++)
        for (size_t block = 0; block < p->blocks; block++)
            if (float_bits_at(p, view, output, block) & UINT16_MAX) return sizeof(float);
    return sizeof(uint16_t);
}

static void pack_number(uint8_t *to, uint32_t bits, size_t bytes) {
    const uint16_t upper = (uint16_t)(bits >> 16);
    if (bytes == sizeof bits)
        memcpy(to, &bits, sizeof bits);
    else
        memcpy(to, &upper, sizeof upper);
}

/* Exchanges the bits of `mask` with those that lie `distance` above them. */
static uint32_t swap_bits(uint32_t word, uint32_t mask, int distance) {
    const uint32_t differing = (word ^ word >> distance) & mask;
    return word ^ differing ^ differing << distance;
}

static void order_nibbles(uint32_t line[LITE_PANEL_OUTPUTS]) {
    for (int i = 0; i < LITE_PANEL_OUTPUTS; i++)
        line[i] = swap_bits(swap_bits(line[i], 0x0000ff00, 8), 0x00f000f0, 4);
}

static void pack_block(uint8_t *to, const lite_block_panels *p, const lite_view *views,
                       size_t first_output, size_t block) {
    const size_t outputs = lite_min(LITE_PANEL_OUTPUTS, p->outputs - first_output);
    const size_t bytes = views[BLOCKS_WEIGHTS].shape[2], words = bytes / sizeof(uint32_t);
    uint8_t *zeros = to + LITE_PANEL_OUTPUTS * p->scale_bytes;
    uint32_t *lines = (uint32_t *)(zeros + LITE_PANEL_OUTPUTS * p->zero_bytes);
    for (size_t i = 0; i < outputs; i++) {
        const size_t output = first_output + i;
        const uint8_t *levels =
            views[BLOCKS_WEIGHTS].constant + (output * p->blocks + block) * bytes;
        pack_number(to + i * p->scale_bytes, float_bits_at(p, &views[BLOCKS_SCALES], output, block),
                    p->scale_bytes);
        if (p->zero_bytes)
            pack_number(zeros + i * p->zero_bytes,
                        float_bits_at(p, &views[BLOCKS_ZEROS], output, block), p->zero_bytes);
        for (size_t word = 0; word < words; word++)
            memcpy(&lines[word * LITE_PANEL_OUTPUTS + i], levels + word * sizeof *lines,
                   sizeof *lines);
    }
    for (size_t word = 0; p->bits == 4 && word < words; word++)
        order_nibbles(lines + word * LITE_PANEL_OUTPUTS);
}

static void release_outputs(const lite_program_step *step, size_t first, size_t end) {
    for (int v = BLOCKS_WEIGHTS; v <= BLOCKS_ZEROS; v++) {
        const lite_view *view = &step->views[v];
        if (!view->constant) continue;
        const size_t bytes = lite_element_count(view) / view->shape[0] * view->element_bytes;
        lite_release_packed_bytes(step, view->constant + first * bytes, (end - first) * bytes);
    }
}

static void pack(lite_block_panels *p, lite_program_step *step, const panels_key *key) {
    const lite_view *views = step->views;
    p->scale_bytes = narrowest_bytes(p, &views[BLOCKS_SCALES]);
    p->zero_bytes = narrowest_bytes(p, &views[BLOCKS_ZEROS]);
    p->block_bytes =
        LITE_PANEL_OUTPUTS * (p->scale_bytes + p->zero_bytes + views[BLOCKS_WEIGHTS].shape[2]);
    p->panel_bytes = lite_capped_product(p->blocks, p->block_bytes);
    const size_t count = lite_divide_up(p->outputs, LITE_PANEL_OUTPUTS);
    bool is_new;
    uint8_t *to = lite_packed_weights(step, key, sizeof *key,
                                      lite_capped_product(count, p->panel_bytes), &is_new);
    p->first = to;
    const size_t at_once = lite_divide_up(RELEASED_AT_ONCE, p->panel_bytes);
    for (size_t first = 0; to && first < count; first += at_once) {
        const size_t end = lite_min(first + at_once, count);
        for (size_t i = first * p->blocks; i < end * p->blocks; i++)
            pack_block(to + i * p->block_bytes, p, views, i / p->blocks * LITE_PANEL_OUTPUTS,
                       i % p->blocks);
        release_outputs(step, first * LITE_PANEL_OUTPUTS,
                        lite_min(end * LITE_PANEL_OUTPUTS, p->outputs));
    }
}

static lite_status check(const lite_program_step *step, const panels_key *key, size_t depth) {
    for (int view = BLOCKS_WEIGHTS; view <= BLOCKS_ZEROS; view++)
        if (lite_has_view(step, view) && !step->views[view].constant)
            return lite_refuse_view(step, view, "must be constant");
    if (key->bits != 4 && key->bits != 8)
        return lite_refuse_param(step, BLOCKS_BITS, "is %zu, not 4 or 8", key->bits);
    if (key->block_size % LEAST_BLOCK)
        return lite_refuse_view(step, BLOCKS_WEIGHTS, "has blocks of %zu, not of a multiple of %d",
                                key->block_size, LEAST_BLOCK);
    if (lite_has_view(step, BLOCKS_ZEROS)) {
        const size_t per_element = key->zero_dtype == LITE_UINT8 ? 8 / key->bits : 1;
        const lite_status status =
            lite_require_length(step, BLOCKS_ZEROS, 1, lite_divide_up(key->blocks, per_element));
        if (status) return status;
    }
    return lite_require_length(step, BLOCKS_WEIGHTS, 1, lite_divide_up(depth, key->block_size));
}

static panels_key key_of(const lite_program_step *step) {
    const lite_view *weights = &step->views[BLOCKS_WEIGHTS];
    const size_t bits = (size_t)step->params[BLOCKS_BITS];
    return (panels_key){.levels = (uintptr_t)weights->constant,
                        .scales = (uintptr_t)step->views[BLOCKS_SCALES].constant,
                        .zeros = (uintptr_t)step->views[BLOCKS_ZEROS].constant,
                        .outputs = weights->shape[0],
                        .blocks = weights->shape[1],
                        .block_size = weights->shape[2] * (8 / bits),
                        .bits = bits,
                        .zero_dtype = step->views[BLOCKS_ZEROS].dtype};
}

unsigned lite_blocks_pack_alike(const lite_program_step *a, const lite_program_step *b) {
    const panels_key first = key_of(a), second = key_of(b);
    return memcmp(&first, &second, sizeof first) ? 0 : PACKED_VIEWS;
}

lite_status lite_block_panels_init(lite_block_panels *panels, lite_program_step *step,
                                   size_t depth) {
    const panels_key key = key_of(step);
    const lite_status status = check(step, &key, depth);
    if (status) return status;

    /* The description is kept too, as it depends on elements that may have been released. */
    const struct {
        panels_key of;
        size_t is_description;
    } description_key = {key, true};
    bool is_new;
    lite_block_panels *kept =
        lite_packed_weights(step, &description_key, sizeof description_key, sizeof *kept, &is_new);
    if (kept && !kept->first) {
        *kept = (lite_block_panels){.outputs = key.outputs,
                                    .blocks = key.blocks,
                                    .block_size = key.block_size,
                                    .bits = key.bits};
        pack(kept, step, &key);
    }
    if (!kept || !kept->first) return lite_no_memory();
    *panels = *kept;
    step->packed_views |= PACKED_VIEWS;
    return LITE_OK;
}
