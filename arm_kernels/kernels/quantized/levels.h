/* What the quantised steps share. Their parameters start with a lite_number_type for each view. */
#pragma once

#include "program/step.h"

/* A byte XOR `flip` is a level from 0 to 255, for uint8 and int8 alike. Results are held between
 * the levels `low` and `high`. */
typedef struct {
    uint8_t flip, zero, low, high;
} lite_levels;

static inline bool lite_view_holds(const lite_program_step *step, int view, lite_number_type type) {
    const bool is_byte = type == LITE_NUMBER_UINT8 || type == LITE_NUMBER_INT8;
    return step->params[view] == type && step->views[view].element_bytes == (is_byte ? 1 : 4);
}

static inline bool lite_view_holds_levels(const lite_program_step *step, int view) {
    return lite_view_holds(step, view, LITE_NUMBER_UINT8) ||
           lite_view_holds(step, view, LITE_NUMBER_INT8);
}

static inline uint8_t lite_flip_of(const lite_program_step *step, int view) {
    return step->params[view] == LITE_NUMBER_INT8 ? 0x80 : 0;
}

/* The whole range of a view, about a zero point of the view's type. */
static inline lite_levels lite_levels_of(const lite_program_step *step, int view, int64_t zero) {
    const uint8_t flip = lite_flip_of(step, view);
    return (lite_levels){flip, (uint8_t)zero ^ flip, 0, UINT8_MAX};
}

/* Narrows the range to two values of the view's type, and says whether they are in order. */
static inline bool lite_limit_levels(lite_levels *levels, const int64_t bounds[2]) {
    levels->low = (uint8_t)bounds[0] ^ levels->flip;
    levels->high = (uint8_t)bounds[1] ^ levels->flip;
    return levels->low <= levels->high;
}

/* Sets differ in what they make of NaN, so no product or sum of products may be one. */
static inline float lite_finite_multiplier(float x) {
    const float most = 0x1p64f;
    return x != x ? 0 : x > most ? most : x < -most ? -most : x;
}

static inline float lite_load_float(const uint8_t *p) {
    float x;
    __builtin_memcpy(&x, p, sizeof x);
    return x;
}
