/* Evenly spaced numbers. */
#include "kernels/numbers/numbers.h"

enum { BLOCK = 16 };

/* A vector that every CPU has. */
typedef uint64_t pair __attribute__((vector_size(2 * sizeof(uint64_t))));

LITE_INLINE void write_block(const lite_call *call, size_t first, int count, lite_dtype type) {
    const size_t width = lite_width_of(type);
    uint8_t *result = call->data[LITE_RESULT] + first * width;
    if (lite_is_real(type)) {
        const double start = lite_real_at(call->data[LITE_INPUT], 0, type);
        const double delta = lite_real_at(call->data[ARANGE_DELTA], 0, type);
        for (int i = 0; i < count; i++)
            lite_set_real(result, (size_t)i, type, start + ((double)first + i) * delta);
        return;
    }
    const uint64_t delta = lite_unsigned_at(call->data[ARANGE_DELTA], 0, width);
    const uint64_t start = lite_unsigned_at(call->data[LITE_INPUT], 0, width) + first * delta;
    if (width == sizeof(uint64_t) && count == BLOCK) {
        pair bits = {start, start + delta};
        LITE_UNROLL
        for (int i = 0; i < BLOCK; i += 2, bits += 2 * delta)
            memcpy(result + i * width, &bits, sizeof bits);
        return;
    }
    uint64_t bits = start;
    for (int i = 0; i < count; i++, bits += delta) lite_set_bits(result, (size_t)i, width, bits);
}

LITE_INLINE void write_as(const lite_call *call, size_t begin, size_t end, lite_dtype type) {
    for (; begin + BLOCK <= end; begin += BLOCK) write_block(call, begin, BLOCK, type);
    write_block(call, begin, (int)(end - begin), type);
}

static void write_numbers(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    switch (call->step->views[LITE_RESULT].dtype) {
    case LITE_FLOAT32: write_as(call, begin, end, LITE_FLOAT32); break;
    case LITE_FLOAT64: write_as(call, begin, end, LITE_FLOAT64); break;
    case LITE_INT32:
    case LITE_UINT32: write_as(call, begin, end, LITE_INT32); break;
    default: write_as(call, begin, end, LITE_INT64);
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, call->step->views[LITE_RESULT].shape[0], write_numbers);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    const lite_view *result = &step->views[LITE_RESULT];
    step->kernel = "arange";
    step->work = result->shape[0] * result->element_bytes;
    return LITE_OK;
}

const lite_step_functions lite_arange_step = {prepare, run};
