/* Fourier transforms of strided lines, a few at a time. */
#include "kernels/fourier/fft.h"
#include "kernels/numbers/numbers.h"

enum { OUTER, INNER, TERMS, PARTS }; /* the axes of the input and the result */
enum { GROUP = 4, MAX_GROUPED_SIZE = 1 << 14, WORK_PER_TERM = 48 };

typedef struct {
    lite_fft fft;
    size_t length, lines, group;
    bool is_inverse;
    bool is_mirrored; /* the input is the first half of a real signal's spectrum */
    /* For a real input of even length, whose pairs of terms are transformed as complex numbers. */
    lite_complex *unfolding_roots;
    lite_complex tables[];
} fourier;

static uint8_t *line_of(const lite_call *call, int v, size_t line) {
    const lite_view *view = &call->step->views[v];
    return call->data[v] + lite_offset(line / view->shape[INNER], view->strides[OUTER]) +
           lite_offset(line % view->shape[INNER], view->strides[INNER]);
}

/* Writes one part of every `spacing`-th term from the `first`, and then zeros up to `count`. */
LITE_INLINE void read_part(const lite_call *call, const uint8_t *line, size_t first, size_t spacing,
                           double *to, size_t count, lite_dtype type) {
    const fourier *f = call->step->state;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const uint8_t *window = call->data[FOURIER_WINDOW];
    const size_t group = f->group, given = line ? lite_min(input->shape[TERMS], f->length) : 0;
    const ptrdiff_t stride = input->strides[TERMS];
    size_t i = 0;
    for (size_t term = first; term < given; term += spacing, i++)
        to[i * group] = lite_real_at(line + lite_offset(term, stride), 0, type) *
                        (window ? lite_real_at(window, term, type) : 1);
    for (; i < count; i++) to[i * group] = 0;
}

LITE_INLINE void read_line(const lite_call *call, size_t line, lite_complex_array to,
                           lite_dtype type) {
    const fourier *f = call->step->state;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const uint8_t *re = line < f->lines ? line_of(call, LITE_INPUT, line) : NULL;
    const uint8_t *im = re && input->shape[PARTS] == 2 ? re + input->strides[PARTS] : NULL;
    const size_t spacing = f->unfolding_roots ? 2 : 1;
    read_part(call, re, 0, spacing, to.re, f->fft.size, type);
    read_part(call, spacing == 2 ? re : im, spacing - 1, spacing, to.im, f->fft.size, type);
    for (size_t i = 1; f->is_mirrored && 2 * i < f->length; i++) {
        to.re[(f->length - i) * f->group] = to.re[i * f->group];
        to.im[(f->length - i) * f->group] = -to.im[i * f->group];
    }
}

/* Bin k of a real signal, from the transform of its pairs. */
LITE_INLINE lite_complex unfolded(const fourier *f, lite_complex_array pairs, size_t k) {
    const size_t half = f->fft.size, own = k < half ? k : k - half, other = own ? half - own : 0;
    const lite_complex a = {pairs.re[own * f->group], pairs.im[own * f->group]};
    const lite_complex b = {pairs.re[other * f->group], pairs.im[other * f->group]};
    const lite_complex odd =
        lite_complex_product((lite_complex){a.im + b.im, b.re - a.re}, f->unfolding_roots[k]);
    return (lite_complex){(a.re + b.re + odd.re) / 2, (a.im - b.im + odd.im) / 2};
}

/* The inverse has the bins of the forward transform in reverse, but for the first. */
LITE_INLINE void write_line(const lite_call *call, size_t line, lite_complex_array from,
                            lite_dtype type) {
    const fourier f = *(const fourier *)call->step->state;
    const lite_view result = call->step->views[LITE_RESULT];
    const double scale = f.is_inverse ? 1 / (double)f.length : 1;
    uint8_t *first = line_of(call, LITE_RESULT, line);
    for (size_t i = 0; i < result.shape[TERMS]; i++) {
        const size_t k = f.is_inverse && i ? f.length - i : i;
        const lite_complex bin = f.unfolding_roots
                                     ? unfolded(&f, from, k)
                                     : (lite_complex){from.re[k * f.group], from.im[k * f.group]};
        uint8_t *to = first + lite_offset(i, result.strides[TERMS]);
        lite_set_real(to, 0, type, bin.re * scale);
        if (!f.is_mirrored) lite_set_real(to + result.strides[PARTS], 0, type, bin.im * scale);
    }
}

