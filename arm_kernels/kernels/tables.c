/* One instruction set's kernels, in order of preference. Compiled once per set. */
#include "runtime/registry.h"
#include "simd/vec.h"

#define TABLE(name) LITE_FOR_ISA(lite_##name##_kernels)

extern const lite_kernel TABLE(runs)[], TABLE(interleave)[], TABLE(transpose)[], TABLE(strided)[],
    TABLE(normalize)[];

const lite_kernel *const LITE_FOR_ISA(lite_tables)[] = {
    TABLE(runs),
#if defined(VEC_LANES)
    TABLE(interleave), TABLE(transpose),
#else
    TABLE(strided),
#endif
    TABLE(normalize),  NULL,
};
