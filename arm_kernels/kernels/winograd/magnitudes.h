/* Which squares Winograd's algorithm may compute.
 *
 * Every input of a patch is mixed into all results of its square, and cancels in those that do not
 * read it only up to rounding. So a result's error follows the patch's largest input. That is
 * harmless as long as the result's own window holds one of about that size. */
#pragma once

#include "kernels/winograd/transforms.h"
#include "simd/lanes.h"
#include "simd/reals.h"

/* A window's largest input may be 2^4 times smaller than the patch's. In trained networks it is
 * seldom even 2^3 times smaller. */
enum { MOST_OCTAVES_BELOW = 4, MANTISSA_BITS = 23 };

/* The bits of a float without its sign. As integers they keep their order, with NaN the largest. */
typedef int32_t magnitude;

/* In lanes as wide as those of `x`. */
LITE_INLINE vi32 magnitudes_of(vreal x) {
    return (vi32)x & (VREAL_IS_HALF ? 0x7fff7fff : INT32_MAX);
}

LITE_INLINE float as_float(magnitude bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

LITE_INLINE vi32 larger_magnitudes(vi32 a, vi32 b) {
#if defined(VF32_HAS_MASKS)
    return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif defined(LITE_ISA_AVX2)
    return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b);
#elif VREAL_IS_HALF
    return (vi32)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
#elif defined(LITE_ISA_NEON)
    return (vi32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#else
    return a ^ ((a ^ b) & (b > a));
#endif
}

LITE_INLINE vf32 larger_lanes(vf32 a, vf32 b) { return (vf32)larger_magnitudes((vi32)a, (vi32)b); }

LITE_INLINE magnitude largest_lane(vi32 magnitudes) {
#if VREAL_IS_HALF
    return ((vi32)vf32_from_halves((vhalves){vmaxvq_u16((uint16x8_t)magnitudes)}))[0];
#else
    return ((vi32)vf32_fold_lanes((vf32)magnitudes, larger_lanes))[0];
#endif
}

/* Of at least one vector. */
LITE_INLINE magnitude largest_among(const real *values, size_t count) {
    vi32 largest = magnitudes_of(vreal_load(values + count - VREAL_COUNT));
    for (size_t i = 0; i + VREAL_COUNT < count; i += VREAL_COUNT)
        largest = larger_magnitudes(largest, magnitudes_of(vreal_load(values + i)));
    return largest_lane(largest);
}

LITE_INLINE bool pixel_reaches(const lite_winograd_patch *p, ptrdiff_t y, ptrdiff_t x,
                               magnitude least) {
    const uintptr_t pixel =
        p->input.first + (size_t)y * p->input.line_stride + (size_t)x * p->input.pixel_stride;
    return largest_among((const real *)pixel, p->channels) >= least;
}

LITE_INLINE ptrdiff_t nearest_within(ptrdiff_t i, lite_range range) {
    return i < range.begin ? range.begin : i < range.end ? i : range.end - 1;
}

/* A short cut that nearly all patches take. Each window holds one of four pixels, also when they
 * are moved onto the image: those where lines 2 and `side` - 1 meet the same columns. */
LITE_INLINE bool shared_pixels_reach(const lite_winograd_patch *p, int side, magnitude least) {
    const ptrdiff_t top = nearest_within(2, p->lines), bottom = nearest_within(side - 1, p->lines);
    const ptrdiff_t left = nearest_within(2, p->pixels),
                    right = nearest_within(side - 1, p->pixels);
    return pixel_reaches(p, top, left, least) && pixel_reaches(p, top, right, least) &&
           pixel_reaches(p, bottom, left, least) && pixel_reaches(p, bottom, right, least);
}

static bool all_windows_reach(const lite_winograd_patch *p, magnitude least) {
    /* For each line, bit x says that pixel x or one of the next two reaches it. */
    unsigned reaching[LITE_WINOGRAD_MOST_REACH] = {0};
    for (ptrdiff_t y = p->lines.begin; y < p->lines.end; y++) {
        unsigned pixels = 0;
        for (ptrdiff_t x = p->pixels.begin; x < p->pixels.end; x++)
            pixels |= (unsigned)pixel_reaches(p, y, x, least) << x;
        reaching[y] = pixels | pixels >> 1 | pixels >> 2;
    }
    const unsigned windows = (1u << p->windows_across) - 1;
    for (size_t y = 0; y < p->windows_down; y++)
        if (windows & ~(reaching[y] | reaching[y + 1] | reaching[y + 2])) return false;
    return true;
}

/* `largest` is that of the whole patch. */
LITE_INLINE bool suits_winograd(const lite_winograd_patch *p, int side, magnitude largest) {
    if (!(as_float(largest) <= p->input_limit)) return false;
    if (!largest) return true;
    const magnitude octaves = MOST_OCTAVES_BELOW << MANTISSA_BITS;
    /* Next to the subnormals, which products may take as zero, any value but zero will do. */
    const magnitude least = largest > octaves ? largest - octaves : 1;
    return shared_pixels_reach(p, side, least) || all_windows_reach(p, least);
}
