/* What TopK and non-maximum suppression share. */
#pragma once

#include "kernels/ranking/heap.h"
#include "runtime/registry.h"

#include <math.h>
#include <string.h>

enum { SIEVE_LENGTH = 256, BOX_GROUP = 8 };
enum { BOX_LEFT, BOX_TOP, BOX_RIGHT, BOX_BOTTOM, BOX_AREA, BOX_FIELDS };

/* Kept boxes, field by field. Places that are not in use hold zeros, which overlap nothing. */
typedef struct {
    float fields[BOX_FIELDS][BOX_GROUP];
} lite_box_group;

/* What a "ranking" kernel does. */
typedef struct {
    /* Lists the places, among at most SIEVE_LENGTH, but for those where x * sign < bar. */
    size_t (*sieve)(const float *x, size_t count, float sign, float bar, uint8_t *places);
    /* Whether the intersection over union with any kept box is above the threshold. */
    bool (*overlaps)(const lite_box_group *kept, size_t group_count, const float box[BOX_FIELDS],
                     float threshold);
} lite_ranking_functions;

/* An integer in the order of the floats. Both zeros are equal, and NaN is above infinity. */
static inline int64_t lite_float_rank(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? INT32_MAX : bits < 0 ? INT32_MIN - bits : bits;
}

/* nms.c: one class of one image. The description must have passed the check. */
lite_status lite_nms_check(const lite_nms_desc *desc);
size_t lite_nms_scratch_bytes(size_t count, size_t capacity);
size_t lite_nms_select(const lite_ranking_functions *kernel, const lite_nms_desc *desc,
                       void *scratch, int64_t *kept);
