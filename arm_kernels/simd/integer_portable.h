/* Quantised arithmetic in the compiler's own vectors. */
#pragma once

LITE_INLINE vwords vwords_of(vlevels v) { return __builtin_convertvector(v, vwords); }

LITE_INLINE void vsum_of(vwords v, vsum halves[2]) {
    typedef int16_t half __attribute__((vector_size(sizeof v / 2)));
    half parts[2];
    memcpy(parts, &v, sizeof v);
    for (int i = 0; i < 2; i++) halves[i] = (vsum) __builtin_convertvector(parts[i], vi32);
}

/* Each sum is rounded to fp32, and so is its product. */
LITE_INLINE vf32 vsum_scaled(vsum v, vf32 multiplier) {
    return __builtin_convertvector((vi32)v, vf32) * multiplier;
}

/* What vlevels_rounded() needs, in the form that suits the set. */
typedef struct {
    vf32 low, high;
    uint8_t zero;
} vlimits;

LITE_INLINE vlimits vlimits_of(uint8_t zero, uint8_t low, uint8_t high) {
    return (vlimits){vf32_splat((float)(low - zero)), vf32_splat((float)(high - zero)), zero};
}

/* Rounds ties to even, adds the zero point and saturates. No value may be NaN. */
LITE_INLINE vlevels vlevels_rounded(vf32 first, vf32 second, const vlimits *limits) {
    typedef uint8_t half __attribute__((vector_size(VF32_COUNT)));
    half parts[2];
    LITE_UNROLL
    for (int i = 0; i < 2; i++) {
        const vf32 x = i ? second : first;
        const vi32 below = x<limits->low, above = x> limits->high;
        const vi32 within = ((vi32)x & ~(below | above)) | ((vi32)limits->low & below) |
                            ((vi32)limits->high & above);
        parts[i] = __builtin_convertvector((vsum)((vf32)within + LITE_ROUNDING_MAGIC), half);
    }
    vlevels v;
    memcpy(&v, parts, sizeof v);
    return v + limits->zero;
}

/* Adds x * w to sums that lie in an order of the set's own. */
LITE_INLINE void vsum_add_products(vsum sums[2], vwords x, vwords w) {
    vsum values[2], weights[2];
    vsum_of(x, values);
    vsum_of(w, weights);
    sums[0] += values[0] * weights[0];
    sums[1] += values[1] * weights[1];
}

/* Goes from that order to the order of the elements. */
LITE_INLINE void vsum_reorder(vsum sums[2]) { (void)sums; }

LITE_INLINE vlevels vlevels_max(vlevels a, vlevels b) { return a ^ ((a ^ b) & (vlevels)(b > a)); }
