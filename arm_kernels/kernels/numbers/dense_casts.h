/* What a "cast" kernel does: the usual casts from and to fp32, on dense elements. */
#pragma once

#include "runtime/registry.h"

/* Each returns how many of the first elements it has cast. It stops near the end, and near a value
 * that is no int32. `type` is the other side's: uint8, int32 or int64. */
typedef struct {
    size_t (*to_floats)(lite_number_type type, void *dst, const void *src, size_t count);
    size_t (*from_floats)(lite_number_type type, void *dst, const void *src, size_t count);
} lite_cast_functions;
