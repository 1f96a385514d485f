/* A Mac of eight cores, without sysfs, whose sysctl values are in the environment. It prints the
 * number of tiers, the threads of HIGH and of LOW, and the fastest core's L1 size. */
#include "runtime/topology.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size) {
    const char *text = getenv(name);
    if (!text) return -1;
    const int32_t number = atoi(text);
    *size = isdigit(*text) ? sizeof number : strlen(text) + 1;
    memcpy(value, isdigit(*text) ? (const void *)&number : text, *size);
    return 0;
}

long sysconf(int name) { return 8; }

bool lite_sysfs_cpu_list(const char *root, const char *name, lite_cpu_mask *mask) {
    return lite_mask_parse("", mask);
}
void lite_sysfs_cores(const char *root, const lite_cpu_mask *present, lite_topology *topology) {}
void lite_sysfs_caches(const char *root, lite_core *core) {}
int lite_cpu_quota(const char *root) { return 0; }

int main(void) {
    static lite_topology topology;
    int cores[LITE_MAX_THREADS];
    if (lite_topology_read(NULL, NULL, &topology)) return 1;
    printf("%d %d %d %zu\n", topology.tier_count,
           lite_choose_cores(&topology, LITE_POWER_HIGH, 8, 0, cores),
           lite_choose_cores(&topology, LITE_POWER_LOW, 8, 0, cores),
           topology.cores->cache_bytes[0]);
}
