lite_sources(permute.c)
