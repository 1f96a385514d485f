/* Weights in blocks of 4-bit or 8-bit levels, packed in one form for every kernel.
 *
 * A panel has 16 outputs, and lists its blocks in turn. A block holds 16 scales, then any 16 zero
 * points, and then lines of 16 words, each with the next levels of one output. Of eight 4-bit
 * levels, the first four are the low halves of the word's bytes. */
#pragma once

#include "program/step.h"

#include <string.h>

enum { LITE_PANEL_OUTPUTS = 16, LITE_PANEL_LINE = LITE_PANEL_OUTPUTS * sizeof(uint32_t) };

typedef struct {
    const uint8_t *first;
    size_t outputs, blocks, block_size, bits;
    /* Of one number: 4, or 2 if bfloat16 holds them all exactly, or 0 if there are none. */
    size_t scale_bytes, zero_bytes;
    size_t block_bytes, panel_bytes;
} lite_block_panels;

/* Checks the step's weights against rows of `depth` elements, and packs them unless a step has. */
lite_status lite_block_panels_init(lite_block_panels *panels, lite_program_step *step,
                                   size_t depth);

unsigned lite_blocks_pack_alike(const lite_program_step *a, const lite_program_step *b);

/* Where the level of a word's input `k` starts. */
static inline unsigned lite_level_shift(size_t bits, size_t k) {
    return (unsigned)(bits == 8 ? k * 8 : k % 4 * 8 + k / 4 * 4);
}

/* The zero point of blocks that have none. */
static inline float lite_middle_level(size_t bits) { return (float)(1 << (bits - 1)); }
