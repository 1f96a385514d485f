/* Times permutes and checks them against the naive reference, as `lite bench` does. */
#include "lite_kinds.h"
#include "tools/lite_test/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const settings *options;
    report *out;
    lite_context *context;
    size_t bytes;
    lite_copy_desc view;
    lite_copy_plan *plan;
    bool is_swept; /* run `candidate`, whatever the search would choose */
    uint32_t candidate;
    uint8_t *src, *dst;
} bench;

/* ---- Timing, which steps share ---- */

void time_entry(result *entry, const settings *options, lite_context *context,
                void (*run)(const void *argument), const void *argument) {
    lite_context_describe(context, &entry->context);
    const size_t loops_before = entry->context.shared_loops;
    for (entry->laps = begin_laps(&options->timing); next_lap(&entry->laps);) run(argument);
    lite_context_describe(context, &entry->context);
    entry->threaded = entry->context.shared_loops > loops_before;
    entry->checked = options->check_result;
}

void finish_entry(result *entry, const settings *options, report *out, uint8_t *dst,
                  const uint8_t *src, size_t bytes) {
    if (entry->checked) report_check(out, &entry->check);
    lap_times copies = begin_laps(&options->timing);
    while (next_lap(&copies)) {
        memcpy(dst, src, bytes);
        __asm__ volatile("" : : "r"(dst) : "memory");
    }
    entry->memcpy_ms = copies.median_ms;
    report_add(out, entry);
    free(copies.ms);
    free(entry->laps.ms);
}

/* ---- One case ---- */

/* --fault spoils the kernel's work, to show that each kind of check can fail. */
static void run_kernel(const bench *b, const uint8_t *src, uint8_t *dst) {
    const char *fault = b->options->fault;
    const bool is_spoiled = *fault && b->bytes;
    const uint8_t last = is_spoiled ? dst[b->bytes - 1] : 0;
    require_ok(b->is_swept ? lite_copy_run_candidate(b->context, b->plan, b->candidate, src, dst)
                           : lite_copy_run(b->context, b->plan, src, dst));
    if (!is_spoiled) return;
    if (!strcmp(fault, "skip_last")) dst[b->bytes - 1] = last;
    if (!strcmp(fault, "flip_bit")) dst[b->bytes / 8 * 4] ^= 1;
    if (!strcmp(fault, "nan")) memset(dst, 0xff, b->view.element_bytes);
    if (!strcmp(fault, "over_read")) (void)((const volatile uint8_t *)src)[b->bytes];
    if (!strcmp(fault, "under_write")) ((volatile uint8_t *)dst)[-1] = 0;
}

static void run_timed(const void *argument) {
    const bench *b = argument;
    run_kernel(b, b->src, b->dst);
}

/* Any byte that the kernel leaves alone is then wrong. */
static void fill_with_opposite(uint8_t *dst, const uint8_t *expected, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) dst[i] = (uint8_t)~expected[i];
}

/* Checks the timed run, then one more with the buffers against their other guard pages. */
static comparison check_result(const bench *b, array_pair arrays) {
    const comparison check = compare_bits(&arrays);
    if (check.mismatches) return check;
    uint8_t *src = buffer_at_end(b->src, b->bytes), *dst = buffer_at_end(b->dst, b->bytes);
    memmove(src, b->src, b->bytes);
    fill_with_opposite(dst, arrays.reference, b->bytes);
    run_kernel(b, src, dst);
    memmove(b->src, src, b->bytes);
    arrays.actual = dst;
    return compare_bits(&arrays);
}

static void measure(const bench *b, array_pair arrays, result entry) {
    fill_with_opposite(b->dst, b->options->check_result ? arrays.reference : b->src, b->bytes);
    time_entry(&entry, b->options, b->context, run_timed, b);
    const uint32_t shown =
        b->is_swept ? b->candidate : lite_copy_choice(b->context, b->plan, b->src, b->dst);
    entry.kernel = lite_copy_describe(b->context, b->plan, shown, entry.schedule);
    entry.swept = b->is_swept;
    if (entry.checked) entry.check = check_result(b, arrays);
    finish_entry(&entry, b->options, b->out, b->dst, b->src, b->bytes);
}

