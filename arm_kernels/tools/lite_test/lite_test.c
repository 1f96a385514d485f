/* Times and checks lite's kernels on the device that it runs on. */
#include "tools/lite_test/cases.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ELEMENT_BYTES = 1 << 20 };

static const settings defaults = {
    .timing = {.power_mode = LITE_POWER_NO_BIND, .repeats = 1},
    .threads = {1, {1}},
    .check_result = true,
    .batch = 1,
    .in_channel = 32,
    .in_height = 112,
    .in_width = 112,
    .flag_nchw = true,
    .precision = "all",
    .kernel = "",
    .op = "",
    .fault = "",
};
static settings options;

static const flag flags[] = {
    {"threads", FLAG_LIST, &options.threads, "Thread counts; 0 is all.", 0, LITE_MAX_THREADS},
    TIMING_FLAGS(options.timing),
    {"basic_test", FLAG_BOOL, &options.basic_test, "Sweep 1,536 small cases."},
    {"check_result", FLAG_BOOL, &options.check_result, "Compare with the reference."},
    {"batch", FLAG_NUMBER, &options.batch, "N."},
    {"in_channel", FLAG_NUMBER, &options.in_channel, "C."},
    {"in_height", FLAG_NUMBER, &options.in_height, "H."},
    {"in_width", FLAG_NUMBER, &options.in_width, "W."},
    {"flag_nchw", FLAG_BOOL, &options.flag_nchw, "The input is NCHW, else NHWC."},
    {"precision", FLAG_TEXT, &options.precision,
     "fp32, fp16, int8, or all for the first and the last."},
    {"seed", FLAG_NUMBER, &options.seed, "Seed of the random input."},
    {"kernel", FLAG_TEXT, &options.kernel, "Run only this kernel."},
    {"shape", FLAG_LIST, &options.shape, "Time a permute of this shape."},
    {"axes", FLAG_LIST, &options.axes, "The permutation.", -LITE_MAX_RANK, LITE_MAX_RANK},
    {"element_bytes", FLAG_NUMBER, &options.element_bytes, "Any width.", 0, MAX_ELEMENT_BYTES},
    {"op", FLAG_TEXT, &options.op, "Time a kind of program step, or all."},
    {"sweep_plans", FLAG_BOOL, &options.sweep_plans, "Time every candidate of a copy."},
    {"json", FLAG_BOOL, &options.json, "Print JSON."},
    {"list_kernels", FLAG_BOOL, &options.list_kernels, "List this CPU's kernels."},
    {"info", FLAG_BOOL, &options.info, "Only describe the device."},
    {"random_cases", FLAG_NUMBER, &options.random_cases, "Check this many random views."},
    {"fault", FLAG_TEXT, &options.fault, "Spoil the kernel, to test the checks."},
    {0},
};

static void check_choices(void) {
    static const char *const precisions[] = {"fp32", "fp16", "int8", "all"};
    options.precision =
        precisions[choice_of("precision", options.precision, "fp32 fp16 int8 all ")];
    if (*options.fault)
        choice_of("fault", options.fault, "skip_last flip_bit nan over_read under_write ");
    if (!options.threads.count) fail_usage("--threads: the list is empty");
}

static bool is_at_default(const flag *f) {
    const void *initial = (const char *)&defaults + ((char *)f->value - (char *)&options);
    if (f->kind == FLAG_TEXT) return !strcmp(*(char **)f->value, *(char *const *)initial);
    if (f->kind == FLAG_BOOL) return *(bool *)f->value == *(const bool *)initial;
    if (f->kind != FLAG_LIST) return *(int64_t *)f->value == *(const int64_t *)initial;
    const number_list *list = f->value, *initial_list = initial;
    return list->count == initial_list->count &&
           !memcmp(list->values, initial_list->values, (size_t)list->count * sizeof(int64_t));
}

/* `names` has a space before and after each name. */
static void refuse_flags(const char *names, const char *mode) {
    for (const flag *f = flags; f->name; f++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", f->name);
        if (strstr(names, word) && !is_at_default(f))
            fail_usage("--%s has no effect with --%s", f->name, mode);
    }
}

#define SIZE_FLAGS " batch in_channel in_height in_width flag_nchw "
#define LAYOUT_FLAGS SIZE_FLAGS "shape axes basic_test precision element_bytes fault "
#define TIMED_FLAGS LAYOUT_FLAGS "op kernel threads cores warmup repeats check_result "
#define RUN_FLAGS TIMED_FLAGS "random_cases power_mode seed "

static void refuse_unused_flags(void) {
    if (options.list_kernels) refuse_flags(RUN_FLAGS "info ", "list_kernels");
    if (options.info) refuse_flags(RUN_FLAGS, "info");
    if (options.random_cases) refuse_flags(TIMED_FLAGS, "random_cases");
    if (*options.op) refuse_flags(LAYOUT_FLAGS, "op");
    if (options.basic_test) refuse_flags(SIZE_FLAGS "shape axes threads ", "basic_test");
    if (options.shape.count) refuse_flags(SIZE_FLAGS, "shape");
    if (options.element_bytes) refuse_flags(" precision ", "element_bytes");
}

int main(int argc, char **argv) {
    options = defaults;
    parse_flags(flags, argc, argv);
    check_choices();
    refuse_unused_flags();
    alarm((unsigned)options.timing.timeout);
    report out = {.json = options.json, .failures_only = options.basic_test};
    if (options.list_kernels) {
        report_kernels(options.json);
    } else {
        report_begin(&out, options.info);
        if (!options.info)
            (options.random_cases ? run_random_cases : run_timed_cases)(&options, &out);
        report_end(&out);
    }
    require_printed();
    return out.failed ? EXIT_MISMATCH : 0;
}
