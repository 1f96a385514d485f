#include "device/timing.h"

#include "runtime/clock.h"

#include <stdlib.h>
#include <string.h>

static int compare_laps(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double share) {
    const double place = share * (double)(count - 1), weight = place - (double)(size_t)place;
    const size_t below = (size_t)place;
    return weight ? sorted[below] * (1 - weight) + sorted[below + 1] * weight : sorted[below];
}

/* Returns the laps in their order, followed by the same sorted. */
static double *time_laps(const settings *options, void (*run)(const void *), const void *argument,
                         double *median) {
    const size_t count = (size_t)options->repeats;
    double *laps = malloc(2 * count * sizeof *laps);
    if (!laps) fail_usage("no memory for %zu laps", count);
    for (int64_t lap = -options->warmup; lap < options->repeats; lap++) {
        const uint64_t start = lite_now_ns();
        run(argument);
        if (lap >= 0) laps[lap] = (double)(lite_now_ns() - start) / 1e6;
    }
    double *sorted = memcpy(laps + count, laps, count * sizeof *laps);
    qsort(sorted, count, sizeof *laps, compare_laps);
    *median = quantile(sorted, count, 0.5);
    return laps;
}

void time_entry(result *entry, const settings *options, lite_context *context,
                void (*run)(const void *argument), const void *argument) {
    lite_context_describe(context, &entry->context);
    const size_t loops_before = entry->context.shared_loops;
    entry->laps_ms = time_laps(options, run, argument, &entry->median_ms);
    const size_t count = entry->lap_count = (size_t)options->repeats;
    const double *sorted = entry->laps_ms + count;
    entry->spread_ms = quantile(sorted, count, 0.75) - quantile(sorted, count, 0.25);
    lite_context_describe(context, &entry->context);
    entry->threaded = entry->context.shared_loops > loops_before;
}

typedef struct {
    uint8_t *dst;
    const uint8_t *src;
    size_t bytes;
} plain_copy;

static void run_memcpy(const void *argument) {
    const plain_copy *copy = argument;
    memcpy(copy->dst, copy->src, copy->bytes);
    __asm__ volatile("" : : "r"(copy->dst) : "memory");
}

double time_memcpy(const settings *options, uint8_t *dst, const uint8_t *src, size_t bytes) {
    double median;
    free(time_laps(options, run_memcpy, &(plain_copy){dst, src, bytes}, &median));
    return median;
}

static const lite_kernel_info *kernel_named(const char *name) {
    const lite_kernel_info *kernel;
    for (size_t i = 0; (kernel = lite_kernel_at(i)); i++)
        if (!strcmp(kernel->name, name)) return kernel;
    fail_usage("this CPU has no kernel named '%s'; see --list_kernels", name);
}

lite_context *make_context(const settings *options, int threads) {
    lite_context *context;
    require_ok(lite_context_create(&context));
    int count = options->cores.count, cores[LITE_MAX_THREADS];
    for (int i = 0; i < count; i++) cores[i] = (int)options->cores.values[i];
    if (options->basic_test && count > threads) count = threads;
    if (!options->basic_test && count && threads > 1 && threads != count)
        fail_usage("--cores runs %d threads, not %d", count, threads);
    require_ok(count ? lite_context_set_cores(context, cores, count)
                     : lite_context_set_run_mode(context, options->mode, threads));
    if (options->basic_test) lite_context_tuning(context)->parallel_floor = 0;
    if (*options->kernel) lite_context_tuning(context)->kernel = kernel_named(options->kernel);
    return context;
}
