/* What both kernels of attention do to scores. */
#pragma once

#include "kernels/attention/attention.h"
#include "simd/functions.h"

#include <float.h>
#include <math.h>

/* The largest score starts here and not at minus infinity, so that hidden keys weigh 0, not NaN. */
#define LOWEST_SCORE (-FLT_MAX)

LITE_INLINE vf32 capped(vf32 scores, float cap) {
    return vf32_mul(vf32_tanh(vf32_mul(scores, vf32_splat(1 / cap))), vf32_splat(cap));
}

/* The search for the largest may miss a NaN, which then spoils the total. */
LITE_INLINE vf32 weight_of(vf32 scores, vf32 largest) {
    return quick_exp2(vf32_at_least(vf32_sub(scores, largest), vf32_splat(-88)), LOG2_E);
}

LITE_INLINE float bias_of(const lite_attended_head *head, const lite_query *query, size_t key) {
    return *(const float *)(query->bias + lite_offset(key, head->bias_stride));
}
