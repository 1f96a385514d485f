/* A recurrent layer in one direction. Its last states serve as the current ones while it runs. */
#include "kernels/common/packing.h"
#include "kernels/recurrence/cells.h"

#include <string.h>

enum { MULTIPLIES_PER_BYTE = 2, GATE_COST = 16 };

typedef struct {
    const lite_cell_functions *kernel;
    lite_cell cell;
    size_t times, batch, units, gates;
    size_t gate_panels, padded_units; /* each gate has whole panels */
    size_t time_work;
    lite_packing packing;
} layer;

/* The products of some neighbouring gates at one time. */
typedef struct {
    const layer *layer;
    const float *states, *packed;
    float *sums;
    size_t first_panel;
    bool is_reversed;
} products;

static void pack_gate(const lite_program_step *step, uint8_t *const *data, size_t gate,
                      uint8_t *whole) {
    const layer *l = step->state;
    const ptrdiff_t *strides = step->views[RECURRENCE_WEIGHTS].strides;
    const uint8_t *weights = data[RECURRENCE_WEIGHTS] + lite_offset(gate, strides[0]);
    const size_t width = l->kernel->panel_width;
    float *packed = (float *)whole + gate * l->padded_units * l->units;
    for (size_t first = 0; first < l->padded_units; first += width)
        for (size_t k = 0; k < l->units; k++)
            for (size_t unit = first; unit < first + width; unit++)
                *packed++ = unit < l->units
                                ? *(const float *)(weights + lite_offset(unit, strides[1]) +
                                                   lite_offset(k, strides[2]))
                                : 0;
}

static void multiply_panels(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const products *p = argument;
    const layer *l = p->layer;
    for (size_t i = begin; i < end; i++) {
        const size_t panel = p->first_panel + (p->is_reversed ? begin + end - 1 - i : i);
        const size_t column = panel * l->kernel->panel_width;
        l->kernel->multiply(p->sums + column, l->gates * l->padded_units, p->states, l->batch,
                            l->units, p->packed + column * l->units);
    }
}

static void multiply_gates(const lite_call *call, products p, const float *states, size_t first,
                           size_t count) {
    p.states = states;
    p.first_panel = first * p.layer->gate_panels;
    lite_job_loop(call->job, count * p.layer->gate_panels, p.layer->time_work, multiply_panels, &p);
}

static lite_cell_row row_at(const lite_call *call, const float *sums, size_t time, size_t b) {
    const layer *l = call->step->state;
    const size_t width = l->gates * l->units;
    const float *biases = (const float *)call->data[RECURRENCE_BIASES];
    float *memory = (float *)call->data[RECURRENCE_LAST_MEMORY];
    return (lite_cell_row){
        .units = l->units,
        .sums_stride = l->padded_units,
        .input = (const float *)call->data[LITE_INPUT] + (time * l->batch + b) * width,
        .input_bias = biases,
        .sums = sums + b * l->gates * l->padded_units,
        .sums_bias = biases + width,
        .hidden = (float *)call->data[RECURRENCE_LAST_HIDDEN] + b * l->units,
        .memory = memory ? memory + b * l->units : NULL,
        .memory_limit = lite_float_param(call->step->params[RECURRENCE_MEMORY_LIMIT])};
}

static bool is_within(const lite_call *call, size_t time, size_t b) {
    const float *lengths = (const float *)call->data[RECURRENCE_LENGTHS];
    return !lengths || (double)time < lengths[b];
}

/* An empty sequence ends with zeros. */
static void start_states(const lite_call *call, int current, int first) {
    const layer *l = call->step->state;
    float *states =
        memmove(call->data[current], call->data[first], l->batch * l->units * sizeof(float));
    for (size_t b = 0; b < l->batch; b++)
        if (!is_within(call, 0, b)) memset(states + b * l->units, 0, l->units * sizeof(float));
}

