lite_sources(arg_reduce_step.c cast_step.c integer_step.c numbers.c)
lite_steps(arg_reduce cast int_elementwise)
lite_kernels(cast dense_casts.c ISAS portable avx2 neon)
lite_kernels(search searches.c ISAS portable avx2 neon)
