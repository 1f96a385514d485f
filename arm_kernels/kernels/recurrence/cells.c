/* The products and gates of recurrent layers. Compiled once per instruction set. */
#include "kernels/recurrence/cells.h"

#include "simd/functions.h"
#include "simd/partial.h"

enum { VECTORS = LITE_PANEL_VECTORS, PANEL_WIDTH = VECTORS * VF32_COUNT, TILE_ROWS = 3 };

LITE_INLINE void multiply_tile(float *sums, size_t row_stride, const float *states, size_t rows,
                               size_t units, const float *panel) {
    vf32 tile[TILE_ROWS][VECTORS] = {0};
    for (size_t k = 0; k < units; k++, panel += PANEL_WIDTH) {
        LITE_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            const vf32 weights = vf32_load(panel + v * VF32_COUNT);
            LITE_UNROLL
            for (size_t r = 0; r < rows; r++)
                tile[r][v] =
                    vf32_accumulate(vf32_splat(states[r * units + k]), weights, tile[r][v]);
        }
    }
    LITE_UNROLL
    for (size_t r = 0; r < rows; r++) {
        LITE_UNROLL
        for (int v = 0; v < VECTORS; v++)
            vf32_store(sums + r * row_stride + v * VF32_COUNT, tile[r][v]);
    }
}

static void multiply(float *sums, size_t row_stride, const float *states, size_t rows, size_t units,
                     const float *panel) {
    for (size_t done; rows; rows -= done, sums += done * row_stride, states += done * units) {
        done = rows == TILE_ROWS + 1 ? 2 : lite_min(rows, TILE_ROWS); /* one row alone is slow */
        if (done == TILE_ROWS)
            multiply_tile(sums, row_stride, states, TILE_ROWS, units, panel);
        else if (done == 2)
            multiply_tile(sums, row_stride, states, 2, units, panel);
        else
            multiply_tile(sums, row_stride, states, 1, units, panel);
    }
}

/* These give a vector of units from the one numbered `i`, of which `count` exist. */

LITE_INLINE vf32 from_input(const lite_cell_row *row, size_t gate, size_t i, size_t count) {
    const size_t at = gate * row->units + i;
    return vf32_add(vf32_load_first(row->input + at, count, 0),
                    vf32_load_first(row->input_bias + at, count, 0));
}

LITE_INLINE vf32 from_state(const lite_cell_row *row, size_t gate, size_t i, size_t count) {
    return vf32_add(vf32_load(row->sums + gate * row->sums_stride + i),
                    vf32_load_first(row->sums_bias + gate * row->units + i, count, 0));
}

LITE_INLINE vf32 total(const lite_cell_row *row, size_t gate, size_t i, size_t count) {
    return vf32_add(from_input(row, gate, i, count), from_state(row, gate, i, count));
}

LITE_INLINE vf32 opening(const lite_cell_row *row, size_t gate, size_t i, size_t count) {
    return vf32_sigmoid(total(row, gate, i, count));
}

enum { UPDATE, RESET, PROPOSAL };
enum { ADMIT, EMIT, KEEP, CANDIDATE };

LITE_INLINE vf32 next_of_gru(lite_cell cell, const lite_cell_row *row, size_t i, size_t count) {
    vf32 recalled = from_state(row, PROPOSAL, i, count);
    if (cell == LITE_CELL_GRU_RESET_LAST)
        recalled = vf32_mul(recalled, opening(row, RESET, i, count));
    const vf32 proposed = vf32_tanh(vf32_add(from_input(row, PROPOSAL, i, count), recalled));
    const vf32 change = vf32_sub(vf32_load_first(row->hidden + i, count, 0), proposed);
    return vf32_fma(opening(row, UPDATE, i, count), change, proposed);
}

LITE_INLINE vf32 next_of_lstm(const lite_cell_row *row, size_t i, size_t count) {
    const vf32 admitted =
        vf32_mul(opening(row, ADMIT, i, count), vf32_tanh(total(row, CANDIDATE, i, count)));
    const vf32 sum = vf32_fma(opening(row, KEEP, i, count),
                              vf32_load_first(row->memory + i, count, 0), admitted);
    const vf32 memory =
        vf32_clamp(sum, vf32_splat(-row->memory_limit), vf32_splat(row->memory_limit));
    vf32_store_first(row->memory + i, memory, count);
    return vf32_mul(opening(row, EMIT, i, count), vf32_tanh(memory));
}

static void reset(float *dst, const lite_cell_row *row) {
    for (size_t i = 0; i < row->units; i += VF32_COUNT) {
        const size_t count = row->units - i;
        const vf32 hidden = vf32_load_first(row->hidden + i, count, 0);
        vf32_store_first(dst + i, vf32_mul(hidden, opening(row, RESET, i, count)), count);
    }
}

static void advance(lite_cell cell, const lite_cell_row *row) {
    for (size_t i = 0; i < row->units; i += VF32_COUNT) {
        const size_t count = row->units - i;
        const vf32 hidden = cell == LITE_CELL_LSTM  ? next_of_lstm(row, i, count)
                            : cell == LITE_CELL_RNN ? vf32_tanh(total(row, 0, i, count))
                                                    : next_of_gru(cell, row, i, count);
        vf32_store_first(row->hidden + i, hidden, count);
    }
}

static const lite_cell_functions functions = {PANEL_WIDTH, multiply, reset, advance};

const lite_kernel LITE_FOR_ISA(lite_cells_kernels)[] = {
    LITE_KERNEL("cells_fp32", "recur", "fp32", "any", &functions),
    {{0}, NULL},
};
