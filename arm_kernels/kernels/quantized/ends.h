/* The two ends of a product that all its kernels share: staging the input and storing the sums. */
#pragma once

#include "kernels/quantized/products.h"
#include "kernels/quantized/vectors.h"

LITE_INLINE void stage_vector(size_t width, uint8_t *dst, const uint8_t *src, lite_levels levels) {
    if (width == 1) {
        vwords bytes = vwords_load(src);
        vwords_store(dst, bytes ^ (int16_t)(levels.flip * 0x101));
    } else {
        vwords_store(dst, load_centred(src, LEVEL_COUNT, levels));
    }
}

/* `width` is that of a staged element. A last vector overlaps the one before it. */
LITE_INLINE void stage_pixels(size_t width, uint8_t *dst, const uint8_t *src, size_t pixels,
                              ptrdiff_t stride, size_t channels, lite_levels levels) {
    const size_t lanes = sizeof(vwords) / width;
    if (width == 1 && !levels.flip && pixels == 1) {
        memcpy(dst, src, channels);
        return;
    }
    for (size_t pixel = 0; pixel < pixels; pixel++, dst += channels * width) {
        const uint8_t *from = src + lite_offset(pixel, stride);
        if (channels >= lanes) {
            for (size_t i = 0; i < channels - lanes; i += lanes)
                stage_vector(width, dst + i * width, from + i, levels);
            stage_vector(width, dst + (channels - lanes) * width, from + channels - lanes, levels);
        } else {
            for (size_t i = 0; i < channels; i++) {
                const uint8_t level = from[i] ^ levels.flip;
                if (width == 1)
                    dst[i] = level;
                else
                    ((int16_t *)dst)[i] = (int16_t)(level - levels.zero);
            }
        }
    }
}

/* Whether the set has loops of their own for this product: the usual one of an int8 model. */
LITE_INLINE bool gives_any_int8(const lite_qproduct *p) {
    return rounding_to_any_int8(p->levels).spans_int8 && p->outcome == LITE_TO_LEVELS &&
           !p->offsets && p->cols % LEVEL_COUNT == 0 && p->levels.flip && !p->levels.low &&
           p->levels.high == UINT8_MAX;
}

/* For LEVEL_COUNT columns. The kernels pass a constant where they know that there are no offsets.
 */
typedef struct {
    vf32 multipliers[2], offsets[2];
    bool has_offsets;
} scaling;

LITE_INLINE scaling scaling_from(const lite_qproduct *p, size_t col, bool has_offsets) {
    scaling by = {.has_offsets = has_offsets};
    LITE_UNROLL
    for (size_t i = 0; i < 2; i++) {
        by.multipliers[i] = vf32_load(p->multipliers + col + i * VF32_COUNT);
        if (has_offsets) by.offsets[i] = vf32_load(p->offsets + col + i * VF32_COUNT);
    }
    return by;
}

LITE_INLINE vf32 scaled_sums(const vsum sums[2], const scaling *by, int half) {
    const vf32 scaled = vsum_scaled(sums[half], by->multipliers[half]);
    return by->has_offsets ? vf32_add(scaled, by->offsets[half]) : scaled;
}

/* Requantises the first `count` of two vectors of sums. */
LITE_INLINE void store_levels(uint8_t *result, const vsum sums[2], const scaling *by, size_t count,
                              const rounding *how) {
    store_rounded(result, scaled_sums(sums, by, 0), scaled_sums(sums, by, 1), count, how);
}

LITE_INLINE void store_words(uint8_t *result, vsum first, vsum second, size_t count) {
    if (count < LEVEL_COUNT) {
        memcpy(result, (vsum[]){first, second}, count * sizeof(uint32_t));
        return;
    }
    vsum_store(result, first);
    vsum_store(result + sizeof first, second);
}

/* Any outcome and number of columns, for `count` pixels whose sums are `vectors` apart. */
LITE_NOINLINE void store_pixels(const lite_qproduct *p, uint8_t *const *results, size_t count,
                                vsum *sums, size_t vectors) {
    const rounding how = rounding_to(p->levels);
    const lite_outcome outcome = p->outcome;
    for (size_t col = 0, cols = p->cols; col < cols; col += LEVEL_COUNT) {
        const scaling by =
            outcome == LITE_TO_SUMS ? (scaling){0} : scaling_from(p, col, p->offsets);
        for (size_t pixel = 0; pixel < count; pixel++) {
            const vsum *pair = sums + pixel * vectors + col / VF32_COUNT;
            if (outcome == LITE_TO_LEVELS)
                store_levels(results[pixel] + col, pair, &by, cols - col, &how);
            else if (outcome == LITE_TO_SUMS)
                store_words(results[pixel] + col * sizeof(uint32_t), pair[0], pair[1], cols - col);
            else
                store_words(results[pixel] + col * sizeof(float), (vsum)scaled_sums(pair, &by, 0),
                            (vsum)scaled_sums(pair, &by, 1), cols - col);
        }
    }
}
