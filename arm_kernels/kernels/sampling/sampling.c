/* The taps of points on a grid, and the bins of regions. Compiled once per instruction set. */
#include "kernels/sampling/sampling.h"
#include "simd/functions.h"
#include "simd/lanes.h"
#include "simd/partial.h"

/* ---- Grids, a vector of points at a time ---- */

enum { MAX_AXIS_TAPS = 4, MAX_TAPS = MAX_AXIS_TAPS * MAX_AXIS_TAPS * MAX_AXIS_TAPS };
static const float CUBIC_A = -0.75f;

typedef struct {
    vi32 index;
    vf32 weight;
} vtap;

LITE_INLINE vf32 in_pixels(vf32 coordinate, float length, lite_grid_units units) {
    if (units == LITE_GRID_PIXELS) return coordinate;
    const vf32 shifted = coordinate + 1;
    return (units == LITE_GRID_CORNERS ? shifted * (length - 1) : shifted * length - 1) * 0.5f;
}

LITE_INLINE vf32 reflected(vf32 whole, float length, lite_grid_units units) {
    const float margin = units == LITE_GRID_CORNERS ? 0 : 0.5f;
    const vf32 period = vf32_splat(2 * fmaxf(length - 1 + 2 * margin, 1));
    const vf32 shifted = vf32_abs(whole + margin);
    return vf32_abs(shifted - vf32_rint(vf32_div(shifted, period)) * period) - margin;
}

/* NaN picks the first pixel. */
LITE_INLINE vtap padded_tap(const lite_grid *grid, float length, vf32 whole, vf32 weight) {
    const vf32 zero = {0};
    if (grid->padding == LITE_GRID_REFLECTION) whole = reflected(whole, length, grid->units);
    const vf32 inside =
        vf32_select(vf32_less(zero, whole), vf32_at_most(whole, vf32_splat(length - 1)), zero);
    if (grid->padding == LITE_GRID_ZEROS)
        weight = vf32_select(vf32_equal(inside, whole), weight, zero);
    return (vtap){__builtin_convertvector(inside, vi32), weight};
}

LITE_INLINE vf32 near_cubic(vf32 d) { return (d * (CUBIC_A + 2) - (CUBIC_A + 3)) * d * d + 1; }

LITE_INLINE void axis_taps(const lite_grid *grid, float length, vf32 place, int count, vtap *taps) {
    const vf32 below = count == 1 ? vf32_rint(place) : vf32_floor(place);
    const vf32 t = place - below, s = 1 - t;
    const vf32 linear[] = {count == 1 ? vf32_splat(1) : s, t};
    const vf32 cubic[] = {t * s * s * CUBIC_A, near_cubic(t), near_cubic(s), s * t * t * CUBIC_A};
    LITE_UNROLL
    for (int i = 0; i < count; i++)
        taps[i] = count == MAX_AXIS_TAPS
                      ? padded_tap(grid, length, below + (float)(i - 1), cubic[i])
                      : padded_tap(grid, length, below + (float)i, linear[i]);
}

/* The last point stands in for those that are missing. */
LITE_INLINE vf32 load_coordinates(const uint8_t *first, ptrdiff_t stride, size_t count) {
    uint32_t words[VF32_COUNT];
    LITE_UNROLL
    for (size_t i = 0; i < VF32_COUNT; i++)
        words[i] = load_word(first + lite_offset(lite_min(i, count - 1), stride), sizeof(float));
    return (vf32)vu32_from_words(words);
}

