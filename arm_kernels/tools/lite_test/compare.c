#include "tools/lite_test/compare.h"

#include "tools/lite_test/twins/values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { REACH = 4 };

static double number_at(const uint8_t *data, lite_dtype type) {
    if (type == LITE_FLOAT32 || type == LITE_FLOAT16) return read_value(type, data).real;
    return type == LITE_INT8 ? (double)(int8_t)*data : (double)*data;
}

static double difference_of(double expected, double got) {
    if (expected == got || (isnan(expected) && isnan(got))) return 0;
    const double difference = fabs(expected - got);
    return isnan(difference) ? INFINITY : difference;
}

static double ratio_of(double expected, double difference) {
    const double ratio = difference / (fabs(expected) + 1e-6);
    return difference == 0 ? 0 : isnan(ratio) ? INFINITY : ratio;
}

/* Adds one element to the maxima and returns its difference. */
static double measure(const array_pair *arrays, size_t index, comparison *result) {
    const size_t values =
        arrays->dtype == LITE_FLOAT32 || arrays->dtype == LITE_FLOAT16 ? 1 : arrays->element_bytes;
    double largest = 0;
    for (size_t i = 0, at = index * arrays->element_bytes; i < values; i++, at++) {
        const double expected = number_at(arrays->reference + at, arrays->dtype);
        const double difference =
            difference_of(expected, number_at(arrays->actual + at, arrays->dtype));
        largest = fmax(largest, difference);
        result->max_ratio = fmax(result->max_ratio, ratio_of(expected, difference));
    }
    result->max_diff = fmax(result->max_diff, largest);
    return largest;
}

comparison compare_within(const array_pair *arrays, double max_diff, double max_ratio) {
    comparison result = {*arrays};
    const size_t width = arrays->element_bytes;
    if (!memcmp(arrays->reference, arrays->actual, arrays->count * width)) return result;
    double worst_difference = -1;
    for (size_t i = 0; i < arrays->count; i++) {
        if (!memcmp(arrays->reference + i * width, arrays->actual + i * width, width)) continue;
        const double difference = measure(arrays, i, &result);
        const double ratio =
            ratio_of(number_at(arrays->reference + i * width, arrays->dtype), difference);
        if (!isinf(difference) && (difference <= max_diff || ratio <= max_ratio)) continue;
        result.mismatches++;
        if (difference > worst_difference) {
            worst_difference = difference;
            result.worst = i;
        }
    }
    return result;
}

comparison compare_bits(const array_pair *arrays) { return compare_within(arrays, -1, -1); }

void print_surroundings(const comparison *check) {
    const array_pair *arrays = &check->arrays;
    const size_t worst = check->worst;
    fprintf(stderr, "%12s %16s %16s %12s\n", "element", "reference", "result", "difference");
    for (size_t i = worst > REACH ? worst - REACH : 0; i <= worst + REACH && i < arrays->count;
         i++) {
        const size_t at = i * arrays->element_bytes;
        fprintf(stderr, "%12zu %16.9g %16.9g %12.6g%s\n", i,
                number_at(arrays->reference + at, arrays->dtype),
                number_at(arrays->actual + at, arrays->dtype), measure(arrays, i, &(comparison){0}),
                i == worst ? " <- worst" : "");
    }
}
