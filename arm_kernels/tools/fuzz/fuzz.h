/* lite_fuzz spoils valid files, and lets the sanitizers watch their readers. */
#pragma once

#include "tools/common/common.h"
#include "tools/lite_test/step_cases.h"

#include <stdlib.h>

typedef struct {
    uint8_t *data; /* from malloc() */
    size_t bytes;
} byte_string;

/* All that a case does follows from its `random`. It returns whether the file was accepted. */
bool fuzz_loader(lite_context *context, byte_string file, uint64_t *random);
bool fuzz_npy(lite_context *context, uint64_t *random);

/* step_files.c. A model of one step, which the maker makes and which is then spoiled a little. */
byte_string spoiled_step_file(const step_maker *maker, uint64_t *random);
/* Keeps the strides as they are in elements. */
void change_dtype(test_view *view, lite_dtype dtype, size_t element_bytes);

/* regions.c. Words of a valid file that have one job: its carries, a variant's ranges or routes, or
 * a part's formulas, checks, ports or open words. Most of a table is steps and their names. */
typedef struct {
    size_t first, count;
} word_region;

typedef struct {
    size_t count;
    word_region *regions;
} region_list;

/* There are none in a file of an older version. */
region_list find_regions(byte_string file);

/* mutations.c */
int64_t spoiled_number(int64_t number, uint64_t *random);
/* Bits, floats, small integers or zeros, so that indices are both in and out of range. */
void fill_with_anything(uint8_t *data, size_t bytes, uint64_t *random);
/* Changes a few words of the table, most often in the regions, and usually repairs the checksum. */
void spoil_file(byte_string *file, region_list regions, uint64_t *random);
