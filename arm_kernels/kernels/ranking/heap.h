/* A binary heap with the least entry on top. */
#pragma once

#include "runtime/common.h"

typedef struct {
    int64_t key, tie;
} lite_heap_entry;

/* Without branches, as the outcome cannot be predicted. */
static inline bool lite_heap_less(lite_heap_entry a, lite_heap_entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.tie < b.tie));
}

/* Puts `entry` in the place of the one at `root`. Most belong near the leaves, so the gap goes all
 * the way down, and the entry then climbs. */
static inline void lite_heap_replace(lite_heap_entry *heap, size_t count, size_t root,
                                     lite_heap_entry entry) {
    size_t gap = root;
    for (size_t child; (child = 2 * gap + 1) < count; gap = child) {
        if (child + 1 < count) child += lite_heap_less(heap[child + 1], heap[child]);
        heap[gap] = heap[child];
    }
    for (; gap > root && lite_heap_less(entry, heap[(gap - 1) / 2]); gap = (gap - 1) / 2)
        heap[gap] = heap[(gap - 1) / 2];
    heap[gap] = entry;
}

static inline void lite_heap_make(lite_heap_entry *heap, size_t count) {
    for (size_t root = count / 2; root--;) lite_heap_replace(heap, count, root, heap[root]);
}

/* Leaves a heap of count - 1. */
static inline lite_heap_entry lite_heap_pop(lite_heap_entry *heap, size_t count) {
    const lite_heap_entry least = heap[0];
    lite_heap_replace(heap, count - 1, 0, heap[count - 1]);
    return least;
}
