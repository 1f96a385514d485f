#include "kernels/quantized/byte_tiles.h"

const lite_kernel LITE_FOR_ISA(lite_qgemm_bytes_kernels)[] = {
    LITE_KERNEL("qgemm_bytes", "qgemm", "int8", "NHWC", &functions),
    {{0}},
};
