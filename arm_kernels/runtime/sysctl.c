#include "runtime/topology.h"

#if defined(__APPLE__)

#include <stdio.h>
#include <string.h>
#include <sys/sysctl.h>

enum { NAME_BYTES = 64, FULL_CAPACITY = 1024, EFFICIENT_CAPACITY = 400 };

/* Values have 32 or 64 bits, and the CPU is little-endian. One that is missing is 0. */
static size_t read_number(const char *name) {
    uint64_t value = 0;
    return sysctlbyname(name, &value, &(size_t){sizeof value}, NULL, 0) ? 0 : (size_t)value;
}

static const char *level_key(char key[NAME_BYTES], size_t level, const char *field) {
    snprintf(key, NAME_BYTES, "hw.perflevel%zu.%s", level, field);
    return key;
}

/* The system gives only an order and names, so the capacities say no more than those do. */
static lite_core describe_level(size_t level) {
    char key[NAME_BYTES], name[NAME_BYTES] = "";
    sysctlbyname(level_key(key, level, "name"), name, &(size_t){sizeof name - 1}, NULL, 0);
    const bool is_efficient = level && (!*name || !strcmp(name, "Efficiency"));
    lite_core core = {0};
    core.capacity = (is_efficient ? EFFICIENT_CAPACITY : FULL_CAPACITY) - (unsigned)level;
    core.cache_bytes[0] = read_number(level_key(key, level, "l1dcachesize"));
    core.cache_bytes[1] = read_number(level_key(key, level, "l2cachesize"));
    core.line_bytes = (unsigned)read_number("hw.cachelinesize");
    return core;
}

/* Level 0 is the fastest. No thread can be bound here, so the ids only count the cores. */
void lite_read_sysctl(lite_topology *topology) {
    sysctlbyname("machdep.cpu.brand_string", topology->name, &(size_t){sizeof topology->name - 1},
                 NULL, 0);
    int id = 0;
    for (size_t level = read_number("hw.nperflevels"); level--;) {
        char key[NAME_BYTES];
        lite_core core = describe_level(level);
        for (size_t left = read_number(level_key(key, level, "logicalcpu"));
             left && id < LITE_MAX_CPUS; left--) {
            core.id = core.first_sibling = id;
            topology->cores[id++] = core;
        }
    }
}

#else

void lite_read_sysctl(lite_topology *topology) { (void)topology; }

#endif
