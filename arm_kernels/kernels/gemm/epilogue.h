/* What convolutions do to each sum x before they store it:
 * activation(x + residual before) * gain + offset + residual after. */
#pragma once

#include "program/step.h"

/* A step's parameters are these, in this order. A residual is a view like the result. */
typedef struct {
    lite_activation activation;
    float a, b, gain, offset;
    lite_residual residual;
} lite_epilogue;

enum { LITE_EPILOGUE_PARAMS = 6 };

static inline bool lite_epilogue_init(lite_epilogue *epilogue, const int64_t *params) {
    if ((uint64_t)params[0] >= LITE_ACTIVATION_COUNT || (uint64_t)params[5] >= LITE_RESIDUAL_COUNT)
        return false;
    *epilogue = (lite_epilogue){(lite_activation)params[0],  lite_float_param(params[1]),
                                lite_float_param(params[2]), lite_float_param(params[3]),
                                lite_float_param(params[4]), (lite_residual)params[5]};
    return true;
}
