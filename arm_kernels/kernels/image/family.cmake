lite_sources(image_to_tensor.c)
lite_kernels(normalize normalize.c ISAS portable avx2 neon)
