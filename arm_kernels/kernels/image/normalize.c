/* Bytes to scaled floats. Compiled once per instruction set. */
#include "kernels/image/normalize.h"

#include "simd/vec.h"

enum { STEP = 4 * VF32_COUNT };

static void normalize(const uint8_t *src, uint8_t *dst, size_t count, float gain, float offset) {
    const vf32 gains = vf32_splat(gain), offsets = vf32_splat(offset);
    size_t done = 0;
    for (; done + STEP <= count; done += STEP) {
        vf32 v[4];
        vf32_load_u8x4(src + done, v);
        LITE_UNROLL
        for (size_t i = 0; i < 4; i++)
            vf32_store(dst + done * sizeof(float) + i * sizeof(vf32),
                       vf32_add(vf32_mul(v[i], gains), offsets));
    }
    for (; done < count; done++) {
        const float value = (float)src[done] * gain + offset;
        memcpy(dst + done * sizeof value, &value, sizeof value);
    }
}

static const lite_normalizer normalizer = {normalize};

const lite_kernel LITE_FOR_ISA(lite_normalize_kernels)[] = {
    LITE_KERNEL("normalize_fp32", "image_to_tensor", "fp32", "any", &normalizer),
    {{0}, NULL},
};
