/* Prints how many cases of each source were tried and accepted. A finding ends it with the number
 * of the case, which --first=NUMBER --cases=1 repeats. */
#include "tools/fuzz/fuzz.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { MAX_CONTEXTS = 16, MAX_FILE_BYTES = 16 << 20, CASE_CPU_SECONDS = 30 };

static struct {
    bool npy, only_models;
    text_list models;
    int64_t first, cases, seconds;
} options = {.cases = INT64_MAX, .seconds = 600};

static const flag flags[] = {
    {"npy", FLAG_BOOL, &options.npy, "Fuzz the .npy reader, not the loader."},
    {"model", FLAG_TEXTS, &options.models, "A .lite file to spoil too; repeatable."},
    {"only_models", FLAG_BOOL, &options.only_models, "Leave out the files of single steps."},
    {"first", FLAG_NUMBER, &options.first, "The number of the first case, which seeds it."},
    {"cases", FLAG_NUMBER, &options.cases, "Stop after so many."},
    {"seconds", FLAG_NUMBER, &options.seconds, "Or after so much CPU time; 600."},
    {0},
};

/* A kind of step, a model's file or, with neither, the .npy reader. */
typedef struct {
    const char *name;
    const step_maker *maker;
    byte_string file;
    region_list regions;
    size_t tried, accepted;
} source;

static source *sources;
static size_t source_count;
static char last_words[160];

/* The sanitizers look these up. Their aborts reach report_case(). */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "abort_on_error=1";
}
__attribute__((visibility("default"))) const char *__ubsan_default_options(void) {
    return "abort_on_error=1:print_stacktrace=1";
}

static void report_case(int signal) {
    _exit(write(STDERR_FILENO, last_words, strlen(last_words)) < 0 ? EXIT_USAGE : 128 + signal);
}

static void add_source(source s) {
    sources = grown_array(sources, source_count + 1, sizeof *sources);
    sources[source_count++] = s;
}

static byte_string read_model(const char *path) {
    FILE *stream = fopen(path, "rb");
    byte_string file = {malloc(MAX_FILE_BYTES)};
    file.bytes = stream ? fread(file.data, 1, MAX_FILE_BYTES, stream) : 0;
    if (!file.bytes || file.bytes % LITE_FILE_ALIGNMENT) fail_usage("cannot use %s", path);
    fclose(stream);
    return file;
}

/* lite_test checks the copy engine by itself, so this kind has no maker there. */
static test_step make_copy(uint64_t *random) {
    test_step step = like_views(random, 2, (lite_dtype[]){LITE_UINT8, LITE_UINT8});
    test_view *input = &step.views[LITE_INPUT];
    const size_t *shape = input->shape, width = 1 + random_below(random, 8);
    if (one_in(random, 2))
        *input = swapped(opaque_view(1, 3, (size_t[]){shape[0], shape[2], shape[1]}, 0), 1, 2);
    change_dtype(&step.views[LITE_RESULT], LITE_OPAQUE, width);
    change_dtype(input, LITE_OPAQUE, width);
    return step;
}

static void add_step_sources(void) {
    static const step_maker copy = {"copy", make_copy};
    add_source((source){copy.name, &copy});
    for (const step_maker *const *family = step_families; *family; family++)
        for (const step_maker *maker = *family; maker->name; maker++)
            add_source((source){maker->name, maker});
}

static void add_loader_sources(void) {
    if (options.only_models && !options.models.count) fail_usage("--only_models needs a --model");
    if (!options.only_models) add_step_sources();
    for (size_t i = 0; i < options.models.count; i++) {
        const byte_string file = read_model(options.models.values[i]);
        add_source((source){options.models.values[i], NULL, file, find_regions(file)});
    }
}

/* For each instruction set, one with a single thread and one that shares every loop. */
static size_t make_contexts(lite_context *contexts[MAX_CONTEXTS]) {
    char *isas = strdup(lite_cpu_isas()), *rest;
    size_t count = 0;
    for (char *isa = strtok_r(isas, " ", &rest); isa;
         isa = strtok_r(NULL, " ", &rest), count += 2) {
        setenv("LITE_ISA", isa, 1);
        require_ok(lite_context_create(&contexts[count]));
        require_ok(lite_context_create(&contexts[count + 1]));
        require_ok(lite_context_set_run_mode(contexts[count + 1], LITE_POWER_NO_BIND, 2));
        lite_context_tuning(contexts[count + 1])->parallel_floor = 0;
    }
    free(isas);
    return count;
}

static bool run_case(const source *s, lite_context *context, uint64_t *random) {
    if (options.npy) return fuzz_npy(context, random);
    byte_string file = s->maker ? spoiled_step_file(s->maker, random) : s->file;
    if (!s->maker) file.data = memcpy(malloc(file.bytes), file.data, file.bytes);
    if (!s->maker || one_in(random, 4)) spoil_file(&file, s->regions, random);
    const bool is_accepted = fuzz_loader(context, file, random);
    free(file.data);
    return is_accepted;
}

int main(int argc, char **argv) {
    parse_flags(flags, argc, argv);
    options.npy ? add_source((source){"npy"}) : add_loader_sources();
    lite_context *contexts[MAX_CONTEXTS];
    const size_t context_count = make_contexts(contexts);
    signal(SIGABRT, report_case);
    signal(SIGPROF, report_case);
    for (int64_t i = 0; i < options.cases && clock() / CLOCKS_PER_SEC < options.seconds; i++) {
        const uint64_t number = (uint64_t)options.first + (uint64_t)i;
        uint64_t random = next_random(&(uint64_t){number});
        source *s = &sources[random_below(&random, source_count)];
        const size_t isa = random_below(&random, context_count / 2);
        snprintf(last_words, sizeof last_words, "case %" PRIu64 " of %s failed or hung\n", number,
                 s->name);
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {CASE_CPU_SECONDS}}, NULL);
        lite_context *context = contexts[2 * isa + (!options.npy && one_in(&random, 16))];
        s->accepted += run_case(s, context, &random);
        s->tried++;
    }
    for (source *s = sources; s < sources + source_count; s++)
        printf("%s: %zu tried, %zu accepted\n", s->name, s->tried, s->accepted);
    for (size_t i = 0; i < context_count; i++) lite_context_free(contexts[i]);
    return 0;
}
