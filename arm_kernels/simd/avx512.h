/* AVX-512, as far as the GEMM tiles need it. vec.h describes the types and avx2.h each operation.
 * It is written in the compiler's own vectors, so that CPUs without it can test the same tiles. */
#pragma once

#include <immintrin.h>

enum { VF32_COUNT = 16, GEMM_ROWS = 8, GEMM_VECTORS = 2 };

typedef float vf32 __attribute__((vector_size(VF32_COUNT * sizeof(float))));

LITE_INLINE vf32 vf32_splat(float x) {
    return (vf32){x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x};
}
LITE_INLINE void vf32_store(void *p, vf32 v) { memcpy(p, &v, sizeof v); }

LITE_INLINE vf32 vf32_load(const float *p) {
    vf32 v;
    memcpy(&v, p, sizeof v);
    return v;
}

LITE_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
#if defined(LITE_EMULATE_AVX512)
    return a * b + c;
#else
    return _mm512_fmadd_ps(a, b, c);
#endif
}
