/* Packed constants, shared by the programs of one model.
 *
 * Instances prepare steps on any thread. Entries are only ever added, and only once they are
 * filled, so there is no lock. Two threads that want a new form at once each make it. */
#include "program/step.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct lite_packed_entry {
    struct lite_packed_entry *next;
    void *data;
    lite_region memory; /* unless it is on a shelf */
    size_t key_bytes, bytes;
    uint8_t key[];
} entry;

/* The many weights of a large model lie one behind the other, in the order of their steps. They
 * then have large pages, and what one step fetches ahead is the next one's. */
typedef struct shelf {
    struct shelf *previous;
    lite_region memory;
    atomic_size_t used;
} shelf;

enum { BUCKETS = 256, LARGE_BYTES = 4 << 20, SHELF_BYTES = 32 << 20 };

struct lite_weights {
    _Atomic(entry *) buckets[BUCKETS];
    atomic_size_t bytes;
    _Atomic(shelf *) last_shelf;
};

lite_weights *lite_weights_create(void) { return calloc(1, sizeof(lite_weights)); }

size_t lite_weights_bytes(const lite_weights *weights) { return weights->bytes; }

static void free_entries(entry *first) {
    for (entry *next; first; first = next) {
        next = first->next;
        lite_region_release(&first->memory);
        free(first);
    }
}

void lite_weights_free(lite_weights *weights) {
    if (!weights) return;
    for (size_t i = 0; i < BUCKETS; i++) free_entries(weights->buckets[i]);
    for (shelf *last = weights->last_shelf, *previous; last; last = previous) {
        previous = last->previous;
        lite_region_release(&last->memory);
        free(last);
    }
    free(weights);
}

static _Atomic(entry *) *bucket_of(lite_weights *weights, const uint8_t *key, size_t key_bytes) {
    size_t hash = 0;
    for (size_t i = 0; i < key_bytes; i++) hash = hash * 31 + key[i];
    return &weights->buckets[hash % BUCKETS];
}

static void *shelved(lite_weights *weights, size_t bytes) {
    bytes = lite_round_up(bytes, LITE_CACHE_LINE);
    shelf *last = weights->last_shelf;
    const size_t start = last ? atomic_fetch_add(&last->used, bytes) : SHELF_BYTES;
    if (last && start + bytes <= SHELF_BYTES) return (uint8_t *)last->memory.data + start;
    shelf *added = calloc(1, sizeof *added);
    if (!added || !lite_region_fit(&added->memory, SHELF_BYTES, LITE_USED_DENSELY, NULL)) {
        free(added);
        return NULL;
    }
    added->used = bytes;
    added->previous = last;
    while (!atomic_compare_exchange_weak(&weights->last_shelf, &added->previous, added)) continue;
    return added->memory.data;
}

/* The pages of a large weight come as they are filled. Those of a small one come sooner at once. */
static void *zeros_for(entry *e, const lite_program_step *step) {
    /* Mappings cannot reuse the heap, in which an importer has just freed a copy of the weights. */
    const size_t before = step->weights->bytes;
    if (!step->budget && before < LARGE_BYTES && e->bytes >= LARGE_BYTES - before) lite_trim_heap();
    if (e->bytes >= LARGE_BYTES)
        return lite_region_fit(&e->memory, e->bytes, LITE_USED_DENSELY, step->budget)
                   ? e->memory.data
                   : NULL;
    if (!lite_spend(step->budget, 1, e->bytes)) return NULL;
    if (step->weights->bytes >= LARGE_BYTES) return shelved(step->weights, e->bytes);
    e->memory.data = lite_allocate(e->bytes);
    return e->memory.data ? memset(e->memory.data, 0, e->bytes) : NULL;
}

void *lite_packed_weights(lite_program_step *step, const void *key, size_t key_bytes, size_t bytes,
                          bool *is_new) {
    assert(step->weights);
    *is_new = false;
    for (const entry *old = *bucket_of(step->weights, key, key_bytes); old; old = old->next)
        if (old->key_bytes == key_bytes && old->bytes == bytes && !memcmp(old->key, key, key_bytes))
            return old->data;
    if (step->released_views) return NULL;

    *is_new = true;
    entry *added = malloc(sizeof *added + key_bytes);
    if (!added) return NULL;
    *added = (entry){.next = step->unpublished, .key_bytes = key_bytes, .bytes = bytes};
    if (!(added->data = zeros_for(added, step))) {
        free(added);
        return NULL;
    }
    memcpy(added->key, key, key_bytes);
    step->unpublished = added;
    return added->data;
}

void lite_publish_weights(lite_program_step *step, bool is_finished) {
    while (is_finished && step->unpublished) {
        entry *added = step->unpublished;
        _Atomic(entry *) *bucket = bucket_of(step->weights, added->key, added->key_bytes);
        step->unpublished = added->next;
        step->weights->bytes += added->bytes;
        added->next = *bucket;
        while (!atomic_compare_exchange_weak(bucket, &added->next, added)) continue;
    }
    free_entries(step->unpublished);
    step->unpublished = NULL;
}
