#include "kernels/numbers/numbers.h"

#include <math.h>
#include <string.h>

static const uint8_t widths[LITE_NUMBER_COUNT] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};

bool lite_view_has_type(const lite_view *view, int64_t type) {
    return (uint64_t)type < LITE_NUMBER_COUNT && view->element_bytes == widths[type];
}

static double from_half(uint16_t half) {
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    const double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                             : exponent     ? (1024.0 + fraction) * (1 << exponent) * 0x1p-25
                                            : fraction * 0x1p-24;
    return half >> 15 ? -magnitude : magnitude;
}

static uint16_t to_half(double x) {
    const unsigned sign = signbit(x) ? 0x8000 : 0;
    if (!(fabs(x) < 65520)) return (uint16_t)(sign | (isnan(x) ? 0x7e00 : 0x7c00));
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int exponent = (int)lite_max(bits >> 52 & 2047, 1023 - 14) - (1023 - 14);
    /* The leading 1, and any carry from rounding, add to the exponent. */
    const int units = (int)rint(fabs(x) * 0x1p-6 * (1 << (30 - exponent)));
    return (uint16_t)(sign | (unsigned)((exponent << 10) + units));
}

/* Programs are little-endian, so a narrow integer is the start of a wide one. */
LITE_INLINE void read_integers(int64_t *values, const uint8_t *src, ptrdiff_t stride, size_t count,
                               size_t width, bool is_signed) {
    const uint64_t sign = (uint64_t)is_signed << (8 * width - 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, src + lite_step(i, stride), width);
        values[i] = (int64_t)((bits ^ sign) - sign);
    }
}

void lite_read_numbers(lite_numbers *strip, lite_number_type type, const uint8_t *src,
                       ptrdiff_t stride, size_t count) {
    int64_t *values = strip->integers;
    switch (widths[type]) {
    case 1: read_integers(values, src, stride, count, 1, type == LITE_NUMBER_INT8); break;
    case 2: read_integers(values, src, stride, count, 2, type == LITE_NUMBER_INT16); break;
    case 4: read_integers(values, src, stride, count, 4, type == LITE_NUMBER_INT32); break;
    default: read_integers(values, src, stride, count, 8, false);
    }
    if (type == LITE_NUMBER_BOOL)
        for (size_t i = 0; i < count; i++) values[i] = values[i] != 0;
    if (type == LITE_NUMBER_FLOAT16)
        for (size_t i = 0; i < count; i++)
            strip->reals[i] = from_half((uint16_t)strip->integers[i]);
    if (type == LITE_NUMBER_FLOAT32)
        for (size_t i = 0; i < count; i++) {
            float value;
            memcpy(&value, &strip->integers[i], sizeof value);
            strip->reals[i] = value;
        }
}

/* Toward zero. NaN gives 0, and what no 64-bit type holds gives the nearest int64. */
static int64_t to_integer(double x) {
    if (fabs(x) < 0x1p63) return (int64_t)x;
    if (x > 0) return x < 0x1p64 ? (int64_t)(uint64_t)x : INT64_MAX;
    return x < 0 ? INT64_MIN : 0;
}

/* By way of a double, a long integer would be rounded twice. */
static double to_real(int64_t x, lite_number_type from, lite_number_type to) {
    if (to == LITE_NUMBER_FLOAT32)
        return from == LITE_NUMBER_UINT64 ? (float)(uint64_t)x : (float)x;
    return from == LITE_NUMBER_UINT64 ? (double)(uint64_t)x : (double)x;
}

void lite_convert_numbers(lite_numbers *strip, lite_number_type from, lite_number_type to,
                          size_t count) {
    if (to == LITE_NUMBER_BOOL)
        for (size_t i = 0; i < count; i++)
            strip->integers[i] =
                lite_is_real(from) ? strip->reals[i] != 0 : strip->integers[i] != 0;
    else if (lite_is_real(from) && !lite_is_real(to))
        for (size_t i = 0; i < count; i++) strip->integers[i] = to_integer(strip->reals[i]);
    else if (!lite_is_real(from) && lite_is_real(to))
        for (size_t i = 0; i < count; i++) strip->reals[i] = to_real(strip->integers[i], from, to);
}

LITE_INLINE void write_low_bytes(const lite_numbers *strip, uint8_t *dst, ptrdiff_t stride,
                                 size_t count, size_t width) {
    for (size_t i = 0; i < count; i++)
        memcpy(dst + lite_step(i, stride), &strip->integers[i], width);
}

void lite_write_numbers(const lite_numbers *strip, lite_number_type type, uint8_t *dst,
                        ptrdiff_t stride, size_t count) {
    if (type == LITE_NUMBER_FLOAT16)
        for (size_t i = 0; i < count; i++)
            memcpy(dst + lite_step(i, stride), &(uint16_t){to_half(strip->reals[i])}, 2);
    else if (type == LITE_NUMBER_FLOAT32)
        for (size_t i = 0; i < count; i++)
            memcpy(dst + lite_step(i, stride), &(float){(float)strip->reals[i]}, 4);
    else
        switch (widths[type]) {
        case 1: write_low_bytes(strip, dst, stride, count, 1); break;
        case 2: write_low_bytes(strip, dst, stride, count, 2); break;
        case 4: write_low_bytes(strip, dst, stride, count, 4); break;
        default: write_low_bytes(strip, dst, stride, count, 8);
        }
}

size_t lite_seek_piece(const lite_call *call, size_t length, size_t piece, uint8_t **at) {
    const lite_loops *loops = call->step->state;
    const size_t across = lite_divide_up(loops->shape[0], length), first = piece % across * length;
    lite_loops_seek(loops, 1, piece / across, call->data, at);
    for (int v = 0; v < loops->views; v++) at[v] += lite_step(first, loops->strides[v][0]);
    return lite_min(length, loops->shape[0] - first);
}
