/* What the register tiles on bytes and on floats have in common. */
#pragma once

#include "kernels/blocks/tiles.h"
#include "simd/vec.h"

enum { PANEL_VECTORS = LITE_PANEL_OUTPUTS / VF32_COUNT };

/* These are constants wherever this is used. */
typedef struct {
    int rows, vectors, bits;
} tile_form;

LITE_INLINE vu32 load_words(const uint8_t *line, int vector) {
    vu32 words;
    memcpy(&words, line + (size_t)vector * sizeof words, sizeof words);
    return words;
}
