/* Quantised arithmetic on NEON. integer_portable.h describes each operation. */
#pragma once

LITE_INLINE vwords vwords_of(vlevels v) { return (vwords)vmovl_u8((uint8x8_t)v); }

LITE_INLINE void vsum_of(vwords v, vsum halves[2]) {
    halves[0] = (vsum)vmovl_s16(vget_low_s16((int16x8_t)v));
    halves[1] = (vsum)vmovl_s16(vget_high_s16((int16x8_t)v));
}

LITE_INLINE vf32 vsum_scaled(vsum v, vf32 multiplier) {
    return vmulq_f32(vcvtq_f32_s32((int32x4_t)v), multiplier);
}

typedef struct {
    int16x8_t zero;
    uint8x16_t low, high;
} vlimits;

LITE_INLINE vlimits vlimits_of(int16_t zero, uint8_t low, uint8_t high) {
    return (vlimits){vdupq_n_s16(zero), vdupq_n_u8(low), vdupq_n_u8(high)};
}

LITE_INLINE int16x4_t nearest_words(vf32 x) {
#if defined(__aarch64__)
    return vqmovn_s32(vcvtnq_s32_f32(x));
#else
    /* Past 2^22 this is no longer the nearest integer, but it saturates on the right side. */
    const vf32 magic = vdupq_n_f32(LITE_ROUNDING_MAGIC);
    return vqmovn_s32(vqsubq_s32((int32x4_t)vaddq_f32(x, magic), (int32x4_t)magic));
#endif
}

#define ROUNDS_TO_INT8

LITE_INLINE vbytes vbytes_rounded(const vf32 x[4], const vlimits *limits, bool is_plain) {
    int16x8_t words[2];
    LITE_UNROLL
    for (int i = 0; i < 2; i++)
        words[i] = vqaddq_s16(vcombine_s16(nearest_words(x[2 * i]), nearest_words(x[2 * i + 1])),
                              limits->zero);
    if (is_plain) return (vbytes)vcombine_s8(vqmovn_s16(words[0]), vqmovn_s16(words[1]));
    const uint8x16_t bytes = vcombine_u8(vqmovun_s16(words[0]), vqmovun_s16(words[1]));
    return (vbytes)vminq_u8(vmaxq_u8(bytes, limits->low), limits->high);
}

LITE_INLINE vbytes vbytes_in_order(vbytes v) { return v; }

LITE_INLINE void vbytes_halves(vbytes v, vlevels halves[2]) {
    halves[0] = (vlevels)vget_low_u8((uint8x16_t)v);
    halves[1] = (vlevels)vget_high_u8((uint8x16_t)v);
}

LITE_INLINE void vsum_add_products(vsum sums[2], vwords x, vwords w) {
#if defined(__aarch64__) /* given the intrinsics, gcc moves the sums from register to register */
    __asm__("smlal %0.4s, %1.4h, %2.4h" : "+w"(sums[0]) : "w"(x), "w"(w));
    __asm__("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(sums[1]) : "w"(x), "w"(w));
#else
    const int16x8_t a = (int16x8_t)x, b = (int16x8_t)w;
    sums[0] = (vsum)vmlal_s16((int32x4_t)sums[0], vget_low_s16(a), vget_low_s16(b));
    sums[1] = (vsum)vmlal_s16((int32x4_t)sums[1], vget_high_s16(a), vget_high_s16(b));
#endif
}

LITE_INLINE void vsum_reorder(vsum sums[2]) { (void)sums; }

LITE_INLINE vbytes vbytes_max(vbytes a, vbytes b) {
    return (vbytes)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}

/* ARMv7's table instructions reach 32 entries, and eight of them are no faster than loads. */
#if defined(__aarch64__)
#define HAS_LOOK_UP

LITE_INLINE size_t look_up_vectors(uint8_t *dst, const uint8_t *src, size_t count,
                                   const uint8_t *table) {
    size_t done = 0;
    uint8x16x4_t quarters[4];
    LITE_UNROLL
    for (int i = 0; i < 16; i++) quarters[i / 4].val[i % 4] = vld1q_u8(table + 16 * i);
    for (; done + 16 <= count; done += 16) {
        uint8x16_t index = vld1q_u8(src + done), entries = vqtbl4q_u8(quarters[0], index);
        LITE_UNROLL
        for (int i = 1; i < 4; i++)
            entries = vqtbx4q_u8(entries, quarters[i], index = vsubq_u8(index, vdupq_n_u8(64)));
        vst1q_u8(dst + done, entries);
    }
    return done;
}
#endif
