/* Reads what Linux says about each CPU. */
#include "runtime/topology.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPU_FOLDER "%s/sys/devices/system/cpu/"

const char *lite_first_line(char line[LITE_LINE_BYTES], const char *format, ...) {
    char path[2 * LITE_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, LITE_LINE_BYTES, file)) *line = '\0';
    if (file) fclose(file);
    return line;
}

bool lite_sysfs_cpu_list(const char *root, const char *name, lite_cpu_mask *mask) {
    char line[LITE_LINE_BYTES];
    return lite_mask_parse(lite_first_line(line, CPU_FOLDER "%s", root, name), mask);
}

static const char *core_fact(char *line, const char *root, int id, const char *name) {
    return lite_first_line(line, CPU_FOLDER "cpu%d/%s", root, id, name);
}

static const char *cache_fact(char *line, const char *root, int id, int index, const char *name) {
    return lite_first_line(line, CPU_FOLDER "cpu%d/cache/index%d/%s", root, id, index, name);
}

static unsigned as_number(const char *text) { return (unsigned)strtoull(text, NULL, 0); }

void lite_sysfs_caches(const char *root, lite_core *core) {
    char line[LITE_LINE_BYTES], *unit;
    for (int index = 0; *cache_fact(line, root, core->id, index, "level"); index++) {
        const unsigned level = as_number(line);
        const char type = *cache_fact(line, root, core->id, index, "type");
        if (level < 1 || level > 3 || !type || type == 'I') continue;
        const size_t size = strtoul(cache_fact(line, root, core->id, index, "size"), &unit, 10);
        if (!size) continue;
        core->cache_bytes[level - 1] = size << (*unit == 'K' ? 10 : *unit == 'M' ? 20 : 0);
        if (level > 1) continue;
        core->l1_ways = as_number(cache_fact(line, root, core->id, index, "ways_of_associativity"));
        core->line_bytes =
            as_number(cache_fact(line, root, core->id, index, "coherency_line_size"));
    }
}

static void read_core(const char *root, lite_core *core) {
    char line[LITE_LINE_BYTES];
    core->capacity = as_number(core_fact(line, root, core->id, "cpu_capacity"));
    core->max_khz = as_number(core_fact(line, root, core->id, "cpufreq/cpuinfo_max_freq"));
    const unsigned midr =
        as_number(core_fact(line, root, core->id, "regs/identification/midr_el1"));
    if (midr) {
        core->midr = lite_midr(midr >> 24, midr >> 4);
        core->variant = midr >> 20 & 0xf;
    }
    const long first = atol(core_fact(line, root, core->id, "topology/thread_siblings_list"));
    /* Lists are in rising order. */
    if (isdigit((unsigned char)*line) && first < core->id) core->first_sibling = (int)first;
}

/* The value of a "key : value" line, or NULL if the line has another key. */
static const char *value_of(const char *line, const char *key) {
    if (strncmp(line, key, strlen(key))) return NULL;
    line += strlen(key);
    line += strspn(line, " \t");
    return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static void read_cpuinfo(const char *root, lite_topology *topology) {
    char line[LITE_LINE_BYTES];
    snprintf(line, sizeof line, "%s/proc/cpuinfo", root);
    FILE *file = fopen(line, "re");
    if (!file) return;
    unsigned long cpu = 0;
    unsigned implementer = 0;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char *value;
        if ((value = value_of(line, "processor"))) {
            cpu = strtoul(value, NULL, 10);
        } else if ((value = value_of(line, "Features"))) {
            topology->lists_dotprod |= strstr(value, "asimddp") != NULL;
        } else if ((value = value_of(line, "CPU implementer"))) {
            implementer = as_number(value);
        } else if ((value = value_of(line, "CPU variant")) && cpu < LITE_MAX_CPUS) {
            topology->cores[cpu].variant = as_number(value);
        } else if ((value = value_of(line, "CPU part")) && cpu < LITE_MAX_CPUS) {
            topology->cores[cpu].midr = lite_midr(implementer, as_number(value));
        } else if ((value = value_of(line, "model name")) || (value = value_of(line, "Hardware")) ||
                   (value = value_of(line, "Model"))) {
            /* Later lines are more specific: the core, then the chip, then the board. */
            snprintf(topology->name, sizeof topology->name, "%s", value);
        }
    }
    fclose(file);
}

static void inherit_facts(lite_core *core, const lite_core *sibling) {
    if (!core->capacity) core->capacity = sibling->capacity;
    if (!core->max_khz) core->max_khz = sibling->max_khz;
    if (!core->midr) {
        core->midr = sibling->midr;
        core->variant = sibling->variant;
    }
}

/* Cores that share a clock are alike, and some kernels describe only one (Alcatel Revvl). */
static void share_facts(lite_core cores[LITE_MAX_CPUS], const lite_cpu_mask *related) {
    lite_core known = {0};
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(related, id)) inherit_facts(&known, &cores[id]);
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(related, id)) inherit_facts(&cores[id], &known);
}

void lite_sysfs_cores(const char *root, const lite_cpu_mask *present, lite_topology *topology) {
    read_cpuinfo(root, topology);
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(present, id)) read_core(root, &topology->cores[id]);
    char line[LITE_LINE_BYTES];
    lite_cpu_mask related;
    for (int id = 0; id < LITE_MAX_CPUS; id++)
        if (lite_mask_has(present, id) &&
            lite_mask_parse(core_fact(line, root, id, "cpufreq/related_cpus"), &related))
            share_facts(topology->cores, &related);
}
