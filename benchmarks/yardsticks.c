/* What lite is measured against: the core's FMA peak, a plain copy, and OpenMP's parallel loop. */
#include <stddef.h>
#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 12 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#else
enum { LANES = 4, CHAINS = 24 };
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

/* Runs independent chains of multiply-adds and returns the number of operations. */
double multiply_add(size_t rounds, float factor, float *result) {
    vector chains[CHAINS];
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++) chains[i] = (vector){0} + (float)i;
    const vector a = (vector){0} + factor;
    for (size_t round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * a + a;
    }
    vector total = {0};
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++) total += chains[i];
    for (int i = 0; i < LANES; i++) *result += total[i];
    return 2.0 * LANES * CHAINS * (double)rounds;
}

/* Loads and stores of whole vectors, which no transposition can do with fewer. */
void copy_vectors(char *dst, const char *src, size_t bytes) {
    for (size_t done = 0; done + sizeof(vector) <= bytes; done += sizeof(vector)) {
        vector v;
        memcpy(&v, src + done, sizeof v);
        __asm__ volatile("" : : : "memory"); /* or this would become a call of memcpy */
        memcpy(dst + done, &v, sizeof v);
    }
}

/* Each thread reads its share of so many parts by turns, and prefetches so many bytes ahead. */
void read_vectors(const char *src, size_t bytes, int threads, size_t parts, size_t ahead) {
    const size_t count = bytes / parts / sizeof(vector);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < parts; part++) {
            const char *place = src + (part * count + i) * sizeof(vector);
            (void)*(const volatile float *)place;
            __builtin_prefetch((const void *)((size_t)place + ahead));
        }
}

void run_empty_loops(size_t count, int threads) {
    while (count--) {
#pragma omp parallel for num_threads(threads)
        for (int i = 0; i < threads; i++) __asm__ volatile("");
    }
}
