lite_sources(blend_step.c taps_step.c)
lite_kernels(blend blend.c ISAS portable avx2 neon)
