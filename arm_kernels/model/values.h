/* The arrays that pass between parts, and the blocks of memory that an instance keeps them in. */
#pragma once

#include "runtime/memory.h"

typedef struct {
    lite_region memory;
    size_t users;
} lite_value_block;

typedef struct {
    size_t count;
    lite_value_block *blocks;
    lite_budget *budget;
} lite_value_store;

/* It has no memory, and the caller sets its lengths. */
void lite_value_init(lite_value *value, int dtype, size_t element_bytes, int rank);
/* Refuses a negative length, and more bytes than can be addressed. */
lite_status lite_check_shape(const lite_value *value);
bool lite_have_one_shape(const lite_value *a, const lite_value *b);
/* Of its elements; and of its memory, with any spare room. */
size_t lite_value_bytes(const lite_value *value);
size_t lite_value_span(const lite_value *value);
/* The length that its strides allow for. */
int64_t lite_room_along(const lite_value *value, int axis);
/* An integer's value, or the bits of any other element. */
int64_t lite_value_element(const lite_value *value, size_t index);
void lite_value_copy_out(const lite_value *value, void *dense);

/* Gives a value without memory a free block. One is made or grown only if none is large enough. */
lite_status lite_value_allocate(lite_value_store *store, lite_value *value);
/* Moves the value to a block of its own without spare room, if it has some. */
lite_status lite_value_make_dense(lite_value_store *store, lite_value *value);
/* Sees to it that the value can grow to that length where it lies, with no harm to another. Of the
 * users of its block, `known_users` are known not to look past its end. */
lite_status lite_value_make_room(lite_value_store *store, lite_value *value, int axis,
                                 int64_t length, int64_t least_room, size_t known_users);

static inline void lite_value_retain(lite_value_store *store, const lite_value *value) {
    if (value->block >= 0) store->blocks[value->block].users++;
}

static inline void lite_value_release(lite_value_store *store, lite_value *value) {
    if (value->block >= 0) store->blocks[value->block].users--;
    value->block = -1;
    value->data = NULL;
}

/* Adds a free block. */
bool lite_store_reserve(lite_value_store *store, size_t bytes);
void lite_store_release(lite_value_store *store);
