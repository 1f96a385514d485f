lite_sources(winograd.c winograd_plan.c)
lite_kernels(winograd transforms.c ISAS portable avx2 avx512 neon
             HALF_ISAS portable avx2 avx512 neon fp16)
