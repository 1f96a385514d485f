/* The one table of kernels, which dispatch, tests and benchmarks all read. */
#pragma once

#include "runtime/isa.h"

struct lite_kernel {
    lite_kernel_info info;
    const void *functions; /* the struct that the operation's header declares */
};

/* A place in the registry. Start with {.isa = index} to see that set and those behind it. */
typedef struct {
    size_t isa, table, entry;
} lite_kernel_cursor;

/* The next kernel for `operation` (NULL for any) in order of preference, or NULL. */
const lite_kernel *lite_kernel_next(lite_kernel_cursor *cursor, const char *operation);