/* The plan as a caller would run it, and then with --sweep_plans each of its candidates. */
static void measure_plan(bench *b, lite_dtype dtype, result entry) {
    const settings *options = b->options;
    const size_t count = b->bytes / b->view.element_bytes;
    buffer_pool pool = {0};
    b->src = new_buffer(&pool, b->bytes, false);
    b->dst = new_buffer(&pool, b->bytes, false);
    uint8_t *expected = new_buffer(&pool, options->check_result ? b->bytes : 0, false);
    uint64_t seed = (uint64_t)options->seed;
    if (dtype == LITE_FLOAT32)
        fill_random_floats(b->src, count, &seed);
    else
        fill_random_bytes(b->src, b->bytes, &seed);
    if (options->check_result) reference_copy(&b->view, b->src, expected);
    const array_pair arrays = {expected, b->dst, count, b->view.element_bytes, dtype};
    entry.operations = 2 * (double)count;
    entry.bytes_moved = 2 * (double)b->bytes;

    for (int call = 0; options->sweep_plans && call < LITE_SEARCH_CALLS; call++) run_timed(b);
    measure(b, arrays, entry);
    for (b->is_swept = options->sweep_plans; b->is_swept; b->is_swept = b->candidate != 0) {
        measure(b, arrays, entry);
        b->candidate = lite_copy_next_candidate(b->context, b->plan, b->candidate);
    }
    free_buffers(&pool);
}

static size_t require_memory(const result *entry, size_t element_bytes, int buffers) {
    double bytes = (double)element_bytes;
    for (int i = 0; i < entry->rank; i++) bytes *= (double)entry->shape[i];
    const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const double usable = 0.75 * (memory < (double)SIZE_MAX ? memory : (double)SIZE_MAX);
    if (bytes * buffers > usable)
        fail_usage("the shape needs %.0f MiB of memory in %s, and %.0f MiB can be used",
                   bytes * buffers / 0x1p20, entry->precision, usable / 0x1p20);
    return (size_t)bytes;
}

/* With --kernel, a case that the kernel cannot take is left out. */
static void run_case(bench *b, result entry, const char *precision, lite_dtype dtype,
                     size_t width) {
    entry.axis_count = entry.rank;
    entry.precision = precision;
    b->bytes = require_memory(&entry, width, b->options->check_result ? 3 : 2);
    size_t shape[LITE_MAX_RANK], input_strides[LITE_MAX_RANK];
    ptrdiff_t src_strides[LITE_MAX_RANK], dst_strides[LITE_MAX_RANK];
    size_t input_stride = width, output_stride = width;
    for (int i = entry.rank; i--; input_stride *= entry.shape[i]) input_strides[i] = input_stride;
    for (int i = entry.rank; i--; output_stride *= shape[i]) {
        shape[i] = entry.shape[entry.axes[i]];
        src_strides[i] = (ptrdiff_t)input_strides[entry.axes[i]];
        dst_strides[i] = (ptrdiff_t)output_stride;
    }
    b->view = (lite_copy_desc){entry.rank, shape, src_strides, dst_strides, width, 0};
    const lite_status status = lite_copy_plan_create(b->context, &b->view, &b->plan);
    if (status == LITE_INVALID_ARGUMENT && *b->options->kernel) return;
    require_ok(status);
    measure_plan(b, dtype, entry);
    lite_copy_plan_free(b->plan);
}

/* ---- Which cases ---- */

static void run_precisions(bench *b, result entry) {
    const settings *options = b->options;
    if (options->element_bytes) {
        char name[32];
        snprintf(name, sizeof name, "x%zu", 8 * (size_t)options->element_bytes);
        run_case(b, entry, name, LITE_OPAQUE, (size_t)options->element_bytes);
        return;
    }
    const char *chosen = options->precision;
    const bool takes_all = !strcmp(chosen, "all");
    if (takes_all || !strcmp(chosen, "fp32")) run_case(b, entry, "fp32", LITE_FLOAT32, 4);
    if (!strcmp(chosen, "fp16")) run_case(b, entry, "fp16", LITE_FLOAT16, 2);
    if (takes_all || !strcmp(chosen, "int8")) run_case(b, entry, "int8", LITE_INT8, 1);
}

