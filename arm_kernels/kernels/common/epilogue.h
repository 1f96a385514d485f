/* What convolutions and products do to each sum x before they store it:
 * activation(x + residual before) * gain + offset + residual after. */
#pragma once

#include "kernels/common/precision.h"

#include <math.h>

typedef struct {
    uint8_t *first;   /* NULL if there are no such rows */
    ptrdiff_t stride; /* in bytes */
} lite_rows;

static inline void *lite_row(lite_rows rows, size_t row) {
    return rows.first + lite_offset(row, rows.stride);
}

static inline lite_rows lite_rows_moved(lite_rows rows, ptrdiff_t bytes) {
    return (lite_rows){rows.first ? rows.first + bytes : NULL, rows.stride};
}

static inline lite_rows lite_rows_from(lite_rows rows, size_t row) {
    return lite_rows_moved(rows, lite_offset(row, rows.stride));
}

typedef struct {
    lite_activation activation;
    float a, b, gain, offset;
    lite_residual residual;
} lite_epilogue;

/* Reads the step's parameters from `first` on, which must agree with its optional view. */
static inline lite_status lite_epilogue_init(lite_epilogue *epilogue, const lite_program_step *step,
                                             int first, int residual_view) {
    const int64_t *params = step->params + first;
    *epilogue = (lite_epilogue){.activation = (lite_activation)params[LITE_EPILOGUE_ACTIVATION],
                                .a = lite_float_param(params[LITE_EPILOGUE_A]),
                                .b = lite_float_param(params[LITE_EPILOGUE_B]),
                                .gain = lite_float_param(params[LITE_EPILOGUE_GAIN]),
                                .offset = lite_float_param(params[LITE_EPILOGUE_OFFSET]),
                                .residual = (lite_residual)params[LITE_EPILOGUE_RESIDUAL]};
    /* Bounds that no half reaches must not overflow on their way into a vector. */
    if (lite_writes_halves(step) && epilogue->activation == LITE_ACTIVATION_CLAMP) {
        if (epilogue->a < -LITE_LARGEST_HALF) epilogue->a = -INFINITY;
        if (epilogue->b > LITE_LARGEST_HALF) epilogue->b = INFINITY;
    }
    return lite_require_presence(step, residual_view, epilogue->residual != LITE_RESIDUAL_NONE,
                                 first + LITE_EPILOGUE_RESIDUAL);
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
