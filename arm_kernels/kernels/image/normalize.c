/* Bytes to scaled floats, and those to bytes. Compiled once per instruction set. */
#include "kernels/image/normalize.h"

#include "kernels/quantized/vectors.h"

enum { STEP = 4 * VF32_COUNT };

LITE_INLINE void normalize_step(const uint8_t *src, uint8_t *dst, size_t at, vf32 gain, vf32 offset,
                                bool streams) {
    vf32 v[4];
    vf32_load_u8x4(src + at, v);
    LITE_UNROLL
    for (size_t i = 0; i < 4; i++) {
        void *to = dst + at * sizeof(float) + i * sizeof(vf32);
        const vf32 value = vf32_add(vf32_mul(v[i], gain), offset);
        if (streams)
            vf32_stream(to, value);
        else
            vf32_store(to, value);
    }
}

LITE_INLINE void normalize_one(const uint8_t *src, uint8_t *dst, size_t at, float gain,
                               float offset) {
    const float value = (float)src[at] * gain + offset;
    memcpy(dst + at * sizeof value, &value, sizeof value);
}

static void normalize(const uint8_t *src, uint8_t *dst, size_t count, float gain, float offset,
                      bool streams) {
    const vf32 gains = vf32_splat(gain), offsets = vf32_splat(offset);
    size_t done = 0;
    if (VEC_CAN_STREAM && streams && (uintptr_t)dst % sizeof(float) == 0) {
        for (; done < count && (uintptr_t)(dst + done * sizeof(float)) % LITE_CACHE_LINE; done++)
            normalize_one(src, dst, done, gain, offset);
        for (; done + STEP <= count; done += STEP)
            normalize_step(src, dst, done, gains, offsets, true);
    }
    for (; done + STEP <= count; done += STEP)
        normalize_step(src, dst, done, gains, offsets, false);
    for (; done < count; done++) normalize_one(src, dst, done, gain, offset);
}

static void round_to_bytes(uint8_t *dst, const float *src, size_t count, lite_dtype dtype) {
    const uint8_t middle = dtype == LITE_INT8 ? 0x80 : 0;
    round_row(dst, src, count, 1, false,
              (lite_levels){.flip = middle, .zero = middle, .high = UINT8_MAX});
}

static const lite_normalizer normalizer = {normalize, round_to_bytes};

const lite_kernel LITE_FOR_ISA(lite_normalize_kernels)[] = {
    LITE_KERNEL("normalize_fp32", "image_to_tensor", "fp32", "any", &normalizer),
    {{0}, NULL},
};
