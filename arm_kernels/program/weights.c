/* Packed constants, shared by the programs of one model. */
#include "program/step.h"

#include <stdlib.h>
#include <string.h>

typedef struct entry {
    struct entry *next;
    void *data;
    size_t key_bytes, bytes;
    uint8_t key[];
} entry;

enum { BUCKETS = 256 };

struct lite_weights {
    entry *buckets[BUCKETS];
    size_t bytes;
};

lite_weights *lite_weights_create(void) { return calloc(1, sizeof(lite_weights)); }

size_t lite_weights_bytes(const lite_weights *weights) { return weights->bytes; }

void lite_weights_free(lite_weights *weights) {
    for (size_t i = 0; weights && i < BUCKETS; i++)
        for (entry *e = weights->buckets[i], *next; e; e = next)
            next = e->next, free(e->data), free(e);
    free(weights);
}

void *lite_packed_weights(const lite_program_step *step, const void *key, size_t key_bytes,
                          size_t bytes, bool *is_new) {
    size_t hash = 0;
    for (size_t i = 0; i < key_bytes; i++) hash = hash * 31 + ((const uint8_t *)key)[i];
    entry **bucket = &step->weights->buckets[hash % BUCKETS], *e = *bucket;
    while (e && (e->key_bytes != key_bytes || e->bytes != bytes || memcmp(e->key, key, key_bytes)))
        e = e->next;
    if ((*is_new = !e)) {
        void *data = lite_spend(step->budget, 1, bytes) ? lite_allocate(bytes) : NULL;
        if (!data || !(e = malloc(sizeof *e + key_bytes))) return free(data), NULL;
        *e = (entry){*bucket, memset(data, 0, bytes), key_bytes, bytes};
        memcpy(e->key, key, key_bytes);
        *bucket = e, step->weights->bytes += bytes;
    }
    return e->data;
}