static lite_status run(const lite_call *call) {
    const layer *l = call->step->state;
    const size_t area = l->batch * l->units, row_bytes = l->units * sizeof(float);
    float *result = (float *)call->data[LITE_RESULT],
          *hidden = (float *)call->data[RECURRENCE_LAST_HIDDEN];
    float *sums = (float *)(call->shared_scratch + (l->packing.constant ? 0 : l->packing.bytes));
    float *resets = sums + l->batch * l->gates * l->padded_units;
    const float *packed = (const float *)lite_packed(&l->packing, call);
    lite_pack_unless_constant(&l->packing, call);
    start_states(call, RECURRENCE_LAST_HIDDEN, RECURRENCE_HIDDEN);
    if (l->cell == LITE_CELL_LSTM) start_states(call, RECURRENCE_LAST_MEMORY, RECURRENCE_MEMORY);

    for (size_t done = 0; done < l->times; done++) {
        const size_t time = call->step->params[RECURRENCE_BACKWARDS] ? l->times - 1 - done : done;
        /* Each time begins with the weights that the last one left in the cache. */
        const products p = {.layer = l, .packed = packed, .sums = sums, .is_reversed = done % 2};
        multiply_gates(call, p, hidden, 0, l->gates - (l->cell == LITE_CELL_GRU));
        if (l->cell == LITE_CELL_GRU) {
            for (size_t b = 0; b < l->batch; b++) {
                const lite_cell_row row = row_at(call, sums, time, b);
                l->kernel->reset(resets + b * l->units, &row);
            }
            multiply_gates(call, p, resets, l->gates - 1, 1);
        }
        for (size_t b = 0; b < l->batch; b++) {
            const lite_cell_row row = row_at(call, sums, time, b);
            float *output = result + time * area + b * l->units;
            if (is_within(call, time, b)) {
                l->kernel->advance(l->cell, &row);
                memcpy(output, row.hidden, row_bytes);
            } else {
                memset(output, 0, row_bytes);
            }
        }
    }
    return LITE_OK;
}

static lite_status check_views(const lite_program_step *step, const layer *l) {
    const bool remembers = l->cell == LITE_CELL_LSTM;
    lite_status status = lite_require_length(step, RECURRENCE_WEIGHTS, 0, l->gates);
    if (!status) status = lite_require_length(step, LITE_INPUT, 2, l->gates * l->units);
    if (!status)
        status = lite_require_presence(step, RECURRENCE_MEMORY, remembers, RECURRENCE_CELL);
    return status ? status
                  : lite_require_presence(step, RECURRENCE_LAST_MEMORY, remembers, RECURRENCE_CELL);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    layer *l = lite_new_state(step, sizeof *l);
    if (!l) return lite_no_memory();
    const size_t *shape = step->views[LITE_RESULT].shape;
    *l = (layer){.cell = (lite_cell)step->params[RECURRENCE_CELL],
                 .times = shape[0],
                 .batch = shape[1],
                 .units = shape[2]};
    l->gates = l->cell == LITE_CELL_LSTM ? 4 : l->cell == LITE_CELL_RNN ? 1 : 3;
    lite_status status = check_views(step, l);
    if (status) return status;
    l->kernel = lite_choose_kernel_for(step, context, "recur", l->units / LITE_PANEL_VECTORS);
    l->gate_panels = lite_divide_up(l->units, l->kernel->panel_width);
    l->padded_units = l->gate_panels * l->kernel->panel_width;

    const size_t gate_bytes = lite_capped_product(l->padded_units, sizeof(float));
    const size_t sums_bytes =
        lite_capped_product(gate_bytes, lite_capped_product(l->batch, l->gates + 1));
    const size_t packed_bytes = lite_capped_product(gate_bytes, l->gates * l->units);
    if (lite_max(sums_bytes, packed_bytes) > PTRDIFF_MAX / 4) return lite_no_memory();
    l->time_work =
        lite_capped_product(l->batch, packed_bytes / sizeof(float) / MULTIPLIES_PER_BYTE);
    step->work = lite_capped_product(
        l->times, lite_max(l->time_work, lite_capped_product(sums_bytes, GATE_COST)));
    l->packing =
        (lite_packing){RECURRENCE_WEIGHTS, RECURRENCE_WEIGHTS, packed_bytes, l->gates, pack_gate};
    const size_t form[] = {l->kernel->panel_width, l->gates, l->units};
    status = lite_packing_prepare(&l->packing, step, form, sizeof form);
    step->shared_scratch += sums_bytes;
    return status;
}

const lite_step_functions lite_recurrence_step = {prepare, run};
