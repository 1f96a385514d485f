lite_sources(arg_reduce_step.c)
lite_kernels(cast casts.c ISAS portable avx2 neon GCC_FLAGS -ftree-vectorize
             CLANG_FLAGS -fno-unroll-loops)
lite_kernels(search searches.c ISAS portable avx2 neon)
