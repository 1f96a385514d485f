/* Fast Fourier transforms of any size, in fp64, of several sequences at once. */
#pragma once

#include "runtime/common.h"

enum {
    LITE_FFT_MAX_RADIX = 31,
    LITE_FFT_SLACK = 8, /* doubles behind each array that a pass may read and spoil */
};

typedef struct {
    double re, im;
} lite_complex;

/* Element i of sequence s is at i * sequences + s. */
typedef struct {
    double *re, *im;
} lite_complex_array;

/* One pass of Stockham's algorithm, which needs no reordering. Elements move in runs. */
typedef struct {
    size_t radix, butterflies, run;
    const lite_complex *roots; /* every `root_step`-th is a root of radix * butterflies */
    size_t root_step;
} lite_fft_pass;

/* What a "butterflies" kernel does. */
typedef struct {
    void (*pass)(const lite_fft_pass *pass, lite_complex_array to, lite_complex_array from);
} lite_butterfly_functions;

typedef struct {
    const lite_butterfly_functions *kernel;
    size_t size;
    size_t padded; /* more than `size` if that has a large prime factor */
    lite_complex *roots, *chirp, *chirp_spectrum;
} lite_fft;

static inline lite_complex lite_complex_product(lite_complex a, lite_complex b) {
    return (lite_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* exp(-2 pi i turn / count) */
lite_complex lite_root_of_unity(uint64_t turn, uint64_t count);

lite_fft lite_fft_of(const lite_butterfly_functions *kernel, size_t size);
size_t lite_fft_table_bytes(const lite_fft *fft);
void lite_fft_fill_tables(lite_fft *fft, void *tables);

/* Scratch holds two arrays. */
size_t lite_fft_scratch_bytes(const lite_fft *fft, size_t sequences);
lite_complex_array lite_fft_input(const lite_fft *fft, size_t sequences, void *scratch);
/* The forward transforms of what has been written to that input. They lie in the scratch too. */
lite_complex_array lite_fft_run(const lite_fft *fft, size_t sequences, void *scratch);
