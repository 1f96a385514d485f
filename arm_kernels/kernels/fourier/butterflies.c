/* The passes of a fast Fourier transform. Compiled once per instruction set. */
#include "kernels/fourier/fft.h"
#include "kernels/numbers/vectors.h"

enum { LANES = sizeof(vnum_f64) / sizeof(double) };
_Static_assert((int)LANES <= LITE_FFT_SLACK, "a vector may start at the last element");

typedef struct {
    vnum_f64 re, im;
} vcomplex;

LITE_INLINE vcomplex sum(vcomplex a, vcomplex b) { return (vcomplex){a.re + b.re, a.im + b.im}; }
LITE_INLINE vcomplex difference(vcomplex a, vcomplex b) {
    return (vcomplex){a.re - b.re, a.im - b.im};
}
LITE_INLINE vcomplex scaled(vcomplex a, double factor) {
    return (vcomplex){a.re * factor, a.im * factor};
}
LITE_INLINE vcomplex times_i(vcomplex a) { return (vcomplex){-a.im, a.re}; }

LITE_INLINE vcomplex turned(vcomplex a, lite_complex root) {
    return (vcomplex){a.re * root.re - a.im * root.im, a.re * root.im + a.im * root.re};
}

/* Terms j and radix - j share a cosine and, but for its sign, a sine. */
LITE_INLINE void odd_butterfly(vcomplex *y, const vcomplex *x, size_t radix,
                               const lite_complex *roots) {
    y[0] = x[0];
    for (size_t j = 1; j <= radix / 2; j++) y[0] = sum(y[0], sum(x[j], x[radix - j]));
#pragma GCC unroll 2
    for (size_t k = 1; k <= radix / 2; k++) {
        vcomplex even = x[0], odd = {0};
        size_t turn = 0;
#pragma GCC unroll 2
        for (size_t j = 1; j <= radix / 2; j++) {
            turn = turn + k < radix ? turn + k : turn + k - radix;
            even = sum(even, scaled(sum(x[j], x[radix - j]), roots[turn].re));
            odd = sum(odd, scaled(difference(x[j], x[radix - j]), roots[turn].im));
        }
        y[k] = sum(even, times_i(odd));
        y[radix - k] = difference(even, times_i(odd));
    }
}

LITE_INLINE void butterfly(vcomplex *y, const vcomplex *x, size_t radix,
                           const lite_complex *roots) {
    if (radix == 2) {
        y[0] = sum(x[0], x[1]);
        y[1] = difference(x[0], x[1]);
    } else if (radix == 4) {
        const vcomplex evens = sum(x[0], x[2]), odds = sum(x[1], x[3]);
        const vcomplex near = difference(x[0], x[2]), far = times_i(difference(x[3], x[1]));
        y[0] = sum(evens, odds);
        y[1] = sum(near, far);
        y[2] = difference(evens, odds);
        y[3] = difference(near, far);
    } else {
        odd_butterfly(y, x, radix, roots);
    }
}

/* The last vector of a long run overlaps the one before. That of a short run spoils the runs behind
 * it, which are written later. */
LITE_INLINE void pass_of_radix(const lite_fft_pass *pass, lite_complex_array to,
                               lite_complex_array from, size_t radix) {
    const size_t run = pass->run, count = pass->butterflies, step = pass->root_step;
    const size_t last = lite_max(run, LANES) - LANES;
    lite_complex roots[LITE_FFT_MAX_RADIX], twiddles[LITE_FFT_MAX_RADIX];
    for (size_t k = 0; k < radix; k++) roots[k] = pass->roots[k * count * step];
    for (size_t b = 0; b < count; b++) {
#pragma GCC unroll 5
        for (size_t k = 0; k < radix; k++) twiddles[k] = pass->roots[b * k * step];
        for (size_t i = 0; i < run; i += LANES) {
            vcomplex x[LITE_FFT_MAX_RADIX], y[LITE_FFT_MAX_RADIX];
#pragma GCC unroll 5
            for (size_t j = 0; j < radix; j++) {
                const size_t at = (b + j * count) * run + lite_min(i, last);
                x[j] = (vcomplex){(vnum_f64)vnum_load(from.re + at),
                                  (vnum_f64)vnum_load(from.im + at)};
            }
            butterfly(y, x, radix, roots);
#pragma GCC unroll 5
            for (size_t k = 0; k < radix; k++) {
                const size_t at = (b * radix + k) * run + lite_min(i, last);
                const vcomplex value = k ? turned(y[k], twiddles[k]) : y[k];
                vnum_store(to.re + at, (vnum)value.re);
                vnum_store(to.im + at, (vnum)value.im);
            }
        }
    }
}

static void run_pass(const lite_fft_pass *pass, lite_complex_array to, lite_complex_array from) {
    switch (pass->radix) {
    case 2: pass_of_radix(pass, to, from, 2); break;
    case 3: pass_of_radix(pass, to, from, 3); break;
    case 4: pass_of_radix(pass, to, from, 4); break;
    case 5: pass_of_radix(pass, to, from, 5); break;
    default:
        assert(pass->radix > 5 && pass->radix <= LITE_FFT_MAX_RADIX);
        pass_of_radix(pass, to, from, lite_min(lite_max(pass->radix, 7), LITE_FFT_MAX_RADIX));
    }
}

static const lite_butterfly_functions functions = {run_pass};

const lite_kernel LITE_FOR_ISA(lite_butterflies_kernels)[] = {
    LITE_KERNEL("butterflies_fp64", "butterflies", "any", "any", &functions),
    {{0}, NULL},
};
