/* Casts by way of a block of int32. Compiled once per instruction set.
 * Compilers vectorise integer loops of constant length at -O2. */
#include "kernels/numbers/dense_casts.h"

#include "simd/functions.h"

enum { BLOCK = 32, VECTORS = BLOCK / VF32_COUNT };

typedef union {
    int32_t lanes[BLOCK];
    vi32 vectors[VECTORS];
} block;

static size_t to_floats(lite_number_type type, void *dst, const void *src, size_t count) {
    size_t done = 0;
    for (block b; done + BLOCK <= count; done += BLOCK) {
        if (type == LITE_NUMBER_UINT8) {
            for (size_t i = 0; i < BLOCK; i++) b.lanes[i] = ((const uint8_t *)src + done)[i];
        } else if (type == LITE_NUMBER_INT32) {
            for (size_t i = 0; i < BLOCK; i++) b.lanes[i] = ((const int32_t *)src + done)[i];
        } else {
            const uint64_t *wide = (const uint64_t *)src + done;
            uint64_t excess = 0;
            for (size_t i = 0; i < BLOCK; i++)
                b.lanes[i] = (int32_t)wide[i], excess |= wide[i] + 0x80000000u;
            if (excess >> 32) break;
        }
        LITE_UNROLL
        for (size_t v = 0; v < VECTORS; v++)
            vf32_store((float *)dst + done + v * VF32_COUNT,
                       __builtin_convertvector(b.vectors[v], vf32));
    }
    return done;
}

static bool are_small(const float *values) {
    vi32 small = (vi32){0} - 1;
    LITE_UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        small &= (vi32)vf32_below(vf32_abs(vf32_load(values + v * VF32_COUNT)), 0x1p31f);
    return vf32_all((vf32)small);
}

static size_t from_floats(lite_number_type type, void *dst, const void *src, size_t count) {
    const float *values = src;
    size_t done = 0;
    for (block b; done + BLOCK <= count && are_small(values + done); done += BLOCK) {
        LITE_UNROLL
        for (size_t v = 0; v < VECTORS; v++)
            b.vectors[v] = __builtin_convertvector(vf32_load(values + done + v * VF32_COUNT), vi32);
        if (type == LITE_NUMBER_UINT8)
            for (size_t i = 0; i < BLOCK; i++) ((uint8_t *)dst + done)[i] = (uint8_t)b.lanes[i];
        else if (type == LITE_NUMBER_INT32)
            for (size_t i = 0; i < BLOCK; i++) ((int32_t *)dst + done)[i] = b.lanes[i];
        else
            for (size_t i = 0; i < BLOCK; i++) ((int64_t *)dst + done)[i] = b.lanes[i];
    }
    return done;
}

static const lite_cast_functions functions = {to_floats, from_floats};

const lite_kernel LITE_FOR_ISA(lite_cast_kernels)[] = {
    LITE_KERNEL("cast", "cast", "any", "any", &functions),
    {{0}, NULL},
};
