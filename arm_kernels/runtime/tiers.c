#include "runtime/topology.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Cores that were offline at first have the last tier, which says nothing about caches. */
enum { UNSEEN_TIER = LITE_MAX_TIERS - 1 };

static struct {
    bool are_all_alike;
    int count;
    uint8_t by_core[LITE_MAX_CPUS];
    lite_caches caches[LITE_MAX_TIERS];
    lite_issue_order orders[LITE_MAX_TIERS];
} tiers;

static size_t known_or(size_t fact, size_t usual) { return fact ? fact : usual; }

/* Most phones' sysfs is silent. They get figures that few cores of the last ten years are below. */
static lite_caches caches_of(const lite_core *core) {
    const size_t largest = lite_max(core->cache_bytes[1], core->cache_bytes[2]);
    return (lite_caches){
        .line_bytes = known_or(core->line_bytes, LITE_CACHE_LINE),
        .l1_bytes = known_or(core->cache_bytes[0], 32 << 10),
        .l1_ways = known_or(core->l1_ways, 4),
        .l2_bytes = known_or(core->cache_bytes[1], 256 << 10),
        .last_level_bytes = known_or(largest, 2 << 20),
    };
}

/* Zeros stand for no core at all. */
static lite_caches smaller_of(lite_caches a, lite_caches b) {
    if (!a.line_bytes) return b;
    if (!b.line_bytes) return a;
    return (lite_caches){
        .line_bytes = lite_min(a.line_bytes, b.line_bytes),
        .l1_bytes = lite_min(a.l1_bytes, b.l1_bytes),
        .l1_ways = lite_min(a.l1_ways, b.l1_ways),
        .l2_bytes = lite_min(a.l2_bytes, b.l2_bytes),
        .last_level_bytes = lite_min(a.last_level_bytes, b.last_level_bytes),
    };
}

static void add_core(const lite_core *core) {
    const int tier = (int)lite_min((size_t)core->tier, UNSEEN_TIER - 1);
    tiers.by_core[core->id] = (uint8_t)tier;
    tiers.caches[tier] = smaller_of(tiers.caches[tier], caches_of(core));
    tiers.orders[tier] = lite_core_issue_order(core->midr, core->variant);
    tiers.count = tier + 1;
}

static void read_tiers(void) {
    memset(tiers.by_core, UNSEEN_TIER, sizeof tiers.by_core);
    lite_topology *topology = malloc(sizeof *topology);
    if (!topology) return;
    lite_topology_read_online("", topology);
    for (int i = 0; i < topology->core_count; i++) add_core(&topology->cores[i]);
    lite_cpu_mask present;
    lite_present_cores("", &present);
    tiers.are_all_alike = tiers.count == 1 && topology->core_count == lite_mask_count(&present);
    free(topology);
}

static void read_tiers_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_tiers);
}

int lite_current_tier(void) {
    read_tiers_once();
    if (tiers.are_all_alike) return 0;
    const int core = lite_current_core();
    return core >= 0 && core < LITE_MAX_CPUS ? tiers.by_core[core] : 0;
}

/* Asking for the core is a system call on Android, so an answer serves for about 0.1 ms. */
lite_issue_order lite_issue_order_for(size_t products) {
    enum { PRODUCTS_PER_ANSWER = 1 << 18 };
    static _Thread_local struct {
        lite_issue_order order;
        size_t products_left;
    } answer;
    if (products < answer.products_left) {
        answer.products_left -= products;
    } else {
        const int tier = lite_current_tier();
        answer.order = tiers.orders[tier];
        answer.products_left = PRODUCTS_PER_ANSWER;
    }
    return answer.order;
}

lite_tier_set lite_tier_of(int core) {
    read_tiers_once();
    return 1u << tiers.by_core[core];
}

lite_caches lite_smallest_caches(lite_tier_set set) {
    read_tiers_once();
    lite_caches smallest = {0};
    for (int tier = 0; tier < tiers.count; tier++)
        if (set >> tier & 1) smallest = smaller_of(smallest, tiers.caches[tier]);
    return smallest.line_bytes ? smallest : caches_of(&(lite_core){0});
}
