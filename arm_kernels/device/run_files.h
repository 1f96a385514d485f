/* lite_run's inputs and outputs as files. These functions exit on any error. */
#pragma once

#include "device/flags.h"

/* Each argument is FILE or NAME:FILE. Returns the variant whose shapes the files have. */
size_t read_inputs(const lite_model *model, lite_context *context, const text_list *arguments,
                   lite_input *inputs);

/* Makes the folder and those above it. */
void make_folder(char *path);

void write_outputs(const char *folder, const lite_variant *variant, const lite_output *outputs);

/* Zeroed, and never NULL. */
void *new_array(size_t count, size_t bytes);
