/* What an "elementwise" kernel does: one instruction over one strip of floats. */
#pragma once

#include "kernels/elementwise/instructions.h"

enum { LITE_STRIP_STEP = 16 }; /* floats; no loop takes more at a time */

/* Element i is data[i & mask]. With a mask of 0, `data` holds LITE_STRIP_STEP copies of one value.
 */
typedef struct {
    const float *data;
    size_t mask;
} lite_operand;

typedef struct {
    /* Unused operands repeat the first. `dst` may be an operand, unless it is streamed. */
    void (*apply)(lite_opcode opcode, float *dst, const lite_operand operands[3], size_t count,
                  bool streams);
    /* Repeats values[row * stride] over each of `rows` rows; may write LITE_STRIP_STEP floats more.
     */
    void (*spread)(float *dst, const uint8_t *values, ptrdiff_t stride, size_t rows, size_t cols);
    /* Between dense rows and a view whose columns and rows are `strides` bytes apart. */
    void (*gather)(float *dst, const uint8_t *src, const ptrdiff_t strides[2], size_t rows,
                   size_t cols);
    void (*scatter)(uint8_t *dst, const ptrdiff_t strides[2], const float *src, size_t rows,
                    size_t cols);
    void (*from_bools)(float *dst, const uint8_t *src, size_t count);
    void (*to_bools)(uint8_t *dst, const float *src, size_t count);
} lite_strip_functions;
