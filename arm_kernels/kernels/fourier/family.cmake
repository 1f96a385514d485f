lite_sources(fft.c fourier_step.c)
lite_kernels(butterflies butterflies.c ISAS portable avx2 neon)
