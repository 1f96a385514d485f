#include "tools/lite_test/cases.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

enum { TEXT_BYTES = 2048 };

static const char *json_bool(bool value) { return value ? "true" : "false"; }

static void print_json_words(const char *key, const char *words) {
    printf("\"%s\": [", key);
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        printf("\"%.*s\"%s", (int)length, words, words[length] ? ", " : "");
    }
    printf("], ");
}

/* JSON has no infinity, so that is written as text. */
static void print_json_measure(const char *key, bool known, double value) {
    printf(!known         ? ", \"%s\": null"
           : isinf(value) ? ", \"%s\": \"inf\""
                          : ", \"%s\": %.9g",
           key, value);
}

static const char *joined(char text[TEXT_BYTES], const size_t *numbers, int count, char separator) {
    int length = text[0] = 0;
    for (int i = 0; i < count; i++) {
        if (i) text[length++] = separator;
        length += snprintf(text + length, (size_t)(TEXT_BYTES - length), "%zu", numbers[i]);
    }
    return text;
}

static const char *joined_cores(char text[TEXT_BYTES], const int *cores, int count) {
    size_t numbers[LITE_MAX_THREADS];
    for (int i = 0; i < count; i++) numbers[i] = (size_t)cores[i];
    return joined(text, numbers, count, ',');
}

/* ---- The device ---- */

static void print_tier(const lite_topology *topology, int tier, bool json) {
    const lite_core *first = NULL;
    printf(json ? "%s{\"cores\": [" : "%stier: cores ", json && tier ? ", " : "");
    for (const lite_core *core = topology->cores; core < topology->cores + topology->core_count;
         core++) {
        if (core->tier != tier) continue;
        printf(first ? ",%d" : "%d", core->id);
        if (!first) first = core;
    }
    const char *type = lite_core_type_name(first->midr);
    printf(json ? "], \"core_type\": \"%s\", \"max_khz\": %u, \"l1_bytes\": %zu, "
                  "\"l2_bytes\": %zu, \"l3_bytes\": %zu}"
                : " %s, %u kHz, caches %zu %zu %zu bytes\n",
           type ? type : "", first->max_khz, first->cache_bytes[0], first->cache_bytes[1],
           first->cache_bytes[2]);
}

static void print_json_modes(const lite_topology *topology) {
    static const char *const names[] = {"HIGH", "LOW", "FULL", "NO_BIND", "RAND_HIGH", "RAND_LOW"};
    printf("\"modes\": {");
    for (int mode = LITE_POWER_HIGH; mode <= LITE_POWER_RAND_LOW; mode++) {
        int cores[LITE_MAX_THREADS];
        char text[TEXT_BYTES];
        const int count = lite_choose_cores(topology, (lite_power_mode)mode, 0, 0, cores);
        printf("%s\"%s\": [%s]", mode ? ", " : "", names[mode], joined_cores(text, cores, count));
    }
    printf("}");
}

static void print_device(bool json) {
    static lite_topology topology;
    require_ok(lite_topology_read(NULL, NULL, &topology));
    lite_context *context;
    require_ok(lite_context_create(&context));
    lite_context_state state;
    lite_context_describe(context, &state);
    lite_context_free(context);
    struct utsname system;
    uname(&system);
    const char *name = *topology.name ? topology.name : system.machine;
    if (json) {
        printf("\"device\": {");
        print_json_text("name", name);
        print_json_text("machine", system.machine);
        print_json_text("isa", state.isa);
        print_json_words("features", lite_cpu_features());
        print_json_words("isas", lite_cpu_isas());
        printf("\"binding_available\": %s, \"tiers\": [", json_bool(lite_binding_available()));
    } else {
        printf("cpu: %s (%s)\nfeatures: %s\ninstruction set: %s\nbinding: %s\n", name,
               system.machine, lite_cpu_features(), state.isa,
               lite_binding_available() ? "available" : "unavailable");
    }
    for (int tier = 0; tier < topology.tier_count; tier++) print_tier(&topology, tier, json);
    if (!json) return;
    printf("], ");
    print_json_modes(&topology);
    printf("},\n");
}

void report_kernels(bool json) {
    const lite_kernel_info *kernel;
    if (json) putchar('[');
    for (size_t i = 0; (kernel = lite_kernel_at(i)); i++)
        printf(json ? "%s{\"name\": \"%s\", \"operation\": \"%s\", \"precision\": \"%s\", "
                      "\"layout\": \"%s\", \"isa\": \"%s\"}\n"
                    : "%s%-26s %-16s %-5s %-5s %s\n",
               json && i ? "," : "", kernel->name, kernel->operation, kernel->precision,
               kernel->layout, kernel->isa);
    if (json) puts("]");
}

/* ---- Results ---- */

typedef struct {
    char name[3 * TEXT_BYTES];
    double gops, gb_per_s, memcpy_share;
} summary;

