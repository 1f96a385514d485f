/* NumPy's .npy files, versions 1 to 3. Nothing in a file is trusted. */
#pragma once

#include "runtime/common.h"

#include <stdio.h>

typedef struct {
    lite_dtype dtype;
    bool is_big_endian, is_fortran;
    int rank;
    int64_t shape[LITE_FILE_MAX_RANK];
    size_t element_bytes, count;
} npy_header;

lite_status npy_read_header(FILE *file, npy_header *header);

/* Reads the elements after a header into a new row-major array for `port`, whose shape must be the
 * header's. Floats may change their width, and so may integers that keep their values. */
lite_status npy_read_elements(FILE *file, const npy_header *header, const lite_port *port,
                              lite_context *context, void **array);

/* Errors are left in the stream. */
void npy_write(FILE *file, const lite_port *port, const void *array);
