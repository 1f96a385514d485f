lite_sources(nms.c nms_step.c top_k.c)
lite_steps(nms top_k)
lite_kernels(ranking sieves.c ISAS portable avx2 neon)
