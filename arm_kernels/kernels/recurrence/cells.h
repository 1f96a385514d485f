/* What a "recur" kernel does in one time step of a recurrent layer. */
#pragma once

#include "program/kinds.h"
#include "runtime/registry.h"

enum { LITE_PANEL_VECTORS = 4 };

/* One sequence at one time. Each gate has `units` floats, but `sums_stride` in `sums`. */
typedef struct {
    size_t units, sums_stride;
    const float *input, *input_bias, *sums, *sums_bias;
    float *hidden, *memory; /* the second is an LSTM's */
    float memory_limit;
} lite_cell_row;

typedef struct {
    size_t panel_width;
    /* Multiplies dense `states` [rows, units] by a `panel` [units, panel_width]. */
    void (*multiply)(float *sums, size_t row_stride, const float *states, size_t rows, size_t units,
                     const float *panel);
    /* A GRU's hidden state times its reset gate. */
    void (*reset)(float *dst, const lite_cell_row *row);
    /* Replaces the states. */
    void (*advance)(lite_cell cell, const lite_cell_row *row);
} lite_cell_functions;
