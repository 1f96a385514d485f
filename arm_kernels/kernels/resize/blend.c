/* Blends in fp32, from and to fp32, fp16 or bytes. Compiled once per instruction set. */
#include "kernels/resize/blend.h"
#include "kernels/numbers/numbers.h"
#include "simd/functions.h"
#include "simd/halves.h"
#include "simd/lanes.h"
#include "simd/partial.h"
#include "simd/permute.h"

enum { VIEWS = BLEND_WEIGHTS + 1, VECTORS = 4, ALL_LANES = (1 << VF32_COUNT) - 1 };

typedef struct {
    lite_dtype result, input;
} dtypes;

/* ---- Up to a vector of neighbours ---- */

LITE_INLINE void copy_lanes(void *to, const void *from, size_t count, size_t width) {
    if (count >= VF32_COUNT)
        memcpy(to, from, VF32_COUNT * width);
    else
        copy_few(to, from, count, VF32_COUNT, width);
}

/* The elements are in the low bits. */
LITE_INLINE vf32 floats_of_bytes(vu32 bits, lite_dtype type) {
    const int32_t bias = type == LITE_INT8 ? 128 : 0;
    return __builtin_convertvector(((vi32)bits ^ bias) - bias, vf32);
}

LITE_INLINE vf32 load(const uint8_t *p, size_t count, lite_dtype type) {
    if (type == LITE_FLOAT32) return vf32_load_first((const float *)p, count, 0);
    if (type == LITE_FLOAT16) {
        vhalves halves = {0};
        copy_lanes(&halves, p, count, sizeof(uint16_t));
        return vf32_from_halves(halves);
    }
    uint8_t bytes[VF32_COUNT] = {0};
    copy_lanes(bytes, p, count, 1);
    return floats_of_bytes(vu32_from_bytes(bytes), type);
}

/* Bytes are rounded to the nearest, and saturate. */
LITE_INLINE void store(uint8_t *p, vf32 v, size_t count, lite_dtype type) {
    if (type == LITE_FLOAT32) {
        vf32_store_first((float *)p, v, count);
    } else if (type == LITE_FLOAT16) {
        const vhalves halves = vf32_to_halves(v);
        copy_lanes(p, &halves, count, sizeof(uint16_t));
    } else {
        const float low = type == LITE_INT8 ? INT8_MIN : 0;
        const vf32 within = vf32_clamp(v, vf32_splat(low), vf32_splat(low + UINT8_MAX));
        uint8_t bytes[VF32_COUNT];
        vu32_store_bytes(bytes, (vu32)vf32_add(within, vf32_splat(ROUNDER)));
        copy_lanes(p, bytes, count, 1);
    }
}

/* ---- Across the picked axis: neighbours share their taps ---- */

/* `count` elements from the `first` of a row, in that many vectors. */
LITE_INLINE void blend_across(const lite_blend *b, uint8_t *const *at, size_t first, size_t count,
                              int vectors, dtypes types) {
    const size_t width = lite_width_of(types.input), result_width = lite_width_of(types.result);
    vf32 sums[VECTORS] = {0};
    for (size_t tap = 0; tap < b->taps; tap++) {
        const uint8_t *source =
            at[LITE_INPUT] + lite_tap_offset(b, at[BLEND_INDEX], tap) + first * width;
        const vf32 weight =
            vf32_splat(*(const float *)(at[BLEND_WEIGHTS] + lite_offset(tap, b->weight_stride)));
        LITE_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = vf32_fma(load(source + v * VF32_COUNT * width, count, types.input), weight,
                               sums[v]);
    }
    LITE_UNROLL
    for (int v = 0; v < vectors; v++)
        store(at[LITE_RESULT] + (first + v * VF32_COUNT) * result_width, sums[v], count,
              types.result);
}

LITE_INLINE void blend_tile_across(const lite_blend *b, const lite_tile *tile, dtypes types) {
    const size_t cols = tile->cols, block = VECTORS * VF32_COUNT;
    for (size_t row = 0; row < tile->rows; row++) {
        uint8_t *at[VIEWS];
        LITE_UNROLL
        for (int v = 0; v < VIEWS; v++) at[v] = lite_tile_row(&b->loops, tile, v, row);
        size_t i = 0;
        for (; i + block <= cols; i += block) blend_across(b, at, i, block, VECTORS, types);
        if (cols < VF32_COUNT)
            blend_across(b, at, 0, cols, 1, types);
        else
            for (; i < cols; i += VF32_COUNT)
                blend_across(b, at, lite_min(i, cols - VF32_COUNT), VF32_COUNT, 1, types);
    }
}

/* ---- Along it: neighbours have taps of their own, and rows share those ---- */

LITE_INLINE vf32 gathered(const uint8_t *row, const ptrdiff_t *offsets, lite_dtype type) {
    uint32_t words[VF32_COUNT];
    LITE_UNROLL
    for (int i = 0; i < VF32_COUNT; i++)
        words[i] = (uint32_t)lite_unsigned_at(row + offsets[i], 0, lite_width_of(type));
    const vu32 bits = vu32_from_words(words);
    if (type == LITE_FLOAT16) return vf32_from_halves(__builtin_convertvector(bits, vhalves));
    return type == LITE_FLOAT32 ? (vf32)bits : floats_of_bytes(bits, type);
}

/* One vector of each of LITE_BLEND_ROWS rows. Where an axis grows, a tap's elements lie in one
 * vector of the input. */