static result layout_change(bool from_nchw, size_t a, size_t b, size_t c, size_t d) {
    return from_nchw ? (result){"nchw_to_nhwc", .rank = 4, {a, b, c, d}, {0, 2, 3, 1}}
                     : (result){"nhwc_to_nchw", .rank = 4, {a, b, c, d}, {0, 3, 1, 2}};
}

static void run_sweep(bench *b) {
    static const size_t sizes[4][4] = {{1, 3}, {1, 3, 5, 32}, {3, 16, 20, 32}, {3, 4, 32, 112}};
    for (unsigned i = 0; i < 2 * 4 * 4 * 4 * 2; i++)
        run_precisions(b, layout_change(i % 2 == 0, sizes[0][i >> 7], sizes[1][i >> 5 & 3],
                                        sizes[2][i >> 3 & 3], sizes[3][i >> 1 & 3]));
}

static size_t as_size(int64_t number) {
    if ((uint64_t)number > PTRDIFF_MAX) fail_usage("a size is beyond this device's memory");
    return (size_t)number;
}

static void set_axes(result *entry, const number_list *axes) {
    uint64_t seen = 0;
    for (int i = 0; i < entry->rank; i++) {
        int64_t axis = axes->count ? axes->values[i] : entry->rank - 1 - i;
        if (axis < 0) axis += entry->rank;
        if ((axes->count && axes->count != entry->rank) || axis < 0 || axis >= entry->rank ||
            seen >> axis & 1)
            fail_usage("--axes must name each of the shape's %d axes once", entry->rank);
        seen |= (uint64_t)1 << axis;
        entry->axes[i] = (size_t)axis;
    }
}

static result case_from_flags(const settings *options) {
    const size_t n = as_size(options->batch), c = as_size(options->in_channel);
    const size_t h = as_size(options->in_height), w = as_size(options->in_width);
    result entry =
        options->flag_nchw ? layout_change(true, n, c, h, w) : layout_change(false, n, h, w, c);
    if (!options->shape.count && !options->axes.count) return entry;
    if (options->shape.count > LITE_MAX_RANK) fail_usage("--shape has too many axes");
    entry.operation = "permute";
    if (options->shape.count) entry.rank = options->shape.count;
    for (int i = 0; i < options->shape.count; i++)
        entry.shape[i] = as_size(options->shape.values[i]);
    set_axes(&entry, &options->axes);
    return entry;
}

static const lite_kernel_info *kernel_named(const char *name) {
    const lite_kernel_info *kernel;
    for (size_t i = 0; (kernel = lite_kernel_at(i)); i++)
        if (!strcmp(kernel->name, name)) return kernel;
    fail_usage("this CPU has no kernel named '%s'; see --list_kernels", name);
}

static lite_context *context_for(const settings *options, int threads) {
    timing_settings timing = options->timing;
    if (options->basic_test && timing.cores.count)
        threads = timing.cores.count = (int)lite_min((size_t)timing.cores.count, (size_t)threads);
    lite_context *context = make_context(&timing, threads);
    if (options->basic_test) lite_context_tuning(context)->parallel_floor = 0;
    if (*options->kernel) lite_context_tuning(context)->kernel = kernel_named(options->kernel);
    return context;
}

void run_timed_cases(const settings *options, report *out) {
    static const number_list sweep_threads = {3, {1, 2, 4}};
    const number_list *threads = options->basic_test ? &sweep_threads : &options->threads;
    for (int i = 0; i < threads->count; i++) {
        bench b = {options, out, .context = context_for(options, (int)threads->values[i])};
        if (*options->op)
            time_steps(options, b.context, out);
        else if (options->basic_test)
            run_sweep(&b);
        else
            run_precisions(&b, case_from_flags(options));
        lite_context_free(b.context);
    }
    if (!out->runs) fail_usage("%s", lite_last_error());
}
