/* Ranks the usable cores into speed tiers. */
#include "runtime/topology.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With `topology->cores` indexed by id. */
static void read_core_facts(const char *root, const lite_cpu_mask *present,
                            lite_topology *topology) {
    memset(topology, 0, sizeof *topology);
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        topology->cores[id].id = topology->cores[id].first_sibling = id;
    lite_sysfs_cores(root, present, topology);
    if (!*root) lite_read_sysctl(topology);
}

/* Linux reports the dot product instructions since 4.15. Many phones that have them run older. */
int lite_has_unreported_dotprod(const char *root) {
    lite_cpu_mask present;
    lite_topology *topology = malloc(sizeof *topology);
    bool all_have = topology && lite_present_cores(root, &present);
    if (all_have) read_core_facts(root, &present, topology);
    /* If the kernel knows them, whatever hides them from HWCAP, such as an emulator, means it. */
    all_have = all_have && !topology->lists_dotprod;
    /* A thread may be moved to any core, even one that is offline now. */
    for (int id = 0; all_have && id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(&present, id))
            all_have = lite_core_has_dotprod(topology->cores[id].midr, topology->cores[id].variant);
    free(topology);
    return all_have;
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

/* Near is two thirds of the capacity. Clocks say as much only between out-of-order cores. Where the
 * types are unknown, they must be as close as those of one design are. */
static bool is_near(const lite_core *slow, const lite_core *fast, usable_facts use) {
    if (use.capacity) return slow->capacity >= fast->capacity / 3 * 2;
    if (!use.clock || (use.midr && lite_core_is_in_order(slow->midr))) return false;
    return slow->max_khz >= (use.midr ? fast->max_khz / 3 * 2 : fast->max_khz / 10 * 9);
}

static bool comes_before(const lite_core *a, const lite_core *b, usable_facts use) {
    const int order = compare_speed(a, b, use);
    return order ? order > 0 : a->id < b->id;
}

static void rank_cores(lite_topology *topology) {
    lite_core *cores = topology->cores;
    usable_facts use = {true, true, true};
    for (int i = 0; i < topology->core_count; i++) {
        use.capacity &= cores[i].capacity != 0;
        use.midr &= cores[i].midr != 0;
        use.clock &= cores[i].max_khz != 0;
    }
    for (int i = 1; i < topology->core_count; i++) {
        const lite_core core = cores[i];
        int place = i;
        for (; place && comes_before(&core, &cores[place - 1], use); place--)
            cores[place] = cores[place - 1];
        cores[place] = core;
    }
    topology->tier_count = 0;
    for (int i = 0; i < topology->core_count; i++) {
        if (!i || compare_speed(&cores[i - 1], &cores[i], use)) topology->tier_count++;
        cores[i].tier = topology->tier_count - 1;
    }
    const bool has_little =
        topology->tier_count > 1 && !is_near(&cores[topology->core_count - 1], cores, use);
    topology->big_tier_count = topology->tier_count - has_little;
}

/* Drops the other cores, and ranks those that are left anew. */
static void keep_cores(lite_topology *topology, const lite_cpu_mask *allowed) {
    int kept = 0;
    for (int i = 0; i < topology->core_count; i++)
        if (lite_mask_has(allowed, topology->cores[i].id))
            topology->cores[kept++] = topology->cores[i];
    topology->core_count = kept;
    rank_cores(topology);
}

lite_cpu_mask lite_topology_mask(const lite_topology *topology) {
    lite_cpu_mask mask = {0};
    for (int i = 0; i < topology->core_count; i++) lite_mask_add(&mask, topology->cores[i].id);
    return mask;
}

bool lite_present_cores(const char *root, lite_cpu_mask *present) {
    if (lite_sysfs_cpu_list(root, "present", present)) return true;
    const long count = sysconf(_SC_NPROCESSORS_CONF);
    for (int id = 0; id < count && id < LITE_MAX_CPUS; id++) lite_mask_add(present, id);
    return false;
}

/* A core has twenty files on its caches, so those of a tier are read only until one has them. */
static void read_caches(const char *root, lite_topology *topology) {
    for (lite_core *core = topology->cores; core < topology->cores + topology->core_count; core++) {
        const lite_core *previous = core > topology->cores ? core - 1 : NULL;
        if (previous && previous->tier == core->tier && previous->cache_bytes[0]) {
            memcpy(core->cache_bytes, previous->cache_bytes, sizeof core->cache_bytes);
            core->l1_ways = previous->l1_ways;
            core->line_bytes = previous->line_bytes;
        } else {
            lite_sysfs_caches(root, core);
        }
    }
}

void lite_topology_read_online(const char *root, lite_topology *topology) {
    lite_cpu_mask present, online;
    lite_present_cores(root, &present);
    if (!lite_sysfs_cpu_list(root, "online", &online)) online = present;
    read_core_facts(root, &present, topology);
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(&present, id) && lite_mask_has(&online, id))
            topology->cores[topology->core_count++] = topology->cores[id];
    rank_cores(topology);
    read_caches(root, topology);
    topology->cpu_quota = lite_cpu_quota(root);
}

lite_status lite_topology_read(const char *root, const char *allowed, lite_topology *topology) {
    lite_cpu_mask present, usable;
    if (root && !lite_present_cores(root, &present))
        return lite_fail(LITE_INVALID_ARGUMENT, "%s has no sys/devices/system/cpu/present", root);
    if (allowed)
        lite_mask_parse(allowed, &usable);
    else if (root || lite_affinity_get(0, &usable))
        usable = lite_full_mask();
    lite_topology_read_online(root ? root : "", topology);
    keep_cores(topology, &usable);
    if (!topology->core_count)
        return lite_fail(LITE_INVALID_ARGUMENT, "no core is both online and allowed");
    return LITE_OK;
}

lite_status lite_core_watch_create(lite_core_watch **result) {
    lite_core_watch *watch = calloc(1, sizeof *watch);
    if (!watch) return lite_fail(LITE_OUT_OF_MEMORY, "no memory for the CPU topology");
    lite_cpu_mask allowed;
    if (lite_affinity_get(0, &allowed)) lite_present_cores("", &allowed);
    lite_core_watch_update(watch, &allowed);
    if (!watch->usable.core_count) {
        free(watch);
        return lite_fail(LITE_INVALID_ARGUMENT, "no core is both online and allowed");
    }
    *result = watch;
    return LITE_OK;
}

void lite_core_watch_update(lite_core_watch *watch, const lite_cpu_mask *allowed) {
    if (lite_masks_equal(allowed, &watch->allowed)) return;
    watch->allowed = *allowed;
    lite_cpu_mask known = lite_topology_mask(&watch->online);
    if (!lite_mask_covers(&known, allowed)) {
        lite_topology_read_online("", &watch->online);
        known = lite_topology_mask(&watch->online);
    }
    if (!lite_shared_cpus(&known, allowed)) return;
    watch->usable = watch->online;
    keep_cores(&watch->usable, allowed);
}
