#include "runtime/isa.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LIST_BYTES = 256 };

bool lite_cpu_is_xeon;

static void append_word(char list[LIST_BYTES], const char *word) {
    assert(strlen(list) + 1 + strlen(word) < LIST_BYTES);
    if (*list) strcat(list, " ");
    strcat(list, word);
}

static bool has_word(const char *list, const char *word, size_t length) {
    for (size_t span; *list; list += span + (list[span] == ' ')) {
        span = strcspn(list, " ");
        if (span == length && !strncmp(list, word, length)) return true;
    }
    return false;
}

static bool has_all_words(const char *list, const char *words) {
    for (size_t span; *words; words += span + (words[span] == ' ')) {
        span = strcspn(words, " ");
        if (!has_word(list, words, span)) return false;
    }
    return true;
}

#if defined(__x86_64__)

#include <cpuid.h>

static void detect_features(char list[LIST_BYTES]) {
    unsigned a, b, c, d, saved_state;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return;
    /* Wide registers are usable only if the system saves them. */
    __asm__("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
    if ((saved_state & 0x06) != 0x06) return;
    if (c & bit_FMA) append_word(list, "fma");
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return;
    if (b & bit_AVX2) append_word(list, "avx2");
    unsigned more, unused;
    if (a >= 1 && __get_cpuid_count(7, 1, &more, &unused, &unused, &unused) && more >> 4 & 1)
        append_word(list, "avxvnni");
    if ((saved_state & 0xe0) != 0xe0) return;
    if (b & bit_AVX512F) append_word(list, "avx512f");
    if (b & bit_AVX512BW) append_word(list, "avx512bw");
    if (b & bit_AVX512VL) append_word(list, "avx512vl");
    if (c & bit_AVX512VNNI) append_word(list, "avx512vnni");
    if (c & bit_AVX512VBMI) append_word(list, "avx512vbmi");
    lite_cpu_is_xeon = has_all_words(list, "avx512f") && __get_cpuid(0, &a, &b, &c, &d) &&
                       b == signature_INTEL_ebx;
}

#elif defined(__linux__) && (defined(__aarch64__) || defined(__arm__))

#include <sys/auxv.h>

/* Bit numbers from Linux's uapi/asm/hwcap.h, which older toolchains have only in part. */
static const struct {
    unsigned long word;
    int bit;
    const char *name;
} hwcaps[] = {
#if defined(__aarch64__)
    {AT_HWCAP, 1, "neon"}, {AT_HWCAP, 10, "fp16"},  {AT_HWCAP, 20, "dotprod"},
    {AT_HWCAP, 22, "sve"}, {AT_HWCAP2, 13, "i8mm"},
#else
    {AT_HWCAP, 12, "neon"},
    {AT_HWCAP, 16, "vfpv4"},
#endif
};

static void detect_features(char list[LIST_BYTES]) {
    for (size_t i = 0; i < LITE_COUNT(hwcaps); i++)
        if (getauxval(hwcaps[i].word) >> hwcaps[i].bit & 1) append_word(list, hwcaps[i].name);
#if defined(__aarch64__)
    if (!has_all_words(list, "dotprod") && lite_has_unreported_dotprod(""))
        append_word(list, "dotprod");
#endif
}

#elif defined(__APPLE__) && defined(__aarch64__)

#include <sys/sysctl.h>

static bool has_feature(const char *name) {
    int value = 0;
    return !sysctlbyname(name, &value, &(size_t){sizeof value}, NULL, 0) && value;
}

static void detect_features(char list[LIST_BYTES]) {
    append_word(list, "neon");
    if (has_feature("hw.optional.neon_fp16")) append_word(list, "fp16");
    if (has_feature("hw.optional.arm.FEAT_DotProd")) append_word(list, "dotprod");
    if (has_feature("hw.optional.arm.FEAT_I8MM")) append_word(list, "i8mm");
}

#elif defined(__aarch64__)

static void detect_features(char list[LIST_BYTES]) { append_word(list, "neon"); }

#else

static void detect_features(char list[LIST_BYTES]) { (void)list; }

#endif

/* kernels/families.cmake writes these. */
typedef const lite_kernel *const table_list[];
extern table_list lite_tables_avx512vnni, lite_tables_avx512, lite_tables_avxvnni, lite_tables_avx2,
    lite_tables_i8mm, lite_tables_dotprod, lite_tables_fp16, lite_tables_neon, lite_tables_portable;

#if defined(LITE_EMULATE_AVX512)
#define LITE_AVX2_AND(features) "avx2 fma"
#else
#define LITE_AVX2_AND(features) "avx2 fma " features
#endif

static const lite_isa built_isas[] = {
#if defined(LITE_HAS_AVX512VNNI)
    {"avx512vnni", LITE_AVX2_AND("avx512f avx512bw avx512vl avx512vnni"), lite_tables_avx512vnni},
#endif
#if defined(LITE_HAS_AVX512)
    {"avx512", LITE_AVX2_AND("avx512f avx512bw avx512vl"), lite_tables_avx512},
#endif
#if defined(LITE_HAS_AVXVNNI)
    {"avxvnni", LITE_AVX2_AND("avxvnni"), lite_tables_avxvnni},
#endif
#if defined(LITE_HAS_AVX2)
    {"avx2", "avx2 fma", lite_tables_avx2},
#endif
#if defined(LITE_HAS_I8MM)
    {"i8mm", "neon i8mm", lite_tables_i8mm},
#endif
#if defined(LITE_HAS_DOTPROD)
    {"dotprod", "neon dotprod", lite_tables_dotprod},
#endif
#if defined(LITE_HAS_FP16)
    {"fp16", "neon fp16", lite_tables_fp16},
#endif
#if defined(LITE_HAS_NEON)
    {"neon", "neon", lite_tables_neon},
#endif
    {"portable", "", lite_tables_portable},
};

static struct {
    char features[LIST_BYTES], isa_names[LIST_BYTES];
    const lite_isa *isas[LITE_COUNT(built_isas)];
} cpu;

static void probe_cpu(void) {
    detect_features(cpu.features);
    size_t count = 0;
    for (size_t i = 0; i < LITE_COUNT(built_isas); i++) {
        if (!has_all_words(cpu.features, built_isas[i].needs)) continue;
        cpu.isas[count++] = &built_isas[i];
        append_word(cpu.isa_names, built_isas[i].name);
    }
}

static void probe_cpu_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe_cpu);
}

const char *lite_cpu_features(void) {
    probe_cpu_once();
    return cpu.features;
}

bool lite_cpu_has(const char *features) { return has_all_words(lite_cpu_features(), features); }

const char *lite_cpu_isas(void) {
    probe_cpu_once();
    return cpu.isa_names;
}

const lite_isa *lite_isa_at(size_t index) {
    probe_cpu_once();
    return index < LITE_COUNT(cpu.isas) ? cpu.isas[index] : NULL;
}

lite_status lite_isa_choose(size_t *index) {
    const char *forced = getenv("LITE_ISA");
    for (*index = 0; lite_isa_at(*index); ++*index)
        if (!forced || !*forced || !strcmp(forced, lite_isa_at(*index)->name)) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT, "LITE_ISA=%.64s is not available on this CPU; use: %s",
                     forced, lite_cpu_isas());
}
