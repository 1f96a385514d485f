/* Softmax and layer normalisation. Compiled once per instruction set. */
#include "kernels/rows/rows.h"

#include "simd/functions.h"
#include "simd/partial.h"

/* Sums move into a double this often, so that long rows lose no accuracy. */
enum { BLOCK = 1024 };

static void softmax(float *dst, const float *src, size_t count) {
    vf32 largest = vf32_splat(-INFINITY);
    for (size_t i = 0; i < count; i += VF32_COUNT)
        largest = vf32_max(largest, vf32_load_first(src + i, count - i, -INFINITY));
    vf32 shift = largest;
    LITE_UNROLL
    for (int lane = 0; lane < VF32_COUNT; lane++)
        shift = vf32_max(shift, vf32_splat(largest[lane]));

    double total = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        vf32 sum = vf32_splat(0);
        for (size_t i = first; i < lite_min(first + BLOCK, count); i += VF32_COUNT) {
            const vf32 e =
                vf32_exp(vf32_sub(vf32_load_first(src + i, count - i, -INFINITY), shift));
            vf32_store_first(dst + i, e, count - i);
            sum = vf32_add(sum, e);
        }
        total += vf32_sum_lanes(sum);
    }
    const vf32 scale = vf32_splat((float)(1 / total));
    for (size_t i = 0; i < count; i += VF32_COUNT)
        vf32_store_first(dst + i, vf32_mul(vf32_load_first(dst + i, count - i, 0), scale),
                         count - i);
}

/* The means of x - centre and of its square. */
LITE_INLINE void moments(const float *src, size_t count, float centre, double *first_moment,
                         double *second_moment) {
    *first_moment = *second_moment = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        vf32 sum = vf32_splat(0), squares = sum;
        for (size_t i = first; i < lite_min(first + BLOCK, count); i += VF32_COUNT) {
            const vf32 d =
                vf32_sub(vf32_load_first(src + i, count - i, centre), vf32_splat(centre));
            sum = vf32_add(sum, d), squares = vf32_fma(d, d, squares);
        }
        *first_moment += vf32_sum_lanes(sum) / (double)count;
        *second_moment += vf32_sum_lanes(squares) / (double)count;
    }
}

/* The second pass is taken about the mean, so a large offset does not swamp a small variance. */
static void layer_norm(float *dst, const float *src, const float *weight, const float *bias,
                       size_t count, float epsilon) {
    double residue, square;
    moments(src, count, 0, &residue, &square);
    const float mean = (float)residue;
    moments(src, count, mean, &residue, &square);
    const double variance = square - residue * residue;
    const vf32 scale = vf32_splat((float)(1 / sqrt((variance < 0 ? 0 : variance) + epsilon)));
    for (size_t i = 0; i < count; i += VF32_COUNT) {
        const size_t left = count - i;
        const vf32 d = vf32_sub(vf32_sub(vf32_load_first(src + i, left, 0), vf32_splat(mean)),
                                vf32_splat((float)residue));
        vf32_store_first(dst + i,
                         vf32_fma(vf32_mul(d, scale), vf32_load_first(weight + i, left, 0),
                                  vf32_load_first(bias + i, left, 0)),
                         left);
    }
}

static const lite_row_functions functions = {softmax, layer_norm};

const lite_kernel LITE_FOR_ISA(lite_rows_kernels)[] = {
    LITE_KERNEL("rows_fp32", "normalize_rows", "fp32", "any", &functions),
    {{0}, NULL},
};
