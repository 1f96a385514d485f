lite_sources(conv_step.c narrowing.c)
