lite_sources(frame_taps.c frame_to_tensor.c image_to_tensor.c placement.c)
lite_kernels(frame frame_lines.c ISAS portable avx2 avx512 neon)
lite_kernels(normalize normalize.c ISAS portable avx2 neon)
