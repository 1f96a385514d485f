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

/* Whether the set's plain rounding serves, as it does in most models. */
LITE_INLINE bool rounds_plainly(const lite_qproduct *p) {
    const bool spans_byte = !p->levels.low && p->levels.high == UINT8_MAX;
#if defined(ROUNDS_TO_INT8)
    return spans_byte && p->outcome == LITE_TO_LEVELS && !p->offsets && p->levels.flip;
#else
    return spans_byte && p->only_shrinks;
#endif
}

/* For up to four vectors of columns. The kernels pass a constant where they know that there are no
 * offsets. */
typedef struct {
    vf32 multipliers[4], offsets[4];
    bool has_offsets;
} scaling;

LITE_INLINE scaling scaling_from(const lite_qproduct *p, size_t col, int vectors,
                                 bool has_offsets) {
    scaling by = {.has_offsets = has_offsets};
    LITE_UNROLL
    for (int i = 0; i < vectors; i++) {
        by.multipliers[i] = vf32_load(p->multipliers + col + i * VF32_COUNT);
        if (has_offsets) by.offsets[i] = vf32_load(p->offsets + col + i * VF32_COUNT);
    }
    return by;
}

LITE_INLINE vf32 scaled(vsum sums, const scaling *by, int vector) {
    const vf32 product = vsum_scaled(sums, by->multipliers[vector]);
    return by->has_offsets ? vf32_add(product, by->offsets[vector]) : product;
}

/* Requantises the first `count` columns of as many pixels as share a vector of bytes, or fewer.
 * Each has `vectors` of sums. Those two numbers are constants. */
LITE_INLINE void store_levels(uint8_t *const *results, int pixels, int vectors, const vsum sums[4],
                              const scaling *by, size_t count, const rounding *how) {
    const int parts = 4 / vectors;
    vf32 values[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) {
        const int vector = i % vectors;
        values[i] = scaled(sums[i < pixels * vectors ? i : vector], by, vector);
    }
    const vbytes bytes = vbytes_in_order(rounded(values, how));
    LITE_UNROLL
    for (int part = 0; part < 4; part++)
        if (part < pixels) vbytes_store_part(results[part], bytes, part, parts, count);
}

/* Any outcome and number of columns, for `count` pixels whose sums are `vectors` apart. That is an
 * even number. */
LITE_NOINLINE __attribute__((unused)) void store_pixels(const lite_qproduct *p,
                                                        uint8_t *const *results, size_t count,
                                                        vsum *sums, size_t vectors) {
    const rounding how = rounding_to(p->levels);
    const lite_outcome outcome = p->outcome;
    for (size_t col = 0, cols = p->cols; col < cols; col += LEVEL_COUNT) {
        const scaling by =
            outcome == LITE_TO_SUMS ? (scaling){0} : scaling_from(p, col, 2, p->offsets);
        for (size_t pixel = 0; pixel < count; pixel++) {
            const vsum *pair = sums + pixel * vectors + col / VF32_COUNT;
            if (outcome == LITE_TO_LEVELS) {
                store_levels((uint8_t *[]){results[pixel] + col}, 1, 2, (vsum[4]){pair[0], pair[1]},
                             &by, cols - col, &how);
                continue;
            }
            LITE_UNROLL
            for (size_t i = 0, at = col; i < 2; i++, at += VF32_COUNT) {
                if (at >= cols) break;
                const vf32 words =
                    outcome == LITE_TO_SUMS ? (vf32)pair[i] : scaled(pair[i], &by, (int)i);
                vf32_store_first((float *)results[pixel] + at, words, cols - at);
            }
        }
    }
}
