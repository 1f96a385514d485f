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

/* What vbytes_rounded() needs, in the form that suits the set. */
typedef struct {
    vf32 low, high;
    uint8_t zero;
} vlimits;

LITE_INLINE vlimits vlimits_of(uint8_t zero, uint8_t low, uint8_t high) {
    return (vlimits){vf32_splat((float)(low - zero)), vf32_splat((float)(high - zero)), zero};
}

/* Rounds ties to even, adds the zero point and saturates. No value may be NaN. They come in the
 * set's own order. */
LITE_INLINE vbytes vbytes_rounded(const vf32 values[4], const vlimits *limits, bool is_plain) {
    (void)is_plain;
    typedef uint8_t quarter __attribute__((vector_size(VF32_COUNT)));
    quarter parts[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) {
        const vf32 x = values[i];
        const vi32 below = x<limits->low, above = x> limits->high;
        const vi32 within = ((vi32)x & ~(below | above)) | ((vi32)limits->low & below) |
                            ((vi32)limits->high & above);
        parts[i] = __builtin_convertvector((vsum)((vf32)within + LITE_ROUNDING_MAGIC), quarter);
    }
    vbytes v;
    memcpy(&v, parts, sizeof v);
    return v + limits->zero;
}

/* For bytes that were narrowed from values in the order of the elements, not in the set's own. */
LITE_INLINE vbytes vbytes_in_order(vbytes v) { return v; }
LITE_INLINE void vsum_to_own_order(vsum v[4]) { (void)v; }
LITE_INLINE void vbytes_halves(vbytes v, vlevels halves[2]) { memcpy(halves, &v, sizeof v); }

/* These two put the elements of two vectors side by side, in the set's own order. */
LITE_INLINE void vbytes_pair(vbytes a, vbytes b, vwords pairs[2]) {
    vlevels low[2], high[2];
    vbytes_halves(a, low);
    vbytes_halves(b, high);
    for (int i = 0; i < 2; i++)
        pairs[i] = vwords_of(low[i]) | (vwords)((vsum)vwords_of(high[i]) << 8);
}

LITE_INLINE void vwords_pair(vwords a, vwords b, vwords pairs[2]) {
    vsum low[2], high[2];
    vsum_of(a, low);
    vsum_of(b, high);
    for (int i = 0; i < 2; i++) pairs[i] = (vwords)((low[i] & 0xffff) | high[i] << 16);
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

LITE_INLINE vbytes vbytes_max(vbytes a, vbytes b) { return a ^ ((a ^ b) & (vbytes)(b > a)); }
