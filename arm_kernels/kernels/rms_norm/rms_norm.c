/* Divides a row by its root mean square. Compiled once per instruction set. */
#include "kernels/rms_norm/rms_norm.h"

#include "runtime/registry.h"
#include "simd/lanes.h"
#include "simd/partial.h"

#include <math.h>

enum { CHAINS = 4, SPAN = CHAINS * VF32_COUNT };
enum { BLOCK = 4096 }; /* sums are taken by blocks, so that long rows lose no accuracy */

static float sum_of_squares(const float *src, size_t count) {
    vf32 sums[CHAINS] = {0};
    size_t i = 0;
    for (; i + SPAN <= count; i += SPAN) {
        LITE_UNROLL
        for (int j = 0; j < CHAINS; j++) {
            const vf32 x = vf32_load(src + i + j * VF32_COUNT);
            sums[j] = vf32_fma(x, x, sums[j]);
        }
    }
    for (; i < count; i += VF32_COUNT) {
        const vf32 x = vf32_load_first(src + i, count - i, 0);
        sums[0] = vf32_fma(x, x, sums[0]);
    }
    const vf32 sum = vf32_add(vf32_add(sums[0], sums[1]), vf32_add(sums[2], sums[3]));
    return vf32_fold_lanes(sum, vf32_add)[0];
}

static void normalize(float *dst, const float *src, const float *weight, size_t length,
                      float epsilon) {
    float sum = 0;
    for (size_t i = 0; i < length; i += BLOCK)
        sum += sum_of_squares(src + i, lite_min(BLOCK, length - i));
    const vf32 factor = vf32_splat(1 / sqrtf(sum / (float)length + epsilon));
    for (size_t i = 0; i < length; i += VF32_COUNT) {
        const vf32 x = vf32_mul(vf32_load_first(src + i, length - i, 0), factor);
        vf32_store_first(dst + i, vf32_mul(x, vf32_load_first(weight + i, length - i, 0)),
                         length - i);
    }
}

static const lite_rms_norm_functions functions = {normalize};

const lite_kernel LITE_FOR_ISA(lite_rms_norm_kernels)[] = {
    LITE_KERNEL("rms_norm", "rms_norm", "fp32", "any", &functions),
    {{0}},
};
