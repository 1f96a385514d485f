lite_sources(reduce_step.c)
lite_steps(reduce)
lite_kernels(reduce folds.c ISAS portable avx2 neon)
