/* What the register tiles on bytes and on floats have in common. */
#pragma once

#include "kernels/blocks/tiles.h"
#include "simd/vec.h"

enum { PANEL_VECTORS = LITE_PANEL_OUTPUTS / VF32_COUNT };

typedef struct {
    int rows, vectors, bits; /* constants wherever this is used */
    size_t next_panel;       /* the distance to it, or 0 if there is none */
} tile_form;

/* Where a vector of a tile has its part of what lies at `first` for the first. */
LITE_INLINE const uint8_t *part_of(const uint8_t *first, int vector, size_t bytes, tile_form form) {
    return first + (size_t)(vector / PANEL_VECTORS) * form.next_panel +
           (size_t)(vector % PANEL_VECTORS) * VF32_COUNT * bytes;
}

LITE_INLINE vu32 load_words(const uint8_t *line, int vector, tile_form form) {
    vu32 words;
    memcpy(&words, part_of(line, vector, sizeof(uint32_t), form), sizeof words);
    return words;
}
