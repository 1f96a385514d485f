/* What a "reduce" kernel does. */
#pragma once

#include "runtime/registry.h"

#include <math.h>

typedef struct {
    /* Folds each of `rows` rows of `count` floats, `stride` floats apart, into dst[row]. */
    void (*rows)(lite_fold fold, float *dst, const float *src, size_t rows, size_t count,
                 size_t stride);
    /* Folds `rows` such rows into one. */
    void (*columns)(lite_fold fold, float *dst, const float *src, size_t rows, size_t count,
                    size_t stride);
} lite_fold_functions;

static inline float lite_fold_identity(lite_fold fold) {
    return fold == LITE_FOLD_SUM    ? 0
           : fold == LITE_FOLD_PROD ? 1
           : fold == LITE_FOLD_MAX  ? -INFINITY
                                    : INFINITY;
}
