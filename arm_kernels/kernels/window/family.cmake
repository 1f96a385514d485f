lite_sources(col2im_step.c sliding_steps.c)
# gcc's early scheduling hoists loads until a tile no longer fits the registers.
lite_kernels(taps taps.c ISAS portable avx2 avx512 neon
             HALF_ISAS portable avx2 avx512 neon fp16 GCC_FLAGS -fno-schedule-insns)
