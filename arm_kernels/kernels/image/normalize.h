#pragma once

#include "runtime/registry.h"

/* What an "image_to_tensor" kernel does: dst[i] = src[i] * gain + offset, as floats. The multiply
 * and the add round separately, so every instruction set gives the same bits. */
typedef struct {
    void (*normalize)(const uint8_t *src, uint8_t *dst, size_t count, float gain, float offset,
                      bool streams);
} lite_normalizer;
