/* Sums, products and extremes of any type. Compiled once per instruction set. */
#include "kernels/reduce/folds.h"

#include "kernels/numbers/vectors.h"
#include "simd/functions.h"
#include "simd/halves.h"
#include "simd/partial.h"

enum { CHAINS = 4, PREFETCH_BYTES = 8192, BAND_ROWS = 16, SHORT_ROW = 8 };

/* All but `flip` are constants. Every extreme of integers is a signed maximum, once the bits of
 * `flip` are flipped in its terms and in its result. */
typedef struct {
    lite_fold fold;
    lite_dtype type;
    size_t width, lanes;
    size_t source_width; /* less than `width` for halves, which are folded as floats */
    vnum flip;
} folding;

/* Whether it gets loops over several vectors at once. */
LITE_INLINE bool has_chains(folding f) {
    return !LITE_SAVES_BYTES ||
           (f.fold != LITE_FOLD_PROD && (f.type == LITE_FLOAT32 || f.type == LITE_INT8));
}

LITE_INLINE vnum identity(folding f) {
    if (f.fold == LITE_FOLD_MAX && !lite_is_real(f.type))
        return vnum_splat(lite_sign_bit(f.width), f.width);
    const double value = f.fold == LITE_FOLD_MAX   ? -INFINITY
                         : f.fold == LITE_FOLD_MIN ? INFINITY
                                                   : f.fold == LITE_FOLD_PROD;
    return vnum_splat(lite_bits_of(value, f.type), f.width);
}

LITE_INLINE vnum combine(folding f, vnum a, vnum b) {
    return f.fold == LITE_FOLD_PROD  ? vnum_multiply(a, b, f.type)
           : f.fold == LITE_FOLD_MAX ? vnum_max(a, b, f.type)
           : f.fold == LITE_FOLD_MIN ? vnum_min(a, b, f.type)
                                     : vnum_add(a, b, f.type);
}

/* Folds elements of the source into `total`. */
LITE_INLINE vnum take_in(folding f, vnum total, vnum x) {
    if (f.fold == LITE_FOLD_SUM_OF_SQUARES) x = vnum_multiply(x, x, f.type);
    if (f.fold == LITE_FOLD_SUM_OF_MAGNITUDES) x = (vnum)vf32_abs((vf32)x);
    return combine(f, total, x ^ f.flip);
}

/* Only elements of 4 bytes can fill part of a vector. The others go whole or one at a time. */
LITE_INLINE vnum load_lanes(folding f, const uint8_t *p, size_t lanes) {
    if (f.width == sizeof(float)) return (vnum)vf32_load_first((const float *)p, lanes, 0);
    return lanes == 1 ? vnum_load_one(p, f.width) : vnum_load(p);
}

LITE_INLINE vnum load_source(folding f, const uint8_t *p, size_t lanes) {
    if (f.source_width == f.width) return load_lanes(f, p, lanes);
    return (vnum)vf32_load_halves((const uint16_t *)p, lanes);
}

/* Only the first lane counts. */
LITE_INLINE vnum load_one(folding f, const uint8_t *p) {
    return f.source_width == f.width ? vnum_load_one(p, f.width) : load_source(f, p, 1);
}

LITE_INLINE void store_lanes(folding f, uint8_t *p, vnum total, size_t lanes) {
    if (lanes == 1)
        lite_set_bits(p, 0, f.width, vnum_first(total ^ f.flip, f.width));
    else if (f.width == sizeof(float))
        vf32_store_first((float *)p, (vf32)(total ^ f.flip), lanes);
    else
        vnum_store(p, total ^ f.flip);
}

