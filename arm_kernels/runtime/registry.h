/* The one table of kernels, which dispatch, tests and benchmarks all read. */
#pragma once

#include "runtime/isa.h"

struct lite_kernel {
    lite_kernel_info info;
    const void *functions; /* the struct that the operation's header declares */
    size_t lanes;          /* floats in one of its vectors */
    bool is_for_halves;
    const char *needs; /* CPU features beyond those of its set, or NULL */
};

/* False in a build for models that use no fp16. kernels/families.cmake defines it. */
extern const bool lite_has_half_kernels;

enum { LITE_NARROW_LANES = 8 }; /* a kernel with no more serves rows of any length */

/* A place in the registry. Start with {.isa = index} to see that set and those behind it. */
typedef struct {
    size_t isa;
    bool wants_halves; /* in place of an operation's other kernels */
    size_t table, entry;
} lite_kernel_cursor;

/* The next kernel for `operation` (NULL for any) in order of preference, or NULL. */
const lite_kernel *lite_kernel_next(lite_kernel_cursor *cursor, const char *operation);

/* The same, passing over wide kernels whose vectors rows of `floats` would not fill. */
const lite_kernel *lite_kernel_next_for(lite_kernel_cursor *cursor, const char *operation,
                                        size_t floats);
