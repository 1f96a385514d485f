lite_sources(pointwise_steps.c qconv_step.c qconv_input.c qconv_run.c qconv_weights.c qpool_step.c dynamic.c)
lite_kernels(qrows rows.c ISAS portable avx2 neon avx512vnni)
lite_kernels(qdepthwise depthwise.c ISAS portable avx2 neon dotprod avx512vnni
             GCC_FLAGS -fno-schedule-insns -fno-ivopts)
lite_kernels(qsliding sliding.c ISAS avx512vnni GCC_FLAGS -fno-schedule-insns)
# gcc's early scheduling hoists loads until a tile no longer fits the registers.
lite_kernels(qgemm_bytes byte_tiles.c ISAS avx2 neon dotprod i8mm avxvnni avx512vnni
             GCC_FLAGS -fno-schedule-insns)
lite_kernels(qgemm_words word_tiles.c ISAS portable avx2 neon avxvnni avx512vnni
             GCC_FLAGS -fno-schedule-insns)
lite_kernels(qgemm_small small_weight_tiles.c ISAS avx2 GCC_FLAGS -fno-schedule-insns)
