/* What a "reduce" kernel does. */
#pragma once

#include "kernels/numbers/numbers.h"

/* `rows` rows of `count` elements, `stride` elements apart. */
typedef struct {
    const uint8_t *data;
    size_t rows, count, stride;
} lite_matrix;

/* That of the results, for a source of this type. */
LITE_INLINE lite_dtype lite_folded_type(lite_dtype type) {
    return type == LITE_FLOAT16 ? LITE_FLOAT32 : type;
}

typedef struct {
    /* Folds each row into one element. */
    void (*rows)(lite_fold fold, lite_dtype type, uint8_t *dst, lite_matrix src);
    /* Folds all rows into one. */
    void (*columns)(lite_fold fold, lite_dtype type, uint8_t *dst, lite_matrix src);
} lite_fold_functions;
