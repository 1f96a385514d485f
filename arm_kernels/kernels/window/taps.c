/* The loops of depthwise convolution and pooling. Compiled once per instruction set. */
#include "kernels/window/taps.h"

#include "kernels/gemm/activations.h"
#include "simd/partial.h"

#include <math.h>

enum { TILE_PIXELS = 4, TILE_VECTORS = 2, LONE_PIXEL_VECTORS = 4 };
enum { NINE = 9, BAND_BYTES = 4096, LEAST_BAND = 8 };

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

/* Nine taps, as of a 3x3 window, are few enough for their weights to stay in registers. */
LITE_NOINLINE void weigh_nine_taps(const lite_tap_run *r, size_t first, size_t count,
                                   size_t channel) {
    vf32 weights[NINE];
    ptrdiff_t offsets[NINE];
    LITE_UNROLL
    for (int t = 0; t < NINE; t++)
        weights[t] = vf32_load(r->taps[t].weights + channel),
        offsets[t] = r->taps[t].offset - r->taps[0].offset;
    const vf32 bias = vf32_load(r->bias + channel);
    const ptrdiff_t src_stride = r->src_stride, dst_stride = r->dst_stride;
    const uint8_t *src =
        r->src + (r->taps[0].offset + lite_step(first, src_stride)) + channel * sizeof(float);
    uint8_t *dst = r->dst + lite_step(first, dst_stride) + channel * sizeof(float);
    for (; count; count--, src = opaque(src + src_stride), dst += dst_stride) {
        vf32 sums[2] = {bias, vf32_mul(vf32_load((const float *)src), weights[0])};
        LITE_UNROLL
        for (int t = 1; t < NINE; t++)
            sums[t > 4 ? 0 : 1] = vf32_fma(vf32_load((const float *)(src + offsets[t])), weights[t],
                                           sums[t > 4 ? 0 : 1]);
        prefetch(src + offsets[NINE - 1], BAND_BYTES);
        vf32_store(dst, vf32_add(sums[0], sums[1]));
    }
}

/* Goes through all channels of a band of pixels that fits L1. */
static bool weigh_in_bands(const lite_tap_run *r) {
    const size_t band = BAND_BYTES / lite_max(lite_abs(r->src_stride), 1);
    if (r->tap_count != NINE || r->channels < VF32_COUNT || lite_min(band, r->pixels) < LEAST_BAND)
        return false;
    for (size_t p = 0; p < r->pixels; p += band)
        for (size_t c = 0; c < r->channels; c += VF32_COUNT)
            weigh_nine_taps(r, p, lite_min(band, r->pixels - p),
                            lite_min(c, r->channels - VF32_COUNT));
    return true;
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

static void finish(const lite_tap_run *r) {
    const lite_epilogue e = *r->epilogue;
    for (size_t p = 0; p < r->pixels; p++)
        for (size_t c = 0; c < r->channels; c += VF32_COUNT) {
            const size_t left = r->channels - c;
            float *dst = (float *)(r->dst + lite_step(p, r->dst_stride)) + c;
            vf32 x = vf32_load_first(dst, left, 0), other = x;
            if (e.residual)
                other = vf32_load_first(
                    (const float *)(r->residual + lite_step(p, r->residual_stride)) + c, left, 0);
            if (e.residual == LITE_RESIDUAL_BEFORE) x = vf32_add(x, other);
            x = vf32_fma(vf32_activate(x, e.activation, vf32_splat(e.a), vf32_splat(e.b)),
                         vf32_splat(e.gain), vf32_splat(e.offset));
            vf32_store_first(dst, e.residual == LITE_RESIDUAL_AFTER ? vf32_add(x, other) : x, left);
        }
}

static void combine(const lite_tap_run *run) {
    switch (run->mode) {
    case LITE_TAPS_WEIGHTED:
        if (!weigh_in_bands(run)) combine_run(run, LITE_TAPS_WEIGHTED);
        if (run->epilogue) finish(run);
        break;
    case LITE_TAPS_MAX: combine_run(run, LITE_TAPS_MAX); break;
    case LITE_TAPS_MEAN: combine_run(run, LITE_TAPS_MEAN); break;
    }
}

static const lite_tap_functions functions = {combine};

const lite_kernel LITE_FOR_ISA(lite_taps_kernels)[] = {
    LITE_KERNEL("window_fp32", "window", "fp32", "NHWC", &functions),
    {{0}, NULL},
};
