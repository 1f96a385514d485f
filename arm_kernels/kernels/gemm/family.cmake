lite_sources(gemm.c matmul_step.c panels.c regions.c)
# gcc's early scheduling hoists loads until a tile no longer fits the registers.
lite_kernels(gemm tiles.c ISAS portable avx2 avx512 neon
             HALF_ISAS portable avx2 avx512 neon fp16 GCC_FLAGS -fno-schedule-insns -fno-ivopts)
lite_kernels(dot dots.c ISAS portable avx2 neon HALF_ISAS portable avx2 neon fp16)
lite_kernels(quad quads.c ISAS avx512 HALF_ISAS avx512 GCC_FLAGS -fno-ivopts)
