/* Which cores a power mode uses. Little is the slowest tier and big is all the others. */
#include "runtime/common.h"

enum { JOBS_PER_WINDOW = 10 };

static int list_big(const lite_topology *topology, int *ids) {
    const int big_tiers = topology->tier_count > 1 ? topology->tier_count - 1 : 1;
    int count = 0;
    for (int tier = 0; tier < big_tiers; tier++)
        for (int i = topology->core_count - 1; i >= 0; i--)
            if (topology->cores[i].tier == tier) ids[count++] = topology->cores[i].id;
    return count;
}

static int list_little(const lite_topology *topology, int *ids) {
    int count = 0;
    for (int i = 0; i < topology->core_count; i++)
        if (topology->cores[i].tier == topology->tier_count - 1)
            ids[count++] = topology->cores[i].id;
    return count;
}

static int list_candidates(const lite_topology *topology, lite_power_mode mode, int *ids) {
    if (mode == LITE_POWER_LOW || mode == LITE_POWER_RAND_LOW) return list_little(topology, ids);
    const int big = list_big(topology, ids);
    if (mode == LITE_POWER_HIGH || mode == LITE_POWER_RAND_HIGH || topology->tier_count == 1)
        return big;
    return big + list_little(topology, ids + big);
}

int lite_choose_cores(const lite_topology *topology, lite_power_mode mode, int threads,
                      unsigned turn, int cores[LITE_MAX_THREADS]) {
    int candidates[LITE_MAX_CPUS];
    const size_t available = (size_t)list_candidates(topology, mode, candidates);
    const size_t wanted = threads > 0 ? (size_t)threads : available;
    const size_t count = lite_min(lite_min(wanted, available), LITE_MAX_THREADS);
    const bool rotates = mode == LITE_POWER_RAND_HIGH || mode == LITE_POWER_RAND_LOW;
    const size_t first = rotates ? turn / JOBS_PER_WINDOW : 0;
    for (size_t i = 0; i < count; i++) cores[i] = candidates[(first + i) % available];
    return (int)count;
}
