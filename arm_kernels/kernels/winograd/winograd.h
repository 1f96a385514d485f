/* 3x3 convolution at stride 1 by Winograd's algorithm, in the terms of common/squares.h. Squares
 * that would come out inexact are computed directly. */
#pragma once

#include "kernels/common/squares.h"
#include "kernels/gemm/gemm.h"
#include "kernels/winograd/transforms.h"

/* The inputs whose weights are transformed at a time. A power of two would crowd cache sets. */
enum { LITE_WINOGRAD_SLICE = 72 };
enum { LITE_WINOGRAD_MOST_BATCHED = 256 };

/* The state of a convolution that uses it. */
typedef struct {
    lite_gemm gemm;
    const lite_winograd_functions *kernel;
    lite_squares squares;
    size_t sweep_panels; /* of stored weights, which stay in L1 for a batch */
    lite_cut batches;    /* of the squares of all images; each is transformed at one time */
    const uint8_t *taps; /* [panel][slice][tap][input][slot] */
    /* Transformed weights, [point][panel][input][slot]. If they would be too large, they are not
     * stored but made in L1 as they are needed. */
    bool stores_weights;
    const uint8_t *weights;
    float input_limit; /* negative if the weights rule out even zeros */
    size_t point_elements;
} lite_winograd;

/* Whether the algorithm applies and is the faster. The state's `gemm` has been initialised. */
bool lite_winograd_choose(lite_program_step *step, const lite_context *context);
lite_status lite_winograd_prepare(lite_program_step *step, const lite_context *context);
lite_status lite_winograd_run(const lite_call *call);