LITE_INLINE void blend_along(const lite_blend *b, const lite_tile *tile, const size_t *rows,
                             size_t first, dtypes types) {
    const size_t width = lite_width_of(types.input);
    const bool has_vectors = b->input_stride == (ptrdiff_t)width && b->last >= VF32_COUNT - 1;
    vf32 sums[LITE_BLEND_ROWS] = {0};
    for (size_t tap = 0; tap < b->taps; tap++) {
        const uint32_t *indices =
            (const uint32_t *)(tile->corner[BLEND_INDEX] + lite_offset(tap, b->index_stride)) +
            first;
        const vf32 weights = vf32_load(
            (const float *)(tile->corner[BLEND_WEIGHTS] + lite_offset(tap, b->weight_stride)) +
            first);
        const uint32_t base = (uint32_t)lite_min(indices[0], b->last - (VF32_COUNT - 1));
        vu32 lanes;
        memcpy(&lanes, indices, sizeof lanes);
        lanes -= base;
        if (has_vectors && vf32_mask_bits((vf32)(lanes < VF32_COUNT)) == ALL_LANES) {
            LITE_UNROLL
            for (int r = 0; r < LITE_BLEND_ROWS; r++) {
                const uint8_t *row = lite_tile_row(&b->loops, tile, LITE_INPUT, rows[r]);
                const vf32 near = load(row + base * width, VF32_COUNT, types.input);
                sums[r] = vf32_fma(vf32_permute(near, lanes), weights, sums[r]);
            }
            continue;
        }
        ptrdiff_t offsets[VF32_COUNT];
        LITE_UNROLL
        for (int i = 0; i < VF32_COUNT; i++)
            offsets[i] = lite_tap_offset(b, (const uint8_t *)(indices + i), 0);
        LITE_UNROLL
        for (int r = 0; r < LITE_BLEND_ROWS; r++) {
            const uint8_t *row = lite_tile_row(&b->loops, tile, LITE_INPUT, rows[r]);
            sums[r] = vf32_fma(gathered(row, offsets, types.input), weights, sums[r]);
        }
    }
    LITE_UNROLL
    for (int r = 0; r < LITE_BLEND_ROWS; r++)
        store(lite_tile_row(&b->loops, tile, LITE_RESULT, rows[r]) +
                  first * lite_width_of(types.result),
              sums[r], VF32_COUNT, types.result);
}

/* The last row and the last vector are done again where too few remain. */
LITE_INLINE void blend_tile_along(const lite_blend *b, const lite_tile *tile, dtypes types) {
    for (size_t top = 0; top < tile->rows; top += LITE_BLEND_ROWS) {
        size_t rows[LITE_BLEND_ROWS];
        LITE_UNROLL
        for (int r = 0; r < LITE_BLEND_ROWS; r++) rows[r] = lite_min(top + r, tile->rows - 1);
        for (size_t i = 0; i < tile->cols; i += VF32_COUNT)
            blend_along(b, tile, rows, lite_min(i, tile->cols - VF32_COUNT), types);
    }
}

/* ---- The choice ---- */

LITE_NOINLINE void blend_singly(const lite_blend *b, const lite_tile *tile) {
    for (size_t row = 0; row < tile->rows; row++)
        for (size_t col = 0; col < tile->cols; col++) {
            uint8_t *at[VIEWS];
            lite_tile_element(&b->loops, tile, VIEWS, row, col, at);
            blend_across(b, at, 0, 1, 1, (dtypes){b->result_type, b->input_type});
        }
}

/* Copies of the arguments stay in registers, as no store can change them. */
LITE_INLINE void blend_tile_as(const lite_blend *blend, const lite_tile *shared, dtypes types) {
    const lite_blend b = *blend;
    const lite_tile tile = *shared;
    const ptrdiff_t *input = b.loops.strides[LITE_INPUT], *index = b.loops.strides[BLEND_INDEX],
                    *weights = b.loops.strides[BLEND_WEIGHTS];
    const bool is_dense = b.loops.strides[LITE_RESULT][0] == (ptrdiff_t)lite_width_of(types.result);
    if (is_dense && input[0] == (ptrdiff_t)lite_width_of(types.input) && !index[0] && !weights[0])
        blend_tile_across(&b, &tile, types);
    else if (is_dense && !input[0] && index[0] == sizeof(int32_t) && weights[0] == sizeof(float) &&
             !index[1] && !weights[1] && tile.cols >= VF32_COUNT)
        blend_tile_along(&b, &tile, types);
    else
        blend_singly(blend, shared);
}

static void blend_tile(const lite_blend *b, const lite_tile *tile) {
    if (b->result_type == LITE_FLOAT32 && b->input_type == LITE_FLOAT32)
        blend_tile_as(b, tile, (dtypes){LITE_FLOAT32, LITE_FLOAT32});
    else if (b->result_type == LITE_FLOAT16 && b->input_type == LITE_FLOAT16)
        blend_tile_as(b, tile, (dtypes){LITE_FLOAT16, LITE_FLOAT16});
    else if (b->result_type == LITE_UINT8 && b->input_type == LITE_FLOAT32)
        blend_tile_as(b, tile, (dtypes){LITE_UINT8, LITE_FLOAT32});
    else if (b->result_type == LITE_INT8 && b->input_type == LITE_FLOAT32)
        blend_tile_as(b, tile, (dtypes){LITE_INT8, LITE_FLOAT32});
    else
        blend_tile_as(b, tile, (dtypes){b->result_type, b->input_type});
}

static const lite_blend_functions functions = {blend_tile};

const lite_kernel LITE_FOR_ISA(lite_blend_kernels)[] = {
    LITE_KERNEL("blend", "blend", "any", "any", &functions),
    {{0}, NULL},
};
