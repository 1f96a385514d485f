/* Planes to pixels and back, for 2 to 8 channels. Compiled once per vector instruction set. */
#include "kernels/layout/block.h"
#include "kernels/layout/shuffles.h"

enum { MAX_CHANNELS = 8 };

/* All but the last two fields are constants. Of a pixel's `channels` slots only the first `live`
 * have a plane: the others are written as zeros, or skipped when read. */
typedef struct {
    bool to_pixels, streams;
    int width, channels, live;
    ptrdiff_t plane_stride;
} pixel_format;

LITE_INLINE void store_pixels(uint8_t *dst, vec *v, pixel_format f) {
#if defined(VEC_HAS_STRUCTURES)
    if (f.channels == 3 && f.width <= 4) {
        vec_store_triples(dst, v, f.width);
        return;
    }
#endif
    interleave(v, f.channels, f.width);
    vec_order_by_lane(v, f.channels);
    LITE_UNROLL
    for (int i = 0; i < f.channels; i++) {
        if (f.streams)
            vec_stream(dst + i * VEC_BYTES, v[i]);
        else
            vec_store(dst + i * VEC_BYTES, v[i]);
    }
}

LITE_INLINE void load_pixels(const uint8_t *src, vec *v, pixel_format f) {
#if defined(VEC_HAS_STRUCTURES)
    if (f.channels == 3 && f.width <= 4) {
        vec_load_triples(src, v, f.width);
        return;
    }
#endif
    LITE_UNROLL
    for (int i = 0; i < f.channels; i++)
        v[i] = vec_load_lanes(src + i * LANE_BYTES,
                              src + (f.channels * (VEC_LANES - 1) + i) * LANE_BYTES);
    deinterleave(v, f.channels, f.width);
}

/* Moves one vector of each plane, `offset` bytes into it. */
LITE_INLINE void move_vectors(const uint8_t *src, uint8_t *dst, size_t offset, pixel_format f) {
    vec v[MAX_CHANNELS];
    if (f.to_pixels) {
        LITE_UNROLL
        for (int c = 0; c < f.channels; c++)
            v[c] = c < f.live ? vec_load(src + c * f.plane_stride + offset) : vec_zero();
        store_pixels(dst + offset * (size_t)f.channels, v, f);
    } else {
        load_pixels(src + offset * (size_t)f.channels, v, f);
        LITE_UNROLL
        for (int c = 0; c < f.channels; c++)
            if (c < f.live) vec_store(dst + c * f.plane_stride + offset, v[c]);
    }
}

/* The last vector overlaps the one before it, so there is no scalar tail. */
LITE_INLINE void move_pixels(const uint8_t *src, uint8_t *dst, size_t pixels, pixel_format f) {
    const size_t last = pixels * (size_t)f.width - VEC_BYTES;
    for (size_t offset = 0; offset < last; offset += VEC_BYTES) move_vectors(src, dst, offset, f);
    move_vectors(src, dst, last, f);
}

/* Streams from the first pixel that starts a line. Returns false if none does. */
LITE_INLINE bool stream_pixels(const uint8_t *src, uint8_t *dst, size_t pixels, pixel_format f) {
    const size_t last = pixels * (size_t)f.width - VEC_BYTES, channels = (size_t)f.channels;
    size_t first = 0;
    while (lite_bytes_to_line(dst + first * channels))
        if ((first += (size_t)f.width) >= LITE_CACHE_LINE) return false;
    for (size_t offset = 0; offset < first; offset += VEC_BYTES) move_vectors(src, dst, offset, f);
    move_vectors(src, dst, last, f);
    f.streams = true;
    for (size_t offset = first; offset < last; offset += VEC_BYTES)
        move_vectors(src, dst, offset, f);
    return true;
}

/* The unused slots of the last pixel may lie outside the buffer, so it is read by element. */
LITE_INLINE void split_gapped(const uint8_t *src, uint8_t *dst, size_t pixels, pixel_format f) {
    const size_t width = (size_t)f.width, last = (pixels - 1) * width;
    move_pixels(src, dst, pixels - 1, f);
    for (int c = 0; c < f.live; c++)
        memcpy(dst + c * f.plane_stride + last, src + last * (size_t)f.channels + c * f.width,
               width);
}

