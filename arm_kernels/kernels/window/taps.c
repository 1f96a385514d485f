/* The loops of depthwise convolution and pooling. Compiled once per instruction set. */
#include "kernels/window/taps.h"

#include "simd/partial.h"

#include <math.h>

enum { TILE_PIXELS = 4, TILE_VECTORS = 2, LONE_PIXEL_VECTORS = 4 };

/* `lanes` is the number of channels in each vector; all but it are constants. */
typedef struct {
    lite_tap_mode mode;
    int pixels, vectors;
    size_t lanes;
} tile;

LITE_INLINE void combine_tile(const lite_tap_run *r, const uint8_t *src, uint8_t *dst,
                              size_t channel, tile t) {
    vf32 sums[TILE_PIXELS][LONE_PIXEL_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < t.pixels * t.vectors; i++)
        sums[i / t.vectors][i % t.vectors] =
            t.mode == LITE_TAPS_WEIGHTED
                ? vf32_load_first(r->bias + channel + i % t.vectors * VF32_COUNT, t.lanes, 0)
                : vf32_splat(t.mode == LITE_TAPS_MAX ? -INFINITY : 0);
    src += channel * sizeof(float), dst += channel * sizeof(float);
    for (const lite_tap *tap = r->taps; tap != r->taps + r->tap_count; tap++) {
        const uint8_t *from = opaque(src + tap->offset);
        LITE_UNROLL
        for (int i = 0; i < t.pixels * t.vectors; i++) {
            const int p = i % t.pixels, v = i / t.pixels;
            const vf32 x = vf32_load_first(
                (const float *)(from + p * r->src_stride) + v * VF32_COUNT, t.lanes, 0);
            if (t.mode == LITE_TAPS_WEIGHTED)
                sums[p][v] = vf32_fma(
                    x, vf32_load_first(tap->weights + channel + v * VF32_COUNT, t.lanes, 0),
                    sums[p][v]);
            else
                sums[p][v] =
                    t.mode == LITE_TAPS_MAX ? vf32_max(sums[p][v], x) : vf32_add(sums[p][v], x);
        }
    }
    LITE_UNROLL
    for (int i = 0; i < t.pixels * t.vectors; i++) {
        const int p = i / t.vectors, v = i % t.vectors;
        const vf32 y =
            t.mode == LITE_TAPS_MEAN ? vf32_div(sums[p][v], vf32_splat(r->divisor)) : sums[p][v];
        vf32_store_first((float *)(dst + p * r->dst_stride) + v * VF32_COUNT, y, t.lanes);
    }
}

/* The last vector overlaps the one before it, unless there are too few channels for one. */
LITE_INLINE void combine_pixels(const lite_tap_run *r, size_t pixel, tile t) {
    const uint8_t *src = r->src + lite_step(pixel, r->src_stride);
    uint8_t *dst = r->dst + lite_step(pixel, r->dst_stride);
    const size_t step = (size_t)t.vectors * VF32_COUNT;
    size_t c = 0;
    for (; c + step <= r->channels; c += step) combine_tile(r, src, dst, c, t);
    t.vectors = 1;
    for (; c < r->channels; c += VF32_COUNT)
        combine_tile(r, src, dst, lite_min(c, r->channels - VF32_COUNT), t);
}

LITE_INLINE void combine_run(const lite_tap_run *run, lite_tap_mode mode) {
    const lite_tap_run r = *run;
    if (r.channels < VF32_COUNT) {
        for (size_t p = 0; p < r.pixels; p++)
            combine_tile(&r, r.src + lite_step(p, r.src_stride), r.dst + lite_step(p, r.dst_stride),
                         0, (tile){mode, 1, 1, r.channels});
        return;
    }
    size_t p = 0;
    for (; p + TILE_PIXELS <= r.pixels; p += TILE_PIXELS)
        combine_pixels(&r, p, (tile){mode, TILE_PIXELS, TILE_VECTORS, VF32_COUNT});
    for (; p < r.pixels; p++)
        combine_pixels(&r, p, (tile){mode, 1, LONE_PIXEL_VECTORS, VF32_COUNT});
}

static void combine(const lite_tap_run *run) {
    switch (run->mode) {
    case LITE_TAPS_WEIGHTED: combine_run(run, LITE_TAPS_WEIGHTED); break;
    case LITE_TAPS_MAX: combine_run(run, LITE_TAPS_MAX); break;
    case LITE_TAPS_MEAN: combine_run(run, LITE_TAPS_MEAN); break;
    }
}

static const lite_tap_functions functions = {combine};

const lite_kernel LITE_FOR_ISA(lite_taps_kernels)[] = {
    LITE_KERNEL("window_fp32", "window", "fp32", "NHWC", &functions),
    {{0}, NULL},
};
