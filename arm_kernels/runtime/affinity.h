/* Sets of CPUs, and the system calls that confine a thread to one. */
#pragma once

#include "runtime/common.h"

enum { LITE_MASK_WORD_BITS = 8 * sizeof(unsigned long) };

typedef struct {
    unsigned long words[LITE_MAX_CPUS / LITE_MASK_WORD_BITS];
} lite_cpu_mask;

static inline bool lite_mask_has(const lite_cpu_mask *mask, int cpu) {
    return cpu >= 0 && cpu < LITE_MAX_CPUS &&
           (mask->words[cpu / LITE_MASK_WORD_BITS] >> (cpu % LITE_MASK_WORD_BITS) & 1);
}

static inline void lite_mask_add(lite_cpu_mask *mask, int cpu) {
    mask->words[cpu / LITE_MASK_WORD_BITS] |= 1ul << (cpu % LITE_MASK_WORD_BITS);
}

lite_cpu_mask lite_mask_of(int cpu);
lite_cpu_mask lite_full_mask(void);
int lite_mask_count(const lite_cpu_mask *mask);
bool lite_masks_equal(const lite_cpu_mask *a, const lite_cpu_mask *b);
int lite_shared_cpus(const lite_cpu_mask *a, const lite_cpu_mask *b);
bool lite_mask_covers(const lite_cpu_mask *mask, const lite_cpu_mask *part);

/* Parses "0-3,6" or "0 1 2". Returns false if the text names no CPU. */
bool lite_mask_parse(const char *list, lite_cpu_mask *mask);

/* The kernel's id of the calling thread. Android has no affinity call that takes a pthread_t. */
int lite_thread_id(void);

/* The core that the calling thread is on, or -1. */
int lite_current_core(void);

/* Both return 0 or an errno value. Thread 0 is the caller. */
int lite_affinity_get(int thread_id, lite_cpu_mask *mask);
int lite_affinity_set(int thread_id, const lite_cpu_mask *mask);
