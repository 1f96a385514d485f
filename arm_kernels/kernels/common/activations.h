/* Any epilogue, as a pass over results that are still in the cache. */
#pragma once

#include "kernels/common/epilogue.h"
#include "simd/functions.h"
#include "simd/reals.h"

LITE_INLINE vf32 vf32_activate(vf32 x, lite_activation activation, vf32 a, vf32 b) {
    const vf32 zero = vf32_splat(0);
    switch (activation) {
    case LITE_ACTIVATION_CLAMP: return vf32_clamp(x, a, b);
    case LITE_ACTIVATION_LEAKY: return vf32_select(vf32_less(x, zero), vf32_mul(x, a), x);
    case LITE_ACTIVATION_HARD_SWISH:
        return vf32_mul(x, vf32_clamp(vf32_fma(x, a, b), zero, vf32_splat(1)));
    case LITE_ACTIVATION_SIGMOID: return vf32_sigmoid(x);
    case LITE_ACTIVATION_SWISH: return vf32_mul(x, vf32_sigmoid(vf32_mul(x, a)));
    case LITE_ACTIVATION_GELU: return vf32_gelu(x);
    default: return x;
    }
}

/* `before` and `after` are rows of the residual, or NULL. */
LITE_INLINE void apply_epilogue(real *row, size_t count, const lite_epilogue *e, const real *before,
                                const real *after) {
    for (size_t i = 0; i < count; i += VF32_COUNT) {
        vf32 x = vf32_load_reals(row + i, count - i);
        if (before) x = vf32_add(x, vf32_load_reals(before + i, count - i));
        x = vf32_activate(x, e->activation, vf32_splat(e->a), vf32_splat(e->b));
        x = vf32_fma(x, vf32_splat(e->gain), vf32_splat(e->offset));
        if (after) x = vf32_add(x, vf32_load_reals(after + i, count - i));
        vf32_store_reals(row + i, x, count - i);
    }
}
