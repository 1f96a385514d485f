/* AVX-512's tiles on vectors of half the width, for layers with few outputs. */
#undef LITE_ISA_AVX512
#define LITE_ISA_AVX2
#include "kernels/quantized/byte_tiles.h"

const lite_kernel LITE_FOR_ISA(lite_qgemm_narrow_kernels)[] = {
    LITE_KERNEL("qgemm_narrow", "qgemm", "int8", "NHWC", &functions),
    {{0}},
};
