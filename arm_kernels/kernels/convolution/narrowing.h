/* The input of a convolution in fp16 whose image is a few channels of fp32, as a model's first is.
 * Its lines are narrowed and interleaved a band at a time, so the image never exists in halves. */
#pragma once

#include "kernels/common/window.h"

enum { LITE_NARROWED_LINES = 8 }; /* the most that a band of results has */

typedef struct lite_narrowing lite_narrowing;
extern const size_t lite_narrowing_bytes;

static inline bool lite_narrows_input(const lite_program_step *step) {
    return step->views[LITE_INPUT].dtype != step->views[LITE_RESULT].dtype;
}

lite_status lite_narrowing_check(const lite_program_step *step);
/* The input as the GEMM finds it. */
lite_view lite_narrowed_view(const lite_view *image);
/* Adds to the step's scratch. `window` must last. */
lite_status lite_narrowing_prepare(lite_narrowing *narrowing, lite_program_step *step,
                                   const lite_window *window, const lite_context *context);
/* Narrows what a band of results reads, and returns where the narrowed view would start. */
uint8_t *lite_narrow_band(const lite_narrowing *narrowing, const lite_call *call,
                          const lite_area *band, uint8_t *scratch);
