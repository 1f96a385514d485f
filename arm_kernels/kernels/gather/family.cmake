lite_sources(gather_step.c)
lite_steps(gather)
