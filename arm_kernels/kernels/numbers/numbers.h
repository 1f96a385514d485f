/* Strips of any type of number, widened to 64 bits. For the work that is not fp32 arithmetic. */
#pragma once

#include "program/step.h"

#include <math.h>

enum { LITE_NUMBER_STRIP = 256 };

/* Floats are `reals`. The rest are `integers`, which for uint64 hold only the bits. */
typedef union {
    int64_t integers[LITE_NUMBER_STRIP];
    double reals[LITE_NUMBER_STRIP];
} lite_numbers;

static inline bool lite_is_real(lite_number_type type) { return type >= LITE_NUMBER_FLOAT16; }

/* An integer that is larger for a better element. `flip` has all bits set if smaller is better. */
static inline int64_t lite_merit(const lite_numbers *strip, size_t i, lite_number_type type,
                                 int64_t flip) {
    const int64_t bits = strip->integers[i];
    if (!lite_is_real(type)) return (type == LITE_NUMBER_UINT64 ? bits ^ INT64_MIN : bits) ^ flip;
    return isnan(strip->reals[i]) ? INT64_MAX : (bits < 0 ? INT64_MIN - bits : bits) ^ flip;
}

/* Whether a parameter names a type as wide as the view's elements. */
bool lite_view_has_type(const lite_view *view, int64_t type);

void lite_read_numbers(lite_numbers *strip, lite_number_type type, const uint8_t *src,
                       ptrdiff_t stride, size_t count);
/* Makes a strip that was read as one type fit to be written as another. */
void lite_convert_numbers(lite_numbers *strip, lite_number_type from, lite_number_type to,
                          size_t count);
/* Integers keep their low bits, and reals are rounded to the nearest. */
void lite_write_numbers(const lite_numbers *strip, lite_number_type type, uint8_t *dst,
                        ptrdiff_t stride, size_t count);

/* Steps whose state starts with their lite_loops share out pieces of the innermost axis. */
static inline size_t lite_piece_count(const lite_loops *loops, size_t length) {
    return lite_loops_count(loops, 1) * lite_divide_up(loops->shape[0], length);
}

/* Points `at` to a piece in each view, and returns its length. */
size_t lite_seek_piece(const lite_call *call, size_t length, size_t piece, uint8_t **at);
