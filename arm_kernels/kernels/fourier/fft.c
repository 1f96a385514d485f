/* Sizes are cut into small factors. One with a large prime factor becomes a convolution with a
 * chirp, as Bluestein showed, which is done at a power of two. */
#include "kernels/fourier/fft.h"

#include <math.h>
#include <string.h>

/* Whole quarters of a turn are exact. */
lite_complex lite_root_of_unity(uint64_t turn, uint64_t count) {
    const uint64_t quarters = 4 * (turn % count);
    const double angle = M_PI_2 * (double)(quarters % count) / (double)count;
    const double c = cos(angle), s = sin(angle);
    const lite_complex by_quarter[] = {{c, -s}, {-s, -c}, {-c, s}, {s, c}};
    return by_quarter[quarters / count];
}

/* 0 if there is no small factor. */
static size_t next_radix(size_t size) {
    if (size % 4 == 0) return 4;
    for (size_t radix = 2; radix <= LITE_FFT_MAX_RADIX; radix++)
        if (size % radix == 0) return radix;
    return 0;
}

lite_fft lite_fft_of(const lite_butterfly_functions *kernel, size_t size) {
    size_t rest = size, padded = 1;
    while (next_radix(rest)) rest /= next_radix(rest);
    while (padded < 2 * size - 1) padded *= 2;
    return (lite_fft){.kernel = kernel, .size = size, .padded = rest == 1 ? size : padded};
}

static size_t doubles_in_part(const lite_fft *fft, size_t sequences) {
    return lite_round_up(fft->padded * sequences + LITE_FFT_SLACK, LITE_FFT_SLACK);
}

size_t lite_fft_scratch_bytes(const lite_fft *fft, size_t sequences) {
    return 2 * doubles_in_part(fft, sequences) * sizeof(lite_complex);
}

static lite_complex_array array_in(const lite_fft *fft, size_t sequences, void *scratch, size_t n) {
    const size_t part = doubles_in_part(fft, sequences);
    return (lite_complex_array){(double *)scratch + 2 * n * part,
                                (double *)scratch + (2 * n + 1) * part};
}

lite_complex_array lite_fft_input(const lite_fft *fft, size_t sequences, void *scratch) {
    return array_in(fft, sequences, scratch, 0);
}

static void swap(lite_complex_array *a, lite_complex_array *b) {
    const lite_complex_array first = *a;
    *a = *b;
    *b = first;
}

/* Of the padded size. The arrays change places so that `data` has the result. */
static void transform(const lite_fft *fft, size_t sequences, lite_complex_array *data,
                      lite_complex_array *spare) {
    lite_fft_pass pass = {.butterflies = fft->padded, .roots = fft->roots, .root_step = 1};
    while (pass.butterflies > 1) {
        pass.radix = next_radix(pass.butterflies);
        pass.butterflies /= pass.radix;
        pass.run = pass.root_step * sequences;
        fft->kernel->pass(&pass, *spare, *data);
        swap(data, spare);
        pass.root_step *= pass.radix;
    }
}

static void multiply(lite_complex_array data, const lite_complex *factors, size_t count,
                     size_t sequences) {
    for (size_t i = 0; i < count; i++)
        for (size_t at = i * sequences; at < (i + 1) * sequences; at++) {
            const lite_complex product =
                lite_complex_product((lite_complex){data.re[at], data.im[at]}, factors[i]);
            data.re[at] = product.re;
            data.im[at] = product.im;
        }
}

/* Exchanging the parts before and after turns a transform into its inverse. */
static lite_complex_array exchanged(lite_complex_array data) {
    return (lite_complex_array){data.im, data.re};
}

lite_complex_array lite_fft_run(const lite_fft *fft, size_t sequences, void *scratch) {
    lite_complex_array data = array_in(fft, sequences, scratch, 0);
    lite_complex_array spare = array_in(fft, sequences, scratch, 1);
    if (!fft->chirp) {
        transform(fft, sequences, &data, &spare);
        return data;
    }
    const size_t used = fft->size * sequences, unused = fft->padded * sequences - used;
    multiply(data, fft->chirp, fft->size, sequences);
    memset(data.re + used, 0, unused * sizeof(double));
    memset(data.im + used, 0, unused * sizeof(double));
    transform(fft, sequences, &data, &spare);
    multiply(data, fft->chirp_spectrum, fft->padded, sequences);
    data = exchanged(data);
    transform(fft, sequences, &data, &spare);
    multiply(exchanged(data), fft->chirp, fft->size, sequences);
    return exchanged(data);
}

/* A chirp's tables are followed by the scratch in which its spectrum is found. */
size_t lite_fft_table_bytes(const lite_fft *fft) {
    if (fft->padded == fft->size) return fft->size * sizeof(lite_complex);
    return (2 * fft->padded + fft->size) * sizeof(lite_complex) + lite_fft_scratch_bytes(fft, 1);
}

void lite_fft_fill_tables(lite_fft *fft, void *tables) {
    const size_t size = fft->size, padded = fft->padded;
    fft->roots = tables;
    for (size_t i = 0; i < padded; i++) fft->roots[i] = lite_root_of_unity(i, padded);
    if (padded == size) return;
    fft->chirp = fft->roots + padded;
    fft->chirp_spectrum = fft->chirp + size;
    void *scratch = memset(fft->chirp_spectrum + padded, 0, lite_fft_scratch_bytes(fft, 1));
    lite_complex_array data = array_in(fft, 1, scratch, 0), spare = array_in(fft, 1, scratch, 1);
    for (size_t i = 0; i < size; i++) {
        fft->chirp[i] = lite_root_of_unity((uint64_t)i * i, 2 * size);
        data.re[i] = data.re[(padded - i) % padded] = fft->chirp[i].re / (double)padded;
        data.im[i] = data.im[(padded - i) % padded] = -fft->chirp[i].im / (double)padded;
    }
    transform(fft, 1, &data, &spare);
    for (size_t i = 0; i < padded; i++)
        fft->chirp_spectrum[i] = (lite_complex){data.re[i], data.im[i]};
}
