/* What a "search" kernel does. It compares ranks: signed integers as wide as the elements, and
 * larger for a better one. Both zeros have one rank, and so have all NaNs. */
#pragma once

#include "kernels/numbers/numbers.h"

typedef struct {
    size_t width;
    bool is_real;
    uint64_t flip;               /* the bits in which a rank differs from a signed value */
    uint64_t infinity, nan_rank; /* of reals */
} lite_order;

/* NaN is the best of all, unless it counts as the largest and the least is sought. */
static inline lite_order lite_order_of(lite_dtype type, bool seeks_least, bool nan_is_largest) {
    const size_t width = lite_width_of(type);
    const uint64_t sign = lite_sign_bit(width), reversal = seeks_least ? UINT64_MAX : 0;
    return (lite_order){.width = width,
                        .is_real = lite_is_real(type),
                        .flip = (lite_is_unsigned(type) ? sign : 0) ^ reversal,
                        .infinity = lite_infinity_bits(type),
                        .nan_rank = (sign - 1) ^ (nan_is_largest ? reversal : 0)};
}

/* Of one element. `width` is the order's, as a constant. */
LITE_INLINE int64_t lite_rank_at(const lite_order *order, const void *element, size_t width) {
    const uint64_t bits = lite_unsigned_at(element, 0, width), sign = lite_sign_bit(width);
    if (!order->is_real) return lite_as_signed(bits ^ order->flip, width);
    const uint64_t magnitude = bits & ~sign, negative = 0 - (bits >> (8 * width - 1));
    const uint64_t rank = ((magnitude ^ negative) - negative) ^ order->flip;
    return lite_as_signed(magnitude > order->infinity ? order->nan_rank : rank, width);
}

typedef struct {
    lite_order order;
    size_t length;
    ptrdiff_t stride, line_stride, result_stride; /* in bytes: along a line, and to the next */
    bool takes_last;                              /* of equals */
} lite_extreme_search;

typedef struct {
    /* Writes the best place on each line, as an int64. */
    void (*search)(const lite_extreme_search *how, uint8_t *places, const uint8_t *src,
                   size_t lines);
    /* The first place among dense elements whose rank is above the bar, or else `count`. */
    size_t (*first_above)(const lite_order *order, const uint8_t *src, size_t count, int64_t bar);
} lite_search_functions;