/* The first lane has the result. */
LITE_INLINE vnum fold_row(folding f, const uint8_t *src, size_t count) {
    const size_t bytes = count * f.source_width, vector = f.lanes * f.source_width;
    vnum chains[CHAINS];
    LITE_UNROLL
    for (int j = 0; j < CHAINS; j++) chains[j] = identity(f);
    size_t i = 0;
    for (; has_chains(f) && i + CHAINS * vector <= bytes; i += CHAINS * vector) {
        LITE_UNROLL
        for (size_t j = 0; j < CHAINS; j++) {
            const uint8_t *at = src + i + j * vector;
            if (j * vector % LITE_CACHE_LINE == 0)
                __builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_BYTES), 0, 2);
            chains[j] = take_in(f, chains[j], load_source(f, at, f.lanes));
        }
    }
    vnum all = chains[0];
    if (has_chains(f))
        all = combine(f, combine(f, chains[0], chains[1]), combine(f, chains[2], chains[3]));
    for (; i + vector <= bytes; i += vector)
        all = take_in(f, all, load_source(f, src + i, f.lanes));
    if (f.source_width == sizeof(float) && i < bytes) {
        const float fill = ((vf32)(identity(f) ^ f.flip))[0];
        all = take_in(f, all,
                      (vnum)vf32_load_first((const float *)(src + i), (bytes - i) / f.width, fill));
        i = bytes;
    } else if (f.fold == LITE_FOLD_MAX && i && i < bytes) { /* which may see an element twice */
        all = take_in(f, all, load_source(f, src + bytes - vector, f.lanes));
        i = bytes;
    }
    LITE_UNROLL
    for (int halving = 1; halving <= VNUM_HALVINGS; halving++) {
        const size_t distance = VNUM_BYTES >> halving;
        if (distance >= f.width) all = combine(f, all, vnum_swap(all, distance));
    }
    for (; i < bytes; i += f.source_width) all = take_in(f, all, load_one(f, src + i));
    return all;
}

/* Each lane takes a row. Rows that do not fill a vector go one by one, to give the same bits. */
LITE_INLINE void fold_short_rows(folding f, uint8_t *dst, lite_matrix src) {
    size_t row = 0;
    for (; f.source_width == sizeof(float) && row + f.lanes <= src.rows; row += f.lanes) {
        const float *first = (const float *)src.data + row * src.stride;
        vnum all = identity(f);
        for (size_t i = 0; i < src.count; i++)
            all = take_in(f, all, (vnum)vf32_load_strided(first + i, (ptrdiff_t)src.stride));
        store_lanes(f, dst + row * f.width, all, f.lanes);
    }
    for (; row < src.rows; row++) {
        const uint8_t *first = src.data + row * src.stride * f.source_width;
        vnum all = identity(f);
        for (size_t i = 0; i < src.count; i++)
            all = take_in(f, all, load_one(f, first + i * f.source_width));
        store_lanes(f, dst + row * f.width, all, 1);
    }
}

/* Folds `vectors` vectors of each row from column `first` on, and then what `dst` holds if this is
 * not the first band. */
LITE_INLINE void fold_band(folding f, uint8_t *dst, lite_matrix band, bool is_first, size_t first,
                           int vectors, size_t lanes) {
    vnum totals[CHAINS];
    LITE_UNROLL
    for (int j = 0; j < vectors; j++) totals[j] = identity(f);
    for (size_t row = 0; row < band.rows; row++) {
        const uint8_t *src = band.data + (row * band.stride + first) * f.source_width;
        LITE_UNROLL
        for (int j = 0; j < vectors; j++)
            totals[j] = take_in(f, totals[j],
                                load_source(f, src + (size_t)j * f.lanes * f.source_width, lanes));
    }
    LITE_UNROLL
    for (int j = 0; j < vectors; j++) {
        uint8_t *at = dst + first * f.width + j * VNUM_BYTES;
        if (!is_first) totals[j] = combine(f, totals[j], load_lanes(f, at, lanes) ^ f.flip);
        store_lanes(f, at, totals[j], lanes);
    }
}

/* Goes across a band of rows at a time, few enough for the hardware to prefetch. */
LITE_INLINE void fold_columns(folding f, uint8_t *dst, lite_matrix src) {
    size_t top = 0;
    do {
        lite_matrix band = src;
        band.data += top * src.stride * f.source_width;
        band.rows = lite_min(BAND_ROWS, src.rows - top);
        size_t i = 0;
        for (; has_chains(f) && i + CHAINS * f.lanes <= src.count; i += CHAINS * f.lanes)
            fold_band(f, dst, band, !top, i, CHAINS, f.lanes);
        for (; i + f.lanes <= src.count; i += f.lanes) fold_band(f, dst, band, !top, i, 1, f.lanes);
        for (size_t lanes; i < src.count; i += lanes) {
            lanes = f.width == sizeof(float) ? src.count - i : 1;
            fold_band(f, dst, band, !top, i, 1, lanes);
        }
    } while ((top += BAND_ROWS) < src.rows);
}

