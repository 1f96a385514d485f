/* What lite learns of the CPU's cores. A `root` of "" is this machine. */
#pragma once

#include "runtime/affinity.h"
#include "runtime/issue_orders.h"

/* ---- sysfs.c and quota.c: what Linux says ---- */

enum { LITE_LINE_BYTES = 4096 };

/* Of the file whose path the format gives. It is empty if there is no such file. */
const char *lite_first_line(char line[LITE_LINE_BYTES], const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Reads a CPU list such as "online". If the file is missing or empty, so is the mask, and it says
 * false. */
bool lite_sysfs_cpu_list(const char *root, const char *name, lite_cpu_mask *mask);
/* Fills in all but the caches of the present cores, with `topology->cores` indexed by id. */
void lite_sysfs_cores(const char *root, const lite_cpu_mask *present, lite_topology *topology);
void lite_sysfs_caches(const char *root, lite_core *core);
/* How many CPUs' worth of time the process's control groups grant, rounded up; 0 for no limit. */
int lite_cpu_quota(const char *root);

/* ---- sysctl.c: what macOS and iOS say. There too, `topology->cores` is indexed by id ---- */

void lite_read_sysctl(lite_topology *topology);

/* ---- core_types.c: what an ARM core's MIDR register says ---- */

unsigned lite_midr(unsigned implementer, unsigned part);
/* Higher is faster at the same clock. */
int lite_core_class(unsigned midr);
bool lite_core_is_in_order(unsigned midr);
/* Knows only the cores that phones have shipped with kernels before 4.15, and their kin. */
bool lite_core_has_dotprod(unsigned midr, unsigned variant);
lite_issue_order lite_core_issue_order(unsigned midr, unsigned variant);

/* ---- topology.c ---- */

/* The cores that the system has, online or not. Where sysfs is hidden, it guesses and says false.
 */
bool lite_present_cores(const char *root, lite_cpu_mask *present);
/* Ranks all the cores that are online, whether or not the process may use them. */
void lite_topology_read_online(const char *root, lite_topology *topology);
lite_cpu_mask lite_topology_mask(const lite_topology *topology);

/* Keeps a topology up to date as cores come online, and as the allowed ones change. */
typedef struct {
    lite_topology online; /* when it was last read */
    lite_topology usable;
    lite_cpu_mask allowed; /* from which `usable` was made */
} lite_core_watch;

/* For the cores that the calling thread may use. free() ends it. */
lite_status lite_core_watch_create(lite_core_watch **watch);
/* Reads sysfs only for a core that it has not seen. */
void lite_core_watch_update(lite_core_watch *watch, const lite_cpu_mask *allowed);

/* ---- tiers.c: the whole machine's kinds of core, read once, so that asking takes no lock ---- */

typedef unsigned lite_tier_set; /* a bit for each tier */

lite_tier_set lite_tier_of(int core);
lite_caches lite_smallest_caches(lite_tier_set tiers);
