/* The instruction sets in this build, and the choice among them. */
#pragma once

#include "runtime/common.h"

typedef struct lite_kernel lite_kernel;

typedef struct {
    const char *name;
    const char *needs;                /* CPU features, space-separated */
    const lite_kernel *const *tables; /* NULL-terminated; each table ends in a nameless kernel */
} lite_isa;

/* The sets that this CPU runs, best first and portable last; NULL past the last. A set's kernels
 * are backed by those of the sets after it. */
const lite_isa *lite_isa_at(size_t index);

/* The features are space-separated. */
bool lite_cpu_has(const char *features);

/* Whether it is Intel's, with AVX-512. That is known once a set has been chosen. */
extern bool lite_cpu_is_xeon;

/* The index of the best set, or of the one that LITE_ISA names. */
lite_status lite_isa_choose(size_t *index);
