lite_sources(rms_norm_step.c)
lite_kernels(rms_norm rms_norm.c ISAS portable avx2 neon)
