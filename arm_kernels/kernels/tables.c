/* One instruction set's kernels, in order of preference. Compiled once per set. */
#include "runtime/registry.h"
#include "simd/vec.h"

#define TABLE(name) LITE_FOR_ISA(lite_##name##_kernels)

extern const lite_kernel TABLE(runs)[], TABLE(interleave)[], TABLE(transpose)[], TABLE(strided)[],
    TABLE(normalize)[], TABLE(elementwise)[], TABLE(reduce)[], TABLE(gemm)[], TABLE(taps)[],
    TABLE(rows)[];

const lite_kernel *const LITE_FOR_ISA(lite_tables)[] = {
    TABLE(gemm),
#if !defined(LITE_ISA_AVX512) /* the rest is bound by memory, and left to AVX2 */
    TABLE(runs),
#if defined(VEC_LANES)
    TABLE(interleave),
    TABLE(transpose),
#else
    TABLE(strided),
#endif
    TABLE(normalize),
    TABLE(elementwise),
    TABLE(reduce),
    TABLE(taps),
    TABLE(rows),
#endif
    NULL,
};
