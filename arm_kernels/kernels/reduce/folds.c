/* Sums, products and extremes. Compiled once per instruction set. */
#include "kernels/reduce/folds.h"

#include "simd/lanes.h"
#include "simd/partial.h"

enum { CHAINS = 4, PREFETCH_BYTES = 8192, BAND_ROWS = 16, SHORT_ROW = 8 };

LITE_INLINE vf32 combine(lite_fold fold, vf32 a, vf32 b) {
    return fold == LITE_FOLD_SUM    ? vf32_add(a, b)
           : fold == LITE_FOLD_PROD ? vf32_mul(a, b)
           : fold == LITE_FOLD_MAX  ? vf32_max(a, b)
                                    : vf32_min(a, b);
}

LITE_INLINE float fold_row(lite_fold fold, const float *src, size_t count) {
    const float identity = lite_fold_identity(fold);
    vf32 chains[CHAINS];
    LITE_UNROLL
    for (int j = 0; j < CHAINS; j++) chains[j] = vf32_splat(identity);
    size_t i = 0;
    for (; i + CHAINS * VF32_COUNT <= count; i += CHAINS * VF32_COUNT) {
        LITE_UNROLL
        for (int j = 0; j < CHAINS; j++) {
            if (j * sizeof(vf32) % LITE_CACHE_LINE == 0)
                __builtin_prefetch(
                    (const void *)((uintptr_t)(src + i + j * VF32_COUNT) + PREFETCH_BYTES), 0, 2);
            chains[j] = combine(fold, chains[j], vf32_load(src + i + j * VF32_COUNT));
        }
    }
    vf32 all =
        combine(fold, combine(fold, chains[0], chains[1]), combine(fold, chains[2], chains[3]));
    for (; i < count; i += VF32_COUNT)
        all = combine(fold, all, vf32_load_first(src + i, count - i, identity));
    if (VF32_COUNT > 4) all = combine(fold, all, vf32_swap_lanes(all, 4));
    all = combine(fold, all, vf32_swap_lanes(all, 2));
    return combine(fold, all, vf32_swap_lanes(all, 1))[0];
}

/* Each lane takes a row. Rows that do not fill a vector go one by one, to give the same bits. */
LITE_INLINE void fold_short_rows(lite_fold fold, float *dst, const float *src, size_t rows,
                                 size_t count, size_t stride) {
    for (size_t row = 0, lanes; row < rows; row += lanes) {
        lanes = rows - row < VF32_COUNT ? 1 : VF32_COUNT;
        const ptrdiff_t step = lanes > 1 ? (ptrdiff_t)stride : 0;
        vf32 all = vf32_splat(lite_fold_identity(fold));
        for (size_t i = 0; i < count; i++)
            all = combine(fold, all, vf32_load_strided(src + row * stride + i, step));
        vf32_store_first(dst + row, all, lanes);
    }
}

/* Folds `vectors` vectors of each row, and then what `dst` holds if this is not the first band. */
LITE_INLINE void fold_band(lite_fold fold, float *dst, const float *src, size_t rows, size_t stride,
                           bool is_first, int vectors, size_t lanes) {
    vf32 band[CHAINS];
    LITE_UNROLL
    for (int j = 0; j < vectors; j++) band[j] = vf32_splat(lite_fold_identity(fold));
    for (size_t row = 0; row < rows; row++) {
        LITE_UNROLL
        for (int j = 0; j < vectors; j++)
            band[j] = combine(fold, band[j],
                              vf32_load_first(src + row * stride + j * VF32_COUNT, lanes, 0));
    }
    LITE_UNROLL
    for (int j = 0; j < vectors; j++, dst += VF32_COUNT)
        vf32_store_first(
            dst, is_first ? band[j] : combine(fold, band[j], vf32_load_first(dst, lanes, 0)),
            lanes);
}

/* Goes across a band of rows at a time, few enough for the hardware to prefetch. */
LITE_INLINE void fold_columns(lite_fold fold, float *dst, const float *src, size_t rows,
                              size_t count, size_t stride) {
    size_t first = 0;
    do {
        const size_t height = lite_min(BAND_ROWS, rows - first);
        const float *band = src + first * stride;
        size_t i = 0;
        for (; i + CHAINS * VF32_COUNT <= count; i += CHAINS * VF32_COUNT)
            fold_band(fold, dst + i, band + i, height, stride, !first, CHAINS, VF32_COUNT);
        for (; i + VF32_COUNT <= count; i += VF32_COUNT)
            fold_band(fold, dst + i, band + i, height, stride, !first, 1, VF32_COUNT);
        if (i < count) fold_band(fold, dst + i, band + i, height, stride, !first, 1, count - i);
    } while ((first += BAND_ROWS) < rows);
}

LITE_INLINE void fold_either(lite_fold fold, bool by_row, float *dst, const float *src, size_t rows,
                             size_t count, size_t stride) {
    if (!by_row)
        fold_columns(fold, dst, src, rows, count, stride);
    else if (count < SHORT_ROW)
        fold_short_rows(fold, dst, src, rows, count, stride);
    else
        for (size_t row = 0; row < rows; row++)
            dst[row] = fold_row(fold, src + row * stride, count);
}

LITE_INLINE void dispatch(lite_fold fold, bool by_row, float *dst, const float *src, size_t rows,
                          size_t count, size_t stride) {
    switch (fold) {
    case LITE_FOLD_SUM: fold_either(LITE_FOLD_SUM, by_row, dst, src, rows, count, stride); break;
    case LITE_FOLD_MAX: fold_either(LITE_FOLD_MAX, by_row, dst, src, rows, count, stride); break;
    case LITE_FOLD_MIN: fold_either(LITE_FOLD_MIN, by_row, dst, src, rows, count, stride); break;
    default: fold_either(LITE_FOLD_PROD, by_row, dst, src, rows, count, stride);
    }
}

static void by_rows(lite_fold fold, float *dst, const float *src, size_t rows, size_t count,
                    size_t stride) {
    dispatch(fold, true, dst, src, rows, count, stride);
}

static void by_columns(lite_fold fold, float *dst, const float *src, size_t rows, size_t count,
                       size_t stride) {
    dispatch(fold, false, dst, src, rows, count, stride);
}

static const lite_fold_functions functions = {by_rows, by_columns};

const lite_kernel LITE_FOR_ISA(lite_reduce_kernels)[] = {
    LITE_KERNEL("reduce_fp32", "reduce", "fp32", "any", &functions),
    {{0}, NULL},
};
