/* Rotary positions. Compiled once per instruction set. */
#include "kernels/attention/attention.h"
#include "simd/lanes.h"
#include "simd/partial.h"

static void halves(float *dst, const float *src, const float *cosines, const float *sines,
                   size_t pairs) {
    for (size_t i = 0; i < pairs; i += VF32_COUNT) {
        const size_t left = pairs - i;
        const vf32 x = vf32_load_first(src + i, left, 0),
                   y = vf32_load_first(src + pairs + i, left, 0);
        const vf32 cosine = vf32_load_first(cosines + i, left, 0),
                   sine = vf32_load_first(sines + i, left, 0);
        vf32_store_first(dst + i, vf32_sub(vf32_mul(x, cosine), vf32_mul(y, sine)), left);
        vf32_store_first(dst + pairs + i, vf32_fma(x, sine, vf32_mul(y, cosine)), left);
    }
}

static void neighbours(float *dst, const float *src, const float *cosines, const float *sines,
                       size_t pairs) {
    size_t i = 0;
    for (; i + VF32_COUNT / 2 <= pairs; i += VF32_COUNT / 2) {
        vf32 cosine = {0}, sine = {0};
        LITE_UNROLL
        for (size_t lane = 0; lane < VF32_COUNT; lane++) {
            cosine[lane] = cosines[i + lane / 2];
            sine[lane] = lane % 2 ? sines[i + lane / 2] : -sines[i + lane / 2];
        }
        const vf32 x = vf32_load(src + 2 * i);
        vf32_store(dst + 2 * i, vf32_fma(vf32_swap_lanes(x, 1), sine, vf32_mul(x, cosine)));
    }
    for (; i < pairs; i++) halves(dst + 2 * i, src + 2 * i, cosines + i, sines + i, 1);
}

static const lite_rotary_functions functions = {halves, neighbours};

const lite_kernel LITE_FOR_ISA(lite_rotary_kernels)[] = {
    LITE_KERNEL("rotary", "rotary", "fp32", "any", &functions),
    {{0}},
};
