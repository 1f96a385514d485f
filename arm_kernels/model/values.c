#include "model/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Growing by such a factor, a value is copied a bounded number of times over. */
enum { GROWTH = 2, LEAST_ROOM = 16 };

void lite_value_init(lite_value *value, int dtype, size_t element_bytes, int rank) {
    value->data = NULL;
    value->dtype = dtype;
    value->element_bytes = element_bytes;
    value->rank = rank;
    value->origin = value->block = value->roomy_axis = -1;
}

int64_t lite_room_along(const lite_value *value, int axis) {
    return axis == value->roomy_axis ? value->room : value->shape[axis];
}

lite_status lite_check_shape(const lite_value *value) {
    ptrdiff_t bytes = (ptrdiff_t)lite_max(value->element_bytes, 1);
    for (int i = 0; i < value->rank; i++) {
        const int64_t length = lite_room_along(value, i);
        if (length < 0)
            return lite_fail(LITE_INVALID_ARGUMENT, "an array would have the length %" PRId64,
                             length);
        if (length && __builtin_mul_overflow(bytes, length, &bytes))
            return lite_fail(LITE_OUT_OF_MEMORY, "an array would be larger than any memory");
    }
    return LITE_OK;
}

bool lite_have_one_shape(const lite_value *a, const lite_value *b) {
    return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

/* Of one place on the axes before `axis`. */
static size_t bytes_from(const lite_value *value, int axis) {
    size_t bytes = value->element_bytes;
    for (int i = axis; i < value->rank; i++) bytes *= (size_t)value->shape[i];
    return bytes;
}

size_t lite_value_bytes(const lite_value *value) { return bytes_from(value, 0); }

size_t lite_value_span(const lite_value *value) {
    size_t bytes = value->element_bytes;
    for (int i = 0; i < value->rank; i++) bytes *= (size_t)lite_room_along(value, i);
    return bytes;
}

/* A value with spare room lies in runs, one for each place on the axes before its roomy one. */
typedef struct {
    size_t bytes, stride;
} runs;

static runs runs_from(const lite_value *value, int axis) {
    const size_t inner = bytes_from(value, axis + 1);
    return (runs){inner * (size_t)value->shape[axis], inner * (size_t)lite_room_along(value, axis)};
}

int64_t lite_value_element(const lite_value *value, size_t index) {
    size_t offset = index * value->element_bytes;
    if (value->roomy_axis >= 0) {
        const runs each = runs_from(value, value->roomy_axis);
        offset = offset / each.bytes * each.stride + offset % each.bytes;
    }
    uint64_t bits = 0;
    memcpy(&bits, (const uint8_t *)value->data + offset, value->element_bytes);
    switch (value->dtype) {
    case LITE_INT8: return (int8_t)bits;
    case LITE_INT16: return (int16_t)bits;
    case LITE_INT32: return (int32_t)bits;
    case LITE_BOOL: return bits != 0;
    default: return (int64_t)bits;
    }
}

/* They have one shape, and spare room along one axis at most. */
static void copy_elements(const lite_value *to, const lite_value *from) {
    const size_t bytes = lite_value_bytes(from);
    const int axis = to->roomy_axis >= 0 ? to->roomy_axis : from->roomy_axis;
    if (!bytes) return;
    const runs whole = {bytes, bytes};
    const runs written = axis < 0 ? whole : runs_from(to, axis);
    const runs read = axis < 0 ? whole : runs_from(from, axis);
    for (size_t i = 0; i < bytes / read.bytes; i++)
        memcpy((uint8_t *)to->data + i * written.stride,
               (const uint8_t *)from->data + i * read.stride, read.bytes);
}

void lite_value_copy_out(const lite_value *value, void *dense) {
    lite_value copy = *value;
    copy.data = dense;
    copy.roomy_axis = -1;
    copy_elements(&copy, value);
}

/* ---- Blocks ---- */

static bool add_block(lite_value_store *store) {
    if (!lite_spend(store->budget, 1, sizeof *store->blocks)) return false;
    lite_value_block *blocks = realloc(store->blocks, (store->count + 1) * sizeof *blocks);
    if (!blocks) return false;
    store->blocks = blocks;
    blocks[store->count++] = (lite_value_block){0};
    return true;
}

bool lite_store_reserve(lite_value_store *store, size_t bytes) {
    return add_block(store) && lite_region_fit(&store->blocks[store->count - 1].memory, bytes,
                                               LITE_USED_SPARSELY, store->budget);
}

void lite_store_release(lite_value_store *store) {
    for (size_t i = 0; i < store->count; i++) lite_region_release(&store->blocks[i].memory);
    free(store->blocks);
}

/* The smallest free one that is large enough, or else the largest, or else the count. */
static size_t best_block(const lite_value_store *store, size_t bytes) {
    size_t best = store->count, best_bytes = 0;
    for (size_t i = 0; i < store->count; i++) {
        const size_t size = store->blocks[i].memory.bytes;
        const bool is_better =
            best_bytes < bytes ? size > best_bytes : size >= bytes && size < best_bytes;
        if (store->blocks[i].users || (best < store->count && !is_better)) continue;
        best = i;
        best_bytes = size;
    }
    return best;
}

lite_status lite_value_allocate(lite_value_store *store, lite_value *value) {
    const size_t bytes = lite_value_span(value), best = best_block(store, bytes);
    if ((best == store->count && !add_block(store)) ||
        !lite_region_fit(&store->blocks[best].memory, bytes, LITE_USED_SPARSELY, store->budget))
        return lite_fail(LITE_OUT_OF_MEMORY, "there is no memory for an array of %zu bytes", bytes);
    value->data = store->blocks[best].memory.data;
    value->block = (int)best;
    value->origin = -1;
    lite_value_retain(store, value);
    return LITE_OK;
}

static lite_status move(lite_value_store *store, lite_value *value, int roomy_axis, int64_t room) {
    lite_value moved = *value;
    moved.roomy_axis = roomy_axis;
    moved.room = room;
    lite_status status = lite_check_shape(&moved);
    if (status || (status = lite_value_allocate(store, &moved))) return status;
    copy_elements(&moved, value);
    lite_value_release(store, value);
    *value = moved;
    return LITE_OK;
}

lite_status lite_value_make_dense(lite_value_store *store, lite_value *value) {
    bool has_gaps = false;
    for (int i = 0; i < value->roomy_axis; i++) has_gaps |= value->shape[i] > 1;
    return has_gaps ? move(store, value, -1, 0) : LITE_OK;
}

lite_status lite_value_make_room(lite_value_store *store, lite_value *value, int axis,
                                 int64_t length, int64_t least_room, size_t known_users) {
    const bool is_ours = value->block >= 0 && store->blocks[value->block].users <= known_users;
    if (is_ours && value->roomy_axis == axis && length <= value->room) return LITE_OK;
    if (value->roomy_axis >= 0 && value->roomy_axis != axis) {
        const lite_status status = move(store, value, -1, 0);
        if (status) return status;
    }
    const int64_t grown = length < INT64_MAX / GROWTH ? GROWTH * length : length;
    return move(store, value, axis,
                length <= least_room ? least_room
                : grown > LEAST_ROOM ? grown
                                     : LEAST_ROOM);
}
