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
    size_t key_bytes, bytes;
    uint8_t key[];
} entry;

enum { BUCKETS = 256 };

struct lite_weights {
    _Atomic(entry *) buckets[BUCKETS];
    atomic_size_t bytes;
};

lite_weights *lite_weights_create(void) { return calloc(1, sizeof(lite_weights)); }

size_t lite_weights_bytes(const lite_weights *weights) { return weights->bytes; }

static void free_entries(entry *first) {
    for (entry *next; first; first = next) {
        next = first->next;
        free(first->data);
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

void *lite_packed_weights(lite_program_step *step, const void *key, size_t key_bytes, size_t bytes,
                          bool *is_new) {
    assert(step->weights);
    *is_new = false;
    for (const entry *old = *bucket_of(step->weights, key, key_bytes); old; old = old->next)
        if (old->key_bytes == key_bytes && old->bytes == bytes && !memcmp(old->key, key, key_bytes))
            return old->data;
    if (step->released_views) return NULL;

    *is_new = true;
    void *data = lite_spend(step->budget, 1, bytes) ? lite_allocate(bytes) : NULL;
    entry *added = data ? malloc(sizeof *added + key_bytes) : NULL;
    if (!added) {
        free(data);
        return NULL;
    }
    *added =
        (entry){.next = step->unpublished, .data = data, .key_bytes = key_bytes, .bytes = bytes};
    memcpy(added->key, key, key_bytes);
    step->unpublished = added;
    return memset(data, 0, bytes);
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
