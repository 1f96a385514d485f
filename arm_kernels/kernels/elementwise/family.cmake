lite_sources(elementwise_step.c)
lite_steps(elementwise)
lite_kernels(elementwise strips.c ISAS portable avx2 avx512 neon)