LITE_INLINE void transform_group(const lite_call *call, size_t first, void *scratch,
                                 lite_dtype type) {
    const fourier *f = call->step->state;
    const lite_complex_array terms = lite_fft_input(&f->fft, f->group, scratch);
    for (size_t i = 0; i < f->group; i++)
        read_line(call, first + i, (lite_complex_array){terms.re + i, terms.im + i}, type);
    const lite_complex_array bins = lite_fft_run(&f->fft, f->group, scratch);
    for (size_t i = 0; i < lite_min(f->group, f->lines - first); i++)
        write_line(call, first + i, (lite_complex_array){bins.re + i, bins.im + i}, type);
}

static void transform_groups(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const size_t group = ((const fourier *)call->step->state)->group;
    void *scratch = lite_worker_scratch(call, worker);
    for (size_t first = begin * group; first < end * group; first += group)
        if (call->step->views[LITE_RESULT].dtype == LITE_FLOAT32)
            transform_group(call, first, scratch, LITE_FLOAT32);
        else
            transform_group(call, first, scratch, LITE_FLOAT64);
}

static lite_status run(const lite_call *call) {
    const fourier *f = call->step->state;
    lite_call_loop(call, lite_divide_up(f->lines, f->group), transform_groups);
    return LITE_OK;
}

static lite_status check_lengths(const lite_program_step *step, size_t length) {
    for (int v = LITE_RESULT; v <= LITE_INPUT; v++)
        if (step->views[v].shape[PARTS] > 2)
            return lite_refuse_view(step, v, "has numbers of %zu parts",
                                    step->views[v].shape[PARTS]);
    const size_t bins = step->views[LITE_RESULT].shape[TERMS];
    if (bins <= length) return LITE_OK;
    return lite_refuse_view(step, LITE_RESULT, "has %zu bins of a transform of %zu", bins, length);
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[LITE_RESULT], *input = &step->views[LITE_INPUT];
    const size_t length = (size_t)step->params[FOURIER_LENGTH];
    const lite_status status = check_lengths(step, length);
    if (status) return status;
    const bool is_mirrored = result->shape[PARTS] == 1;
    const bool takes_pairs = input->shape[PARTS] == 1 && !is_mirrored && length % 2 == 0;
    const size_t roots = takes_pairs ? length : 0;
    const lite_fft fft = lite_fft_of(lite_choose_kernel(step, context, "butterflies"),
                                     takes_pairs ? length / 2 : length);
    fourier *f =
        lite_new_state(step, sizeof *f + roots * sizeof *f->tables + lite_fft_table_bytes(&fft));
    if (!f) return lite_no_memory();
    *f = (fourier){.fft = fft,
                   .length = length,
                   .lines = result->shape[OUTER] * result->shape[INNER],
                   .is_inverse = step->params[FOURIER_IS_INVERSE],
                   .is_mirrored = is_mirrored,
                   .unfolding_roots = takes_pairs ? f->tables : NULL};
    f->group = f->lines >= GROUP && fft.padded <= MAX_GROUPED_SIZE ? GROUP : 1;
    for (size_t k = 0; k < roots; k++) f->tables[k] = lite_root_of_unity(k, length);
    lite_fft_fill_tables(&f->fft, f->tables + roots);
    step->worker_scratch = lite_fft_scratch_bytes(&fft, f->group);
    step->work = lite_capped_product(f->lines, fft.padded * WORK_PER_TERM);
    return LITE_OK;
}

const lite_step_functions lite_fourier_step = {prepare, run};
