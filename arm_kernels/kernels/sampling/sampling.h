/* What the steps share that read an image between its pixels. */
#pragma once

#include "program/step.h"

enum { LITE_GRID_MAX_AXES = 3 };

typedef struct {
    int axes, taps_per_axis;
    int32_t lengths[LITE_GRID_MAX_AXES];
    lite_grid_units units;
    lite_grid_padding padding;
    ptrdiff_t point_stride, axis_stride; /* of the coordinates, in bytes */
    size_t tap_stride;                   /* of the tables, in elements */
} lite_grid;

typedef struct {
    ptrdiff_t offset; /* in bytes */
    float weight;
} lite_tap;

/* The pixels of one bin of a region: each pair of a row and a column. */
typedef struct {
    const lite_tap *rows, *columns;
    size_t row_count, column_count;
} lite_bin;

/* What a "sampling" kernel does. */
typedef struct {
    void (*find_taps)(const lite_grid *grid, const uint8_t *points, size_t count, int32_t *indices,
                      float *weights);
    /* The sum or the largest of the weighted pixels. */
    void (*pool_bin)(const lite_bin *bin, const uint8_t *image, bool takes_max, size_t channels,
                     float *result);
} lite_sampling_functions;