LITE_INLINE void move_planes(const lite_block *block, const uint8_t *src, uint8_t *dst,
                             bool to_pixels, int width, int channels) {
    const lite_axis planes = block->planes;
    const size_t pixels = to_pixels ? block->cols.count : block->rows.count;
    const int live = (int)(to_pixels ? block->rows.count : block->cols.count);
    const ptrdiff_t plane_stride = to_pixels ? block->rows.src : block->cols.dst;
    const pixel_format full = {to_pixels, false, width, channels, channels, plane_stride};
    const pixel_format partial = {to_pixels, false, width, channels, live, plane_stride};
    for (size_t p = 0; p < planes.count; p++) {
        const uint8_t *from = src + lite_step(p, planes.src);
        uint8_t *to = dst + lite_step(p, planes.dst);
        if (VEC_CAN_STREAM && to_pixels && live == channels && block->streams &&
            stream_pixels(from, to, pixels, full))
            continue;
        if (live == channels)
            move_pixels(from, to, pixels, full);
        else if (!to_pixels)
            split_gapped(from, to, pixels, partial);
        else if (channels % 4 == 0)
            move_pixels(from, to, pixels, partial);
    }
}

static size_t channels_written(const lite_block *block) {
    return block->rows.count + block->padding;
}

static size_t channels_read(const lite_block *block) {
    return (size_t)block->rows.src / block->width;
}

LITE_INLINE void move(const lite_block *block, const uint8_t *src, uint8_t *dst, bool to_pixels,
                      int width) {
    switch (to_pixels ? channels_written(block) : channels_read(block)) {
    case 2: move_planes(block, src, dst, to_pixels, width, 2); break;
    case 3: move_planes(block, src, dst, to_pixels, width, 3); break;
    case 4: move_planes(block, src, dst, to_pixels, width, 4); break;
    case 5: move_planes(block, src, dst, to_pixels, width, 5); break;
    case 6: move_planes(block, src, dst, to_pixels, width, 6); break;
    case 7: move_planes(block, src, dst, to_pixels, width, 7); break;
    case 8: move_planes(block, src, dst, to_pixels, width, 8); break;
    }
}

static bool can_interleave(const lite_block *block, size_t width) {
    const size_t channels = channels_written(block);
    return block->width == width && channels >= 2 && channels <= MAX_CHANNELS &&
           (!block->padding || channels % 4 == 0) && lite_block_fills_plane(block) &&
           lite_is_dense(block->cols.src, width) && block->cols.count * width >= VEC_BYTES;
}

static bool can_deinterleave(const lite_block *block, size_t width) {
    if (block->width != width || block->padding) return false;
    const size_t channels = channels_read(block), live = block->cols.count;
    return channels >= 2 && channels <= MAX_CHANNELS && live <= channels &&
           lite_is_dense(block->rows.src, channels * width) &&
           lite_is_dense(block->rows.dst, width) &&
           (live == 1 || lite_is_dense(block->cols.src, width)) &&
           (block->rows.count - (live < channels)) * width >= VEC_BYTES;
}

/* Binds the constants that make one kernel of the functions above. */
#define DEFINE_MOVER(name, can_move, to_pixels, width)                                             \
    static bool accepts_##name(const lite_block *block) { return can_move(block, width); }         \
    static void move_##name(const lite_block *block, const uint8_t *src, uint8_t *dst) {           \
        move(block, src, dst, to_pixels, width);                                                   \
    }                                                                                              \
    static const lite_mover name = {LITE_MOVES_PIXELS, accepts_##name, move_##name, NULL}

DEFINE_MOVER(interleave_x8, can_interleave, true, 1);
DEFINE_MOVER(interleave_x16, can_interleave, true, 2);
DEFINE_MOVER(interleave_x32, can_interleave, true, 4);
DEFINE_MOVER(interleave_x64, can_interleave, true, 8);
DEFINE_MOVER(deinterleave_x8, can_deinterleave, false, 1);
DEFINE_MOVER(deinterleave_x16, can_deinterleave, false, 2);
DEFINE_MOVER(deinterleave_x32, can_deinterleave, false, 4);
DEFINE_MOVER(deinterleave_x64, can_deinterleave, false, 8);

const lite_kernel LITE_FOR_ISA(lite_interleave_kernels)[] = {
    LITE_KERNEL("interleave_x8", "permute", "x8", "NHWC", &interleave_x8),
    LITE_KERNEL("interleave_x16", "permute", "x16", "NHWC", &interleave_x16),
    LITE_KERNEL("interleave_x32", "permute", "x32", "NHWC", &interleave_x32),
    LITE_KERNEL("interleave_x64", "permute", "x64", "NHWC", &interleave_x64),
    LITE_KERNEL("deinterleave_x8", "permute", "x8", "NCHW", &deinterleave_x8),
    LITE_KERNEL("deinterleave_x16", "permute", "x16", "NCHW", &deinterleave_x16),
    LITE_KERNEL("deinterleave_x32", "permute", "x32", "NCHW", &deinterleave_x32),
    LITE_KERNEL("deinterleave_x64", "permute", "x64", "NCHW", &deinterleave_x64),
    {{0}, NULL},
};
