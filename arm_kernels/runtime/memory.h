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
