/* What an "rms_norm" kernel does. */
#pragma once

#include <stddef.h>

typedef struct {
    void (*normalize)(float *dst, const float *src, const float *weight, size_t length,
                      float epsilon);
} lite_rms_norm_functions;
