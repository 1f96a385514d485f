lite_sources(col2im_step.c taps_step.c)
lite_steps(col2im depthwise pool)
lite_kernels(taps taps.c ISAS portable avx2 neon)
