/* Large blocks, and a cap on what a file may make us allocate. */
#pragma once

#include "runtime/common.h"

typedef struct {
    size_t left;
    bool is_exceeded;
} lite_budget;

/* Whether `count` items fit in what is left. With a NULL budget, all that can be addressed does. */
bool lite_spend(lite_budget *budget, size_t count, size_t bytes);

/* For memory that will all be written soon. It is aligned to a cache line; free() frees it. */
void *lite_allocate(size_t bytes);

/* Gives back the whole pages in a range of such a block, which must not be read again. */
void lite_release_pages(void *start, size_t bytes);

/* Memory that starts as zeros and is aligned to a cache line. All zeros is one without any yet. */
typedef struct {
    void *data;
    size_t bytes;
    void *mapping; /* if it is not from malloc() */
    size_t mapped_bytes;
} lite_region;

/* Large pages make all of a region quicker to reach, but cost memory where little of it is used. */
typedef enum { LITE_USED_DENSELY, LITE_USED_SPARSELY } lite_region_use;

/* Replaces it, and loses what it holds, if it is too small. The budget may be NULL. */
bool lite_region_fit(lite_region *region, size_t bytes, lite_region_use use, lite_budget *budget);
void lite_region_release(lite_region *region);

/* Gives the system the heap's free pages, where the C library would keep them. */
void lite_trim_heap(void);