static void summarise(const result *entry, summary *s) {
    char shape[TEXT_BYTES], axes[TEXT_BYTES];
    const bool names_axes = !strcmp(entry->operation, "permute");
    snprintf(s->name, sizeof s->name, "%s %s %s%s%s%s", entry->operation, entry->precision,
             joined(shape, entry->shape, entry->rank, 'x'), names_axes ? " by " : "",
             joined(axes, entry->axes, names_axes ? entry->rank : 0, ','),
             entry->swept ? " swept" : "");
    const lap_times *laps = &entry->laps;
    s->gops = laps->mean_ms > 0 ? entry->operations / 1e6 / laps->mean_ms : 0;
    s->gb_per_s = laps->mean_ms > 0 ? entry->bytes_moved / 1e6 / laps->mean_ms : 0;
    s->memcpy_share = laps->median_ms > 0 ? entry->memcpy_ms / laps->median_ms : 0;
}

static void print_json_result(const result *entry, const summary *s) {
    char text[TEXT_BYTES];
    printf("{\"name\": \"%s\", \"operation\": \"%s\", \"precision\": \"%s\", \"kernel\": \"%s\"",
           s->name, entry->operation, entry->precision, entry->kernel);
    printf(", \"schedule\": \"%s\", \"swept\": %s", entry->schedule, json_bool(entry->swept));
    printf(", \"shape\": [%s]", joined(text, entry->shape, entry->rank, ','));
    printf(", \"axes\": [%s]", joined(text, entry->axes, entry->axis_count, ','));
    printf(", \"operations\": %.0f, \"bytes_moved\": %.0f", entry->operations, entry->bytes_moved);
    printf(", \"threads\": %d, \"cores\": [%s], \"threaded\": %s", entry->context.threads,
           joined_cores(text, entry->context.bound_cores, entry->context.bound_count),
           json_bool(entry->threaded));
    printf(", \"mean_ms\": %.9g, \"min_ms\": %.9g, \"median_ms\": %.9g, \"memcpy_ms\": %.9g",
           entry->laps.mean_ms, entry->laps.min_ms, entry->laps.median_ms, entry->memcpy_ms);
    printf(", \"gops\": %.9g, \"gb_per_s\": %.9g, \"memcpy_share\": %.9g, \"passed\": %s", s->gops,
           s->gb_per_s, s->memcpy_share,
           entry->checked ? json_bool(!entry->check.mismatches) : "null");
    print_json_measure("spread_ms", true, entry->laps.spread_ms);
    print_json_measure("max_diff", entry->checked, entry->check.max_diff);
    print_json_measure("max_ratio", entry->checked, entry->check.max_ratio);
    printf(", \"laps_ms\": [");
    for (int i = 0; i < entry->laps.count; i++) printf(i ? ", %.9g" : "%.9g", entry->laps.ms[i]);
    printf("]}");
}

static void print_row(const result *entry, const summary *s, bool is_first) {
    if (is_first)
        printf("%-34s %-22s %7s %-6s %9s %9s %7s %7s %9s %8s %9s check  schedule\n", "case",
               "kernel", "threads", "cores", "mean ms", "min ms", "GOPS", "GB/s", "of memcpy",
               "max diff", "max ratio");
    char cores[TEXT_BYTES];
    joined_cores(cores, entry->context.bound_cores, entry->context.bound_count);
    printf("%-34s %-22s %7d %-6s %9.4f %9.4f %7.2f %7.2f %9.2f ", s->name, entry->kernel,
           entry->context.threads, *cores ? cores : "-", entry->laps.mean_ms, entry->laps.min_ms,
           s->gops, s->gb_per_s, s->memcpy_share);
    if (entry->checked)
        printf("%8.3g %9.3g %s", entry->check.max_diff, entry->check.max_ratio,
               entry->check.mismatches ? "FAILED" : "passed");
    else
        printf("%8s %9s %-6s", "-", "-", "-");
    printf(" %s\n", *entry->schedule ? entry->schedule : "-");
}

void report_begin(report *out, bool with_device) {
    if (out->json) printf("{");
    if (out->json || with_device) print_device(out->json);
    if (out->json) printf("\"results\": [");
}

void report_check(report *out, const comparison *check) {
    if (check->mismatches && !out->failed) print_surroundings(check);
    out->failed += check->mismatches != 0;
    out->passed += check->mismatches == 0;
}

void report_add(report *out, const result *entry) {
    out->runs++;
    if (!out->json && out->failures_only && !entry->check.mismatches) return;
    summary s;
    summarise(entry, &s);
    if (out->json) {
        printf(out->rows ? ",\n" : "\n");
        print_json_result(entry, &s);
    } else {
        print_row(entry, &s, !out->rows);
    }
    out->rows++;
}

void report_end(const report *out) {
    if (out->json)
        printf("\n], \"runs\": %zu, \"failures\": %zu}\n", out->runs, out->failed);
    else if (out->runs)
        printf("%zu runs, %zu passed, %zu failed\n", out->runs, out->passed, out->failed);
}
