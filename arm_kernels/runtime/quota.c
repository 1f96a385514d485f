/* Reads the CPU bandwidth limits of Linux's control groups, at their usual mount points. */
#include "runtime/topology.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNLIMITED = INT_MAX };

typedef struct {
    const char *root, *mount;
    char path[LITE_LINE_BYTES];
} control_group;

static const char *setting(char *line, const control_group *group, const char *name) {
    return lite_first_line(line, "%s/sys/fs/cgroup%s%s/%s", group->root, group->mount, group->path,
                           name);
}

/* Version 1 has two files, and -1 for no limit. Version 2 has one file, and "max". */
static size_t own_limit(const control_group *group) {
    char line[LITE_LINE_BYTES];
    long long quota = atoll(setting(line, group, "cpu.cfs_quota_us"));
    long long period = atoll(setting(line, group, "cpu.cfs_period_us"));
    sscanf(setting(line, group, "cpu.max"), "%lld %lld", &quota, &period);
    if (quota <= 0 || period <= 0) return UNLIMITED;
    const long long cpus = (quota - 1) / period + 1;
    return cpus < UNLIMITED ? (size_t)cpus : UNLIMITED;
}

/* Every ancestor's limit holds too. A container may see its own group as the mount's top. */
static size_t limit_with_ancestors(control_group group) {
    size_t limit = own_limit(&group);
    for (char *slash; (slash = strrchr(group.path, '/'));) {
        *slash = '\0';
        limit = lite_min(limit, own_limit(&group));
    }
    return limit;
}

static bool has_controller(const char *list, const char *controller) {
    const size_t length = strlen(controller);
    for (size_t span;; list += span + 1) {
        span = strcspn(list, ",:");
        if (span == length && !strncmp(list, controller, length)) return true;
        if (list[span] != ',') return false;
    }
}

/* Each line of /proc/self/cgroup is "number:controllers:path". Version 2 names no controller. */
static control_group find_group(const char *root, const char *mount, const char *controller) {
    control_group group = {root, mount};
    char line[LITE_LINE_BYTES];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file) return group;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char *controllers = strchr(line, ':');
        const char *path = controllers ? strchr(controllers + 1, ':') : NULL;
        if (path && has_controller(controllers + 1, controller)) strcpy(group.path, path + 1);
    }
    fclose(file);
    return group;
}

int lite_cpu_quota(const char *root) {
    size_t limit = limit_with_ancestors(find_group(root, "", ""));
    limit = lite_min(limit, limit_with_ancestors(find_group(root, "/cpu", "cpu")));
    limit = lite_min(limit, limit_with_ancestors(find_group(root, "/cpu,cpuacct", "cpu")));
    return limit == UNLIMITED ? 0 : (int)limit;
}
