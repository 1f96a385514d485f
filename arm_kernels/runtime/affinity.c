#include "runtime/affinity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

lite_cpu_mask lite_mask_of(int cpu) {
    lite_cpu_mask mask = {0};
    lite_mask_add(&mask, cpu);
    return mask;
}

lite_cpu_mask lite_full_mask(void) {
    lite_cpu_mask mask;
    memset(&mask, 0xff, sizeof mask);
    return mask;
}

int lite_shared_cpus(const lite_cpu_mask *a, const lite_cpu_mask *b) {
    int count = 0;
    for (size_t i = 0; i < LITE_COUNT(a->words); i++)
        count += __builtin_popcountl(a->words[i] & b->words[i]);
    return count;
}

int lite_mask_count(const lite_cpu_mask *mask) { return lite_shared_cpus(mask, mask); }

bool lite_masks_equal(const lite_cpu_mask *a, const lite_cpu_mask *b) {
    return !memcmp(a, b, sizeof *a);
}

bool lite_mask_covers(const lite_cpu_mask *mask, const lite_cpu_mask *part) {
    return lite_shared_cpus(mask, part) == lite_mask_count(part);
}

bool lite_mask_parse(const char *list, lite_cpu_mask *mask) {
    *mask = (lite_cpu_mask){0};
    while (*(list += strspn(list, ", \n")) >= '0' && *list <= '9') {
        char *end;
        const long first = strtol(list, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && cpu < LITE_MAX_CPUS; cpu++)
            lite_mask_add(mask, (int)cpu);
        list = end;
    }
    return lite_mask_count(mask) > 0;
}

#if defined(__linux__)

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

int lite_binding_available(void) { return 1; }

int lite_thread_id(void) { return (int)syscall(SYS_gettid); }

int lite_current_core(void) { return sched_getcpu(); }

int lite_affinity_get(int thread_id, lite_cpu_mask *mask) {
    return sched_getaffinity(thread_id, sizeof *mask, (cpu_set_t *)mask) ? errno : 0;
}

int lite_affinity_set(int thread_id, const lite_cpu_mask *mask) {
    return sched_setaffinity(thread_id, sizeof *mask, (const cpu_set_t *)mask) ? errno : 0;
}

#else

int lite_binding_available(void) { return 0; }

int lite_thread_id(void) { return 0; }

int lite_current_core(void) { return -1; }

int lite_affinity_get(int thread_id, lite_cpu_mask *mask) {
    (void)thread_id;
    (void)mask;
    return ENOSYS;
}

int lite_affinity_set(int thread_id, const lite_cpu_mask *mask) {
    (void)thread_id;
    (void)mask;
    return ENOSYS;
}

#endif