LITE_INLINE void find_vector(const lite_grid *grid, const uint8_t *points, size_t count,
                             int32_t *indices, float *weights, int per_axis) {
    vtap taps[MAX_TAPS], own[MAX_AXIS_TAPS];
    taps[0] = (vtap){.weight = vf32_splat(1)};
    int total = 1;
    for (int axis = 0; axis < grid->axes; axis++, total *= per_axis) {
        const float length = (float)grid->lengths[axis];
        const vf32 given =
            load_coordinates(points + axis * grid->axis_stride, grid->point_stride, count);
        axis_taps(grid, length, in_pixels(given, length, grid->units), per_axis, own);
        for (int t = total; t--;) {
            const vtap outer = {taps[t].index * grid->lengths[axis], taps[t].weight};
            LITE_UNROLL
            for (int i = 0; i < per_axis; i++)
                taps[t * per_axis + i] =
                    (vtap){outer.index + own[i].index, outer.weight * own[i].weight};
        }
    }
    for (int t = 0; t < total; t++) {
        vf32_store_first((float *)indices + (size_t)t * grid->tap_stride, (vf32)taps[t].index,
                         count);
        vf32_store_first(weights + (size_t)t * grid->tap_stride, taps[t].weight, count);
    }
}

LITE_INLINE void find_with(const lite_grid grid, const uint8_t *points, size_t count,
                           int32_t *indices, float *weights, int per_axis) {
    size_t i = 0;
    for (; i + VF32_COUNT <= count; i += VF32_COUNT)
        find_vector(&grid, points + lite_offset(i, grid.point_stride), VF32_COUNT, indices + i,
                    weights + i, per_axis);
    if (i < count)
        find_vector(&grid, points + lite_offset(i, grid.point_stride), count - i, indices + i,
                    weights + i, per_axis);
}

static void find_taps(const lite_grid *grid, const uint8_t *points, size_t count, int32_t *indices,
                      float *weights) {
    switch (grid->taps_per_axis) {
    case 1: find_with(*grid, points, count, indices, weights, 1); break;
    case 2: find_with(*grid, points, count, indices, weights, 2); break;
    default: find_with(*grid, points, count, indices, weights, MAX_AXIS_TAPS);
    }
}

/* ---- Bins, a few vectors of channels at a time ---- */

enum { VECTORS = 8, BLOCK = VECTORS * VF32_COUNT };

LITE_INLINE void pool_channels(const lite_bin *bin, const uint8_t *image, bool takes_max,
                               int vectors, size_t count, float *result) {
    vf32 pooled[VECTORS];
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) pooled[v] = vf32_splat(takes_max ? -INFINITY : 0);
    for (size_t r = 0; r < bin->row_count; r++)
        for (size_t c = 0; c < bin->column_count; c++) {
            const float *pixel =
                (const float *)(image + bin->rows[r].offset + bin->columns[c].offset);
            const vf32 weight = vf32_splat(bin->rows[r].weight * bin->columns[c].weight);
            LITE_UNROLL
            for (int v = 0; v < vectors; v++) {
                const vf32 x = vf32_load_first(pixel + v * VF32_COUNT, count, 0);
                pooled[v] =
                    takes_max ? vf32_max(pooled[v], x * weight) : vf32_fma(x, weight, pooled[v]);
            }
        }
    LITE_UNROLL
    for (int v = 0; v < vectors; v++) vf32_store_first(result + v * VF32_COUNT, pooled[v], count);
}

LITE_INLINE void pool_with(const lite_bin *bin, const uint8_t *image, bool takes_max,
                           size_t channels, float *result) {
    size_t i = 0;
    for (; i + BLOCK <= channels; i += BLOCK)
        pool_channels(bin, image + i * sizeof(float), takes_max, VECTORS, BLOCK, result + i);
    for (; i < channels; i += VF32_COUNT)
        pool_channels(bin, image + i * sizeof(float), takes_max, 1, channels - i, result + i);
}

static void pool_bin(const lite_bin *bin, const uint8_t *image, bool takes_max, size_t channels,
                     float *result) {
    if (takes_max && bin->row_count && bin->column_count)
        pool_with(bin, image, true, channels, result);
    else
        pool_with(bin, image, false, channels, result);
}

static const lite_sampling_functions functions = {find_taps, pool_bin};

const lite_kernel LITE_FOR_ISA(lite_sampling_kernels)[] = {
    LITE_KERNEL("sampling_fp32", "sampling", "fp32", "any", &functions),
    {{0}, NULL},
};
