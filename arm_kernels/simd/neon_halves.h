/* Arithmetic on eight halves, with Arm's FEAT_FP16. reals.h describes the types. */
#pragma once

#define VREAL_IS_HALF 1
enum { VREAL_COUNT = 8 };
typedef float16x8_t vreal;

LITE_INLINE vreal vreal_load_first(const real *p, size_t count) {
    if (count >= VREAL_COUNT) return (vreal)vld1q_u16(p);
    uint16x8_t v = {0};
    LITE_UNROLL
    for (size_t i = 0; i < VREAL_COUNT - 1; i++)
        if (i < count) v[i] = p[i];
    return (vreal)v;
}

LITE_INLINE void vreal_store_first(real *p, vreal v, size_t count) {
    if (count >= VREAL_COUNT)
        vec_store((uint8_t *)p, (vec)v);
    else
        copy_few(p, &v, count, VREAL_COUNT, sizeof *p);
}

LITE_INLINE vreal vreal_splat(float x) { return vdupq_n_f16((float16_t)x); }
LITE_INLINE vreal vreal_splat_real(real x) { return (vreal)vdupq_n_u16(x); }
LITE_INLINE vreal vreal_fma(vreal a, vreal b, vreal c) { return vfmaq_f16(c, a, b); }
LITE_INLINE vreal vreal_at_least(vreal x, vreal low) { return vmaxq_f16(x, low); }
LITE_INLINE vreal vreal_at_most(vreal x, vreal high) { return vminq_f16(x, high); }
LITE_INLINE vreal vreal_max(vreal a, vreal b) { return vmaxq_f16(a, b); }
LITE_INLINE vreal vreal_min(vreal a, vreal b) { return vminq_f16(a, b); }
LITE_INLINE vreal vreal_less(vreal a, vreal b) { return (vreal)vcltq_f16(a, b); }

LITE_INLINE vreal vreal_select(vreal mask, vreal a, vreal b) {
    return vbslq_f16((uint16x8_t)mask, a, b);
}

LITE_INLINE vf32 vreal_low_floats(vreal v) { return vcvt_f32_f16(vget_low_f16(v)); }
LITE_INLINE vf32 vreal_high_floats(vreal v) { return vcvt_high_f32_f16(v); }
LITE_INLINE vf32 vreal_as_terms(vreal v) { return vreal_low_floats(v) + vreal_high_floats(v); }

LITE_INLINE vreal vreal_from_floats(vf32 low, vf32 high) {
    return vcvt_high_f16_f32(vcvt_f16_f32(low), high);
}
