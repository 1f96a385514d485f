lite_sources(attention_step.c rotary_step.c)
lite_kernels(attention_tiles tiles.c ISAS portable avx2 avx512 neon GCC_FLAGS -fno-schedule-insns)
lite_kernels(attention_dots dots.c ISAS portable avx2 neon GCC_FLAGS -fno-schedule-insns)
lite_kernels(rotary rotary.c ISAS portable avx2 neon)
