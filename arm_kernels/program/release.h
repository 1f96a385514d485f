/* Weights that kernels have packed need not stay in memory in their plain form too. Their pages
 * are given back while a file is loaded, as soon as no step is left that will read them. */
#pragma once

#include "program/program.h"

/* For a file's constants. NULL if they are too few to matter, or there is no memory. free() frees
 * it, once every program that was counted has been prepared. */
lite_constant_users *lite_constant_users_create(uint8_t *pool, size_t bytes);
/* All programs are counted before any is prepared, and are then prepared in the same order. */
void lite_count_constant_users(lite_constant_users *users, lite_program *program);
/* For a step that has just been prepared. */
void lite_release_packed_views(const lite_program *program, lite_program_step *step);
