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
    lite_region memory;
    size_t key_bytes, bytes;
    uint8_t key[];
} entry;

enum { BUCKETS = 256, LARGE_BYTES = 4 << 20 };

struct lite_weights {
    _Atomic(entry *) buckets[BUCKETS];
    atomic_size_t bytes;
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
    for (size_t i = 0; weights && i < BUCKETS; i++) free_entries(weights->buckets[i]);
    free(weights);
}

static _Atomic(entry *) *bucket_of(lite_weights *weights, const uint8_t *key, size_t key_bytes) {
    size_t hash = 0;
    for (size_t i = 0; i < key_bytes; i++) hash = hash * 31 + key[i];
    return &weights->buckets[hash % BUCKETS];
}

/* The pages of a large weight come as they are filled. Those of a small one come sooner at once. */
static bool take_zeros(lite_region *memory, size_t bytes, lite_budget *budget) {
    if (bytes >= LARGE_BYTES) return lite_region_fit(memory, bytes, LITE_USED_DENSELY, budget);
    memory->data = lite_spend(budget, 1, bytes) ? lite_allocate(bytes) : NULL;
    if (memory->data) memset(memory->data, 0, bytes);
    return memory->data != NULL;
}

void *lite_packed_weights(lite_program_step *step, const void *key, size_t key_bytes, size_t bytes,
                          bool *is_new) {
    assert(step->weights);
    *is_new = false;
    for (const entry *old = *bucket_of(step->weights, key, key_bytes); old; old = old->next)
        if (old->key_bytes == key_bytes && old->bytes == bytes && !memcmp(old->key, key, key_bytes))
            return old->memory.data;
    if (step->released_views) return NULL;

    *is_new = true;
    entry *added = malloc(sizeof *added + key_bytes);
    if (!added) return NULL;
    *added = (entry){.next = step->unpublished, .key_bytes = key_bytes, .bytes = bytes};
    if (!take_zeros(&added->memory, bytes, step->budget)) {
        free(added);
        return NULL;
    }
    memcpy(added->key, key, key_bytes);
    step->unpublished = added;
    return added->memory.data;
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
