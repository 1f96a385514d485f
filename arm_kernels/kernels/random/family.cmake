lite_sources(bisect_step.c draw_step.c random_step.c)
lite_kernels(random random.c ISAS portable avx2 neon)
