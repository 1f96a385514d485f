/* Ranks the usable cores into speed tiers. */
#include "runtime/core_types.h"
#include "runtime/sysfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

static void inherit_facts(lite_core *core, const lite_core *sibling) {
    if (!core->capacity) core->capacity = sibling->capacity;
    if (!core->max_khz) core->max_khz = sibling->max_khz;
    if (!core->midr) core->midr = sibling->midr;
}

/* Cores that share a clock are alike, and some kernels describe only one (Alcatel Revvl). */
static void share_facts(lite_core cores[LITE_MAX_CPUS], const lite_cpu_mask *related) {
    lite_core known = {0};
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(related, id)) inherit_facts(&known, &cores[id]);
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(related, id)) inherit_facts(&cores[id], &known);
}

static void read_facts(const char *root, const lite_cpu_mask *present, lite_topology *topology) {
    lite_read_cpuinfo(root, topology->cores, topology->name, sizeof topology->name);
    for (int id = 0; id < LITE_MAX_CPUS; id++) {
        topology->cores[id].id = id;
        if (lite_mask_has(present, id)) lite_sysfs_core(root, &topology->cores[id]);
    }
    lite_cpu_mask related;
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(present, id) && lite_sysfs_related_cpus(root, id, &related))
            share_facts(topology->cores, &related);
#if defined(__APPLE__)
    size_t size = sizeof topology->name;
    if (!*root) sysctlbyname("machdep.cpu.brand_string", topology->name, &size, NULL, 0);
#endif
}

/* Which facts every core has. One that some lack would split equal cores, so it is not used. */
typedef struct {
    bool capacity, midr, clock;
} usable_facts;

static int compare_numbers(unsigned a, unsigned b) { return (a > b) - (a < b); }

/* Positive if `a` is faster. Clocks come after core types: an A53 and an A73 may share one. */
static int compare_speed(const lite_core *a, const lite_core *b, usable_facts use) {
    int order = use.capacity ? compare_numbers(a->capacity, b->capacity) : 0;
    if (!order && use.midr) order = lite_core_class(a->midr) - lite_core_class(b->midr);
    if (!order && use.clock) order = compare_numbers(a->max_khz, b->max_khz);
    if (!order && use.midr) order = compare_numbers(a->midr, b->midr);
    return order;
}

static void rank_cores(lite_topology *topology) {
    lite_core *cores = topology->cores;
    usable_facts use = {true, true, true};
    for (int i = 0; i < topology->core_count; i++) {
        use.capacity &= cores[i].capacity != 0;
        use.midr &= cores[i].midr != 0;
        use.clock &= cores[i].max_khz != 0;
    }
    for (int i = 1; i < topology->core_count; i++) { /* a stable sort keeps ids ascending */
        const lite_core core = cores[i];
        int place = i;
        for (; place && compare_speed(&core, &cores[place - 1], use) > 0; place--)
            cores[place] = cores[place - 1];
        cores[place] = core;
    }
    for (int i = 0; i < topology->core_count; i++) {
        if (!i || compare_speed(&cores[i - 1], &cores[i], use)) topology->tier_count++;
        cores[i].tier = topology->tier_count - 1;
    }
}

/* For systems whose sysfs is hidden or absent. */
static void guess_present(lite_cpu_mask *present) {
    *present = (lite_cpu_mask){0};
    const long count = sysconf(_SC_NPROCESSORS_CONF);
    for (int id = 0; id < count && id < LITE_MAX_CPUS; id++) lite_mask_add(present, id);
}

lite_status lite_topology_read(const char *root, const char *allowed, lite_topology *topology) {
    const char *prefix = root ? root : "";
    lite_cpu_mask present, online, usable;
    if (!lite_sysfs_cpu_list(prefix, "present", &present)) {
        if (root)
            return lite_fail(LITE_INVALID_ARGUMENT, "%s has no sys/devices/system/cpu/present",
                             root);
        guess_present(&present);
    }
    if (!lite_sysfs_cpu_list(prefix, "online", &online)) online = present;
    if (allowed)
        lite_mask_parse(allowed, &usable);
    else if (root || lite_affinity_get(&usable))
        usable = present;

    memset(topology, 0, sizeof *topology);
    read_facts(prefix, &present, topology);
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(&present, id) && lite_mask_has(&online, id) && lite_mask_has(&usable, id))
            topology->cores[topology->core_count++] = topology->cores[id];
    if (!topology->core_count)
        return lite_fail(LITE_INVALID_ARGUMENT, "no core is both online and allowed");
    rank_cores(topology);
    return LITE_OK;
}
