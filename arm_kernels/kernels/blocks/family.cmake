lite_sources(block_gather_step.c block_matmul_step.c panels.c)
lite_kernels(block_floats float_tiles.c ISAS portable avx2 avx512 neon GCC_FLAGS -fno-schedule-insns)
lite_kernels(block_bytes byte_tiles.c ISAS portable avx2 avxvnni avx512vnni neon dotprod i8mm
             GCC_FLAGS -fno-schedule-insns)
