/* Threefry-2x32 with 20 rounds (Salmon and others, 2011), which only adds, rotates and XORs, and
 * the Box-Muller transform. No product is fused with a sum, as not all CPUs can. Compiled once per
 * instruction set. */
#include "kernels/random/random.h"
#include "simd/vec.h"

enum { HALF = LITE_RANDOM_BLOCK / 2, VECTORS = HALF / VF32_COUNT, ROUNDS = 20 };
_Static_assert(HALF % VF32_COUNT == 0, "half a block is whole vectors");

typedef struct {
    vu32 first, second;
} vpair;

/* The vectors go through each round together, as one alone would wait for itself. */
LITE_INLINE void scramble(vpair pairs[VECTORS], const uint32_t key[2]) {
    static const int ROTATIONS[] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t keys[] = {key[0], key[1], key[0] ^ key[1] ^ 0x1bd11bda};
    LITE_UNROLL
    for (int round = 0; round <= ROUNDS; round++) {
        LITE_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            vpair *p = &pairs[v];
            if (round % 4 == 0) {
                p->first += keys[round / 4 % 3];
                p->second += keys[(round / 4 + 1) % 3] + (uint32_t)round / 4;
            }
            if (round == ROUNDS) continue;
            const int bits = ROTATIONS[round % 8];
            p->first += p->second;
            p->second = (p->second << bits | p->second >> (32 - bits)) ^ p->first;
        }
    }
}

LITE_INLINE vf32 floats_of(vi32 x) { return __builtin_convertvector(x, vf32); }

/* From 0 to just under 1. */
LITE_INLINE vf32 fraction_of(vu32 bits) { return floats_of((vi32)(bits >> 8)) * 0x1p-24f; }

/* For x from 2^-24 to 1, by the series of 2 atanh. */
LITE_INLINE vf32 logarithm(vf32 x) {
    const vi32 root_half = (vi32)vf32_splat(0.707106781f), offset = (vi32)x - root_half;
    const vf32 m = (vf32)((offset & 0x7fffff) + root_half);
    const vf32 s = vf32_div(m - 1, m + 1), z = s * s;
    const vf32 series = (((z * (2 / 9.0f) + 2 / 7.0f) * z + 2 / 5.0f) * z + 2 / 3.0f) * z + 2;
    return floats_of(offset >> 23) * 0.693147181f + s * series;
}

/* For angles up to a quarter of a turn, by Taylor's series. */
LITE_INLINE vf32 sine(vf32 x) {
    const vf32 z = x * x;
    const vf32 tail = (z * (-1 / 39916800.0f) + 1 / 362880.0f) * z - 1 / 5040.0f;
    return ((tail * z + 1 / 120.0f) * z - 1 / 6.0f) * z * x + x;
}

/* The second word's high bits give an angle in the first quadrant, and its lowest two the signs. */
LITE_INLINE void make_normal(vpair bits, vf32 values[2]) {
    const vf32 radius = vf32_sqrt(logarithm(1 - fraction_of(bits.first)) * -2);
    const vf32 share = fraction_of(bits.second);
    values[0] = (vf32)((vu32)(radius * sine((1 - share) * 1.57079633f)) ^ bits.second << 31);
    values[1] = (vf32)((vu32)(radius * sine(share * 1.57079633f)) ^ (bits.second >> 1) << 31);
}

static void fill(const lite_random_numbers *given, uint64_t first_block, size_t blocks,
                 float *result) {
    const lite_random_numbers numbers = *given;
    vu32 lanes = {0};
    for (uint32_t i = 0; i < VF32_COUNT; i++) lanes[i] = i;
    for (size_t block = 0; block < blocks; block++, result += LITE_RANDOM_BLOCK) {
        const uint64_t counter = (first_block + block) * HALF;
        vpair pairs[VECTORS];
        LITE_UNROLL
        for (uint32_t v = 0; v < VECTORS; v++)
            pairs[v] = (vpair){lanes + ((uint32_t)counter + v * VF32_COUNT),
                               (vu32){0} + (uint32_t)(counter >> 32)};
        scramble(pairs, numbers.key);
        LITE_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            vf32 values[] = {fraction_of(pairs[v].first), fraction_of(pairs[v].second)};
            if (numbers.is_normal) make_normal(pairs[v], values);
            vf32_store(result + v * VF32_COUNT, values[0] * numbers.gain + numbers.offset);
            vf32_store(result + v * VF32_COUNT + HALF, values[1] * numbers.gain + numbers.offset);
        }
    }
}

static const lite_random_functions functions = {fill};

const lite_kernel LITE_FOR_ISA(lite_random_kernels)[] = {
    LITE_KERNEL("random_fp32", "random", "fp32", "any", &functions),
    {{0}, NULL},
};
