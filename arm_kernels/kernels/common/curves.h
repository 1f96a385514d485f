/* Cheap epilogues, on sums that are still in their registers. */
#pragma once

#include "kernels/common/epilogue.h"
#include "simd/reals.h"

LITE_INLINE vreal vreal_on_curve(vreal x, const lite_cheap_epilogue *e, int curve) {
    const vreal a = vreal_splat(e->a), low = vreal_splat(e->low), high = vreal_splat(e->high);
    vreal_require_range(x);
    switch (curve) {
    case LITE_CURVE_FLOOR: return vreal_at_least(x, low);
    case LITE_CURVE_CLAMP: return vreal_clamp(x, low, high);
    case LITE_CURVE_LEAKY: return vreal_select(vreal_less(x, vreal_splat(0)), x * a, x);
    default:
        return vreal_fma(x, vreal_clamp(vreal_fma(x, a, vreal_splat(e->b)), low, high),
                         vreal_splat(e->offset));
    }
}

LITE_INLINE void apply_curve(vreal *sums, int count, const lite_cheap_epilogue *e, int curve) {
    LITE_UNROLL
    for (int i = 0; i < count; i++) sums[i] = vreal_on_curve(sums[i], e, curve);
}

LITE_INLINE void apply_cheap_epilogue(vreal *sums, int count, const lite_cheap_epilogue *e) {
    if (e->curve == LITE_CURVE_FLOOR)
        apply_curve(sums, count, e, LITE_CURVE_FLOOR);
    else if (e->curve == LITE_CURVE_GATE)
        apply_curve(sums, count, e, LITE_CURVE_GATE);
    else if (e->curve == LITE_CURVE_CLAMP)
        apply_curve(sums, count, e, LITE_CURVE_CLAMP);
    else if (e->curve == LITE_CURVE_LEAKY)
        apply_curve(sums, count, e, LITE_CURVE_LEAKY);
    if (!e->is_scaled) return;
    LITE_UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = vreal_fma(sums[i], vreal_splat(e->gain), vreal_splat(e->offset));
}