typedef struct {
    bool by_row;
    uint8_t *dst;
    lite_matrix src;
} task;

LITE_INLINE void fold_as(lite_fold fold, lite_dtype source, uint64_t flip, task t) {
    const lite_dtype type = lite_folded_type(source);
    const size_t width = lite_width_of(type);
    const folding f = {
        fold, type, width, VNUM_BYTES / width, lite_width_of(source), vnum_splat(flip, width)};
    if (!t.by_row)
        fold_columns(f, t.dst, t.src);
    else if (t.src.count < SHORT_ROW)
        fold_short_rows(f, t.dst, t.src);
    else
        for (size_t row = 0; row < t.src.rows; row++) {
            const uint8_t *first = t.src.data + row * t.src.stride * f.source_width;
            store_lanes(f, t.dst + row * width, fold_row(f, first, t.src.count), 1);
        }
}

LITE_INLINE void fold_reals(lite_fold fold, lite_dtype type, task t) {
    switch (fold) {
    case LITE_FOLD_SUM: fold_as(LITE_FOLD_SUM, type, 0, t); break;
    case LITE_FOLD_MAX: fold_as(LITE_FOLD_MAX, type, 0, t); break;
    case LITE_FOLD_MIN: fold_as(LITE_FOLD_MIN, type, 0, t); break;
    default: fold_as(LITE_FOLD_PROD, type, 0, t);
    }
}

LITE_INLINE void fold_floats(lite_fold fold, lite_dtype type, task t) {
    if (fold == LITE_FOLD_SUM_OF_SQUARES)
        fold_as(LITE_FOLD_SUM_OF_SQUARES, type, 0, t);
    else if (fold == LITE_FOLD_SUM_OF_MAGNITUDES)
        fold_as(LITE_FOLD_SUM_OF_MAGNITUDES, type, 0, t);
    else
        fold_reals(fold, type, t);
}

LITE_INLINE void fold_integers(lite_fold fold, lite_dtype type, uint64_t flip, task t) {
    const bool is_wide = lite_width_of(type) >= 4;
    if (is_wide && fold == LITE_FOLD_SUM)
        fold_as(LITE_FOLD_SUM, type, 0, t);
    else if (is_wide && fold == LITE_FOLD_PROD)
        fold_as(LITE_FOLD_PROD, type, 0, t);
    else
        fold_as(LITE_FOLD_MAX, type, flip, t);
}

LITE_NOINLINE void dispatch(lite_fold fold, lite_dtype type, task t) {
    const size_t width = lite_width_of(type);
    const uint64_t flip = (lite_is_unsigned(type) ? lite_sign_bit(width) : 0) ^
                          (fold == LITE_FOLD_MIN ? UINT64_MAX : 0);
    if (type == LITE_FLOAT32)
        fold_floats(fold, LITE_FLOAT32, t);
    else if (type == LITE_FLOAT16)
        fold_floats(fold, LITE_FLOAT16, t);
    else if (type == LITE_FLOAT64)
        fold_reals(fold, LITE_FLOAT64, t);
    else if (width == 1)
        fold_integers(fold, LITE_INT8, flip, t);
    else if (width == 2)
        fold_integers(fold, LITE_INT16, flip, t);
    else if (width == 4)
        fold_integers(fold, LITE_INT32, flip, t);
    else
        fold_integers(fold, LITE_INT64, flip, t);
}

static void by_rows(lite_fold fold, lite_dtype type, uint8_t *dst, lite_matrix src) {
    dispatch(fold, type, (task){true, dst, src});
}

static void by_columns(lite_fold fold, lite_dtype type, uint8_t *dst, lite_matrix src) {
    dispatch(fold, type, (task){false, dst, src});
}

static const lite_fold_functions functions = {by_rows, by_columns};

const lite_kernel LITE_FOR_ISA(lite_reduce_kernels)[] = {
    LITE_KERNEL("reduce", "reduce", "any", "any", &functions),
    {{0}, NULL},
};
