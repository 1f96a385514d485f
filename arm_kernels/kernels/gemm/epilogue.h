/* What convolutions do to each sum x before they store it:
 * activation(x + residual before) * gain + offset + residual after. */
#pragma once

#include "program/step.h"

#include <math.h>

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

/* An epilogue without its residual, in the form that is applied to sums in their registers. */
typedef struct {
    enum {
        LITE_CURVE_NONE,
        LITE_CURVE_FLOOR,
        LITE_CURVE_CLAMP,
        LITE_CURVE_LEAKY,
        LITE_CURVE_GATE, /* x * clamp(a * x + b) + offset */
    } curve;
    bool is_scaled; /* by gain and offset, after the curve */
    float a, b, low, high, gain, offset;
} lite_cheap_epilogue;

/* False for activations that need more registers than a tile leaves. */
static inline bool lite_cheap_epilogue_init(lite_cheap_epilogue *cheap, const lite_epilogue *e) {
    const float gain = e->gain;
    *cheap = (lite_cheap_epilogue){
        LITE_CURVE_NONE, gain != 1 || e->offset != 0, e->a, e->b, e->a, e->b, gain, e->offset};
    switch (e->activation) {
    case LITE_ACTIVATION_NONE: return true;
    case LITE_ACTIVATION_LEAKY: cheap->curve = LITE_CURVE_LEAKY; return true;
    case LITE_ACTIVATION_CLAMP:
        cheap->curve = e->b == INFINITY ? LITE_CURVE_FLOOR : LITE_CURVE_CLAMP;
        return true;
    case LITE_ACTIVATION_HARD_SWISH:
        *cheap = (lite_cheap_epilogue){
            LITE_CURVE_GATE,     false, e->a * gain, e->b * gain, gain < 0 ? gain : 0,
            gain < 0 ? 0 : gain, 1,     e->offset};
        return isnormal(gain);
    default: return false;
    }
}
