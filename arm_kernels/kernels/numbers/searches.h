/* What a "search" kernel does: finds the best place on each of several lines of floats. */
#pragma once

#include "runtime/registry.h"

typedef struct {
    size_t length;             /* at most INT32_MAX */
    ptrdiff_t step, line_step; /* in floats, along a line and to the next */
    ptrdiff_t result_stride;   /* in bytes */
    bool seeks_least, takes_last;
} lite_search;

typedef struct {
    void (*search)(const lite_search *how, uint8_t *places, const float *src, size_t lines);
} lite_search_functions;
