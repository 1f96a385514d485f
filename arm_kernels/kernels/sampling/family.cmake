lite_sources(grid_taps_step.c roi_align_step.c)
lite_kernels(sampling sampling.c ISAS portable avx2 neon)
