/* A network's first layer often has three taps along each line of a plane. Its rows of A overlap,
 * so a tile loads each of their floats once, and its spans need no loop. */
#pragma once

#include "kernels/gemm/factors.h"
#include "kernels/gemm/tiles.h"

enum { TRIPLE = 3, MOST_TRIPLE_VECTORS = 4 };

/* The rows of a tile, which leaves registers for three rows of B; or 0 if there is none. */
LITE_INLINE int triple_rows(int vectors) {
#if defined(LITE_HALF) || defined(LITE_ISA_PORTABLE)
    return 0 * vectors;
#elif defined(VF32_HAS_LANE_FMA)
    return vectors == 2 ? 8 : vectors == 4 ? 4 : 0;
#elif defined(LITE_ISA_AVX512)
    return vectors <= 2 ? 8 : vectors <= MOST_TRIPLE_VECTORS ? 4 : 0;
#else
    return vectors <= 2 ? 8 / vectors : 0;
#endif
}

/* The sizes are constants. Each row of A starts `stride` floats after the one before. */
typedef struct {
    int rows, vectors, stride;
} triple_tile;

LITE_INLINE void add_triple(vreal *sums, const real *a, const real *b, triple_tile t) {
    vreal taps[TRIPLE][MOST_TRIPLE_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < TRIPLE * t.vectors; i++)
        taps[i / t.vectors][i % t.vectors] = vreal_load(b + i * VREAL_COUNT);
    const int length = (t.rows - 1) * t.stride + TRIPLE;
    factors loaded;
    LITE_UNROLL
    for (int i = 0; i < length; i++) {
        const int first = i - i % MOST_FACTORS, left = length - first;
        const factor_place at = {a + first, left < MOST_FACTORS ? left : MOST_FACTORS, i - first};
        if (i == first) load_factors(&loaded, at.a, at.count);
        LITE_UNROLL
        for (int row = 0; row < t.rows; row++) {
            const int tap = i - row * t.stride;
            if (tap >= 0 && tap < TRIPLE)
                add_multiple(sums + row * t.vectors, taps[tap], t.vectors, &loaded, at);
        }
    }
}

LITE_INLINE void add_triples(vreal *sums, const lite_product *p, const uint8_t *a,
                             const real *panel, triple_tile t) {
    for (const lite_span *span = p->spans, *end = span + p->span_count; span != end; span++) {
        prefetch(a + span->offset, p->next_a); /* the hardware loses track of so many lines */
        add_triple(sums, (const real *)(a + span->offset),
                   panel + span->k * (size_t)t.vectors * VREAL_COUNT, t);
    }
}
