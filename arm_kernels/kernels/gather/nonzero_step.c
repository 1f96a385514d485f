/* Lists the positions of the true elements. It tests eight at a time, and visits only those. */
#include "program/step.h"

#include <string.h>

enum { GROUP = 64 };

/* Bit i is set if byte i of the word is not 0. */
static inline uint64_t true_bytes(uint64_t word) {
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f, gatherer = 0x0002040810204081;
    return ((((word & low_bits) + low_bits) | word) & ~low_bits) * gatherer >> 56;
}

/* The same for up to GROUP bytes. */
static inline uint64_t true_elements(const uint8_t *bytes, size_t count) {
    uint64_t words[GROUP / 8] = {0}, mask = 0;
    if (count >= GROUP)
        memcpy(words, bytes, GROUP);
    else
        memcpy(words, bytes, count);
    LITE_UNROLL
    for (int i = 0; i < GROUP / 8; i++) mask |= true_bytes(words[i]) << 8 * i;
    return mask;
}

/* Moves a position on by that many elements, and stays within the shape. */
LITE_INLINE void advance(size_t *position, const size_t *shape, int rank, size_t distance) {
    for (int axis = rank - 1; axis > 0; axis--) {
        position[axis] += distance;
        if (position[axis] < shape[axis]) return;
        distance = position[axis] - shape[axis] < shape[axis] ? 1 : position[axis] / shape[axis];
        position[axis] -= distance * shape[axis];
    }
    position[0] += distance;
}

LITE_INLINE size_t list_positions(const lite_call *call, int rank) {
    const lite_view input = call->step->views[LITE_INPUT];
    const size_t size = lite_element_count(&input);
    int64_t *row = (int64_t *)call->data[LITE_RESULT];
    size_t position[LITE_STEP_MAX_RANK] = {0}, previous = 0, count = 0;
    for (size_t first = 0; first < size; first += GROUP) {
        uint64_t mask = true_elements(call->data[LITE_INPUT] + first, size - first);
        for (; mask; mask &= mask - 1, count++) {
            const size_t place = first + (size_t)__builtin_ctzll(mask);
            advance(position, input.shape, rank, place - previous);
            previous = place;
            for (int axis = 0; axis < rank; axis++) *row++ = (int64_t)position[axis];
        }
    }
    return count;
}

static lite_status run(const lite_call *call) {
    const int rank = call->step->views[LITE_INPUT].rank;
    *(int64_t *)call->data[NONZERO_COUNT] = (int64_t)(rank == 1   ? list_positions(call, 1)
                                                      : rank == 2 ? list_positions(call, 2)
                                                                  : list_positions(call, rank));
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    const lite_view *input = &step->views[LITE_INPUT];
    step->kernel = "nonzero";
    step->work = lite_element_count(input);
    return lite_require_length(step, LITE_RESULT, input->rank, (size_t)input->rank);
}

const lite_step_functions lite_nonzero_step = {prepare, run};
