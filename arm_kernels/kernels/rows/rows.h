/* What a "normalize_rows" kernel does, on one row of `count` floats. */
#pragma once

#include "runtime/registry.h"

typedef struct {
    void (*softmax)(float *dst, const float *src, size_t count);
    void (*layer_norm)(float *dst, const float *src, const float *weight, const float *bias,
                       size_t count, float epsilon);
} lite_row_functions;
