lite_sources(arange_step.c flat_index_step.c gather_step.c nonzero_step.c scatter_step.c)
