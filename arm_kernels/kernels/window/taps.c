/* The loops of depthwise convolution and pooling. Compiled once per instruction set and precision.
 *
 * A tile is a few pixels of a row by a block of channels, which is a cache line if registers allow.
 * The last block overlaps the one before it, unless there are too few channels for that. */
#include "kernels/window/taps.h"

#include "kernels/common/activations.h"
#include "kernels/common/curves.h"

/* A wider tile loads fewer weights and shared columns for each result. */
#if defined(LITE_ISA_AVX512)
enum { PIXELS = 2 * LITE_TAP_TILE, VECTORS = 2 };
#elif defined(VEC_REGISTERS) && VEC_REGISTERS >= 32
enum { PIXELS = LITE_TAP_TILE, VECTORS = 4 };
#else
enum { PIXELS = LITE_TAP_TILE, VECTORS = 2 };
#endif
/* Blocks are halved for the last channels, down to as many as fill a narrow one. */
enum { HALVINGS = VREAL_IS_HALF ? 2 : 1 };
enum { WIDE = VECTORS * VREAL_COUNT, NARROW = WIDE >> HALVINGS };
enum { MOST_TAPS = 7 };

/* These are constants. A line of one tap takes its stride from the plan. */
typedef struct {
    lite_tap_mode mode;
    int taps, stride, vectors;
    bool is_edge, is_partial;
} tile_form;

typedef struct {
    const lite_tap_line *lines, *lines_end;
    size_t src, src_step, dst_stride; /* `src` is added to that of each line */
    uintptr_t dst;
    const real *weights;
    size_t lanes;
    ptrdiff_t column, column_step, width, pixels;
    unsigned on_image; /* a bit for each column, if that is the same for all lines */
    const lite_cheap_epilogue *epilogue;
    float divisors[PIXELS];
} tile;

LITE_INLINE void finish_in_registers(vreal *sums, int count, const lite_cheap_epilogue *e) {
    __asm__ volatile("" : "+r"(e)); /* or gcc keeps its numbers in registers that the sums need */
    if (e->curve == LITE_CURVE_GATE)
        apply_curve(sums, count, e, LITE_CURVE_GATE);
    else if (e->curve == LITE_CURVE_FLOOR)
        apply_curve(sums, count, e, LITE_CURVE_FLOOR);
    else if (e->curve == LITE_CURVE_CLAMP)
        apply_curve(sums, count, e, LITE_CURVE_CLAMP);
}

LITE_NOINLINE void finish_row(const lite_tap_plan *plan, const lite_tap_row *row) {
    const size_t first = (size_t)row->pixels.begin;
    const lite_rows residual = {(uint8_t *)(row->residual + first * plan->residual_stride),
                                (ptrdiff_t)plan->residual_stride};
    sums_to_finish s = {
        lite_length(row->pixels),
        row->channels,
        {(uint8_t *)(row->dst + first * plan->dst_stride), (ptrdiff_t)plan->dst_stride}};
    if (plan->epilogue.residual == LITE_RESIDUAL_BEFORE) s.before = residual;
    if (plan->epilogue.residual == LITE_RESIDUAL_AFTER) s.after = residual;
    finish_sums(s, &plan->epilogue);
}

LITE_INLINE bool is_on_image(const tile *t, const lite_tap_line *line, int j, tile_form f) {
    if (!f.is_edge) return true;
    if (f.taps > 1) return t->on_image >> j & 1;
    return j < t->pixels &&
           (size_t)(t->column + line->column + j * t->column_step) < (size_t)t->width;
}

LITE_INLINE vreal combine(lite_tap_mode mode, vreal sum, vreal x, const vreal *weight) {
    if (mode == LITE_TAPS_WEIGHTED) return vreal_accumulate(x, *weight, sum);
    if (mode == LITE_TAPS_MEAN) return sum + x;
#if defined(LITE_ISA_NEON)
    return vreal_at_least(sum, x); /* one instruction, which on ARMv7 flushes subnormals */
#else
    return vreal_max(sum, x);
#endif
}

/* Takes one line into the sums of `count` vectors from the `first` on. */
LITE_INLINE void add_line(vreal *sums, const tile *t, const lite_tap_line *line, int first,
                          int count, tile_form f) {
    vreal weights[MOST_TAPS][VECTORS], x[VECTORS];
    const real *own = (const real *)opaque((const uint8_t *)(t->weights + line->weights));
    LITE_UNROLL
    for (int i = 0; i < f.taps * count; i++)
        if (f.mode == LITE_TAPS_WEIGHTED)
            weights[i / count][i % count] =
                vreal_load(own + i / count * WIDE + (first + i % count) * VREAL_COUNT);
    uintptr_t src = line->src + t->src;
    LITE_UNROLL
    for (int j = 0; j < (PIXELS - 1) * f.stride + f.taps; j++, src += t->src_step) {
        src = (uintptr_t)opaque((const uint8_t *)src);
        if (!is_on_image(t, line, j, f)) continue;
        LITE_UNROLL
        for (int v = 0; v < count; v++)
            x[v] = vreal_load_first((const real *)src + (first + v) * VREAL_COUNT,
                                    f.is_partial ? t->lanes : VREAL_COUNT);
        LITE_UNROLL
        for (int i = 0; i < PIXELS * count; i++) {
            const int p = i / count, v = i % count, tap = j - p * f.stride;
            vreal *sum = &sums[p * f.vectors + first + v];
            if (tap >= 0 && tap < f.taps) *sum = combine(f.mode, *sum, x[v], &weights[tap][v]);
        }
    }
}

LITE_INLINE void compute_tile(const tile *t, tile_form f) {
    vreal sums[PIXELS * VECTORS];
    const int count = PIXELS * f.vectors;
    LITE_UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = f.mode == LITE_TAPS_WEIGHTED && !VREAL_IS_HALF
                      ? vreal_load(t->weights + i % f.vectors * VREAL_COUNT)
                      : vreal_splat(f.mode == LITE_TAPS_MAX ? -INFINITY : 0);
    /* Pixels past the row's end get some of its taps. As NaN, they cannot overflow. */
    LITE_UNROLL
    for (int i = f.vectors; i < count; i++)
        if (REAL_IS_HALF && f.is_edge && f.taps > 1 && i / f.vectors >= t->pixels)
            sums[i] = vreal_splat(NAN);
    /* A line is taken in halves, which leaves registers for its weights. */
    const int halves = f.taps == 1 || f.vectors < VECTORS ? f.vectors : VECTORS / 2;
    const int together = f.taps > 5 ? 1 : halves;
    for (const lite_tap_line *line = t->lines; line != t->lines_end; line++) {
        LITE_UNROLL
        for (int v = 0; v < f.vectors; v += together) add_line(sums, t, line, v, together, f);
    }
    /* Halves get their bias last, or each product would be rounded at its size. */
    LITE_UNROLL
    for (int i = 0; i < count; i++)
        if (f.mode == LITE_TAPS_WEIGHTED && VREAL_IS_HALF)
            sums[i] += vreal_load(t->weights + i % f.vectors * VREAL_COUNT);
    if (f.mode == LITE_TAPS_WEIGHTED) finish_in_registers(sums, count, t->epilogue);
    uint8_t *dst = (uint8_t *)t->dst;
    LITE_UNROLL
    for (int p = 0; p < PIXELS; p++, dst = opaque((uint8_t *)((uintptr_t)dst + t->dst_stride))) {
        if (f.is_edge && p && p >= t->pixels) break;
        LITE_UNROLL
        for (int v = 0; v < f.vectors; v++) {
            vreal y = sums[p * f.vectors + v];
            if (f.mode == LITE_TAPS_MEAN) y = y / vreal_splat(t->divisors[p]);
            vreal_store_first((real *)dst + v * VREAL_COUNT, y,
                              f.is_partial ? t->lanes : VREAL_COUNT);
        }
    }
}

LITE_INLINE void move_by(tile *t, size_t channels) {
    t->src += channels * sizeof(real);
    t->dst += channels * sizeof(real);
}

/* Computes blocks of `f.vectors` until no more than `spared` channels are left. */
LITE_INLINE size_t compute_blocks(tile *t, size_t left, size_t spared, size_t block_elements,
                                  tile_form f) {
    const size_t lanes = (size_t)f.vectors * VREAL_COUNT;
    for (; left > spared; left -= lanes) {
        t->lanes = left;
        if (left < lanes) {
            move_by(t, f.is_partial ? 0 : left - lanes);
            left = lanes;
        }
        compute_tile(t, f);
        move_by(t, lanes);
        if (f.mode == LITE_TAPS_WEIGHTED) t->weights += f.is_partial ? lanes : block_elements;
    }
    return left;
}

LITE_INLINE void compute_channels(tile *t, size_t channels, size_t block_elements, tile_form f) {
    const size_t all = channels;
    LITE_UNROLL
    for (int halving = 0; halving < HALVINGS; halving++) {
        f.vectors = VECTORS >> halving;
        const size_t lanes = WIDE >> halving;
        if (!f.is_partial && all >= lanes)
            channels = compute_blocks(t, channels, lanes / 2, block_elements, f);
    }
    f.vectors = f.is_partial ? 1 : VECTORS >> HALVINGS;
    compute_blocks(t, channels, 0, block_elements, f);
}

/* The blocks are those of compute_channels(). */
static void pack(void *whole, const void *weights, const void *bias, size_t taps, size_t channels) {
    real *packed = whole;
    for (size_t done = 0, lanes; done < channels; done += lanes) {
        lanes = WIDE;
        while (lanes > NARROW && (channels < lanes || channels - done <= lanes / 2)) lanes /= 2;
        lanes = lite_min(lanes, channels);
        const size_t first = lite_min(done, channels - lanes);
        for (size_t i = 0; i <= taps; i++, packed += WIDE) {
            const real *src =
                (const real *)(i ? weights : bias) + (i ? i - 1 : 0) * channels + first;
            LITE_UNROLL
            for (size_t j = 0; j < WIDE; j += VREAL_COUNT)
                vreal_store(packed + j,
                            j < lanes ? vreal_load_first(src + j, lanes - j) : vreal_splat(0));
        }
    }
}

/* Halves that are widened as they are loaded gain the least from loops of their own. */
enum { HAS_FEWEST_LOOPS = LITE_SAVES_BYTES && REAL_IS_HALF && !VREAL_IS_HALF };

/* Tiles that need not look for the image's edges, which beside long lines costs little. */
LITE_INLINE bool has_inner_tiles(tile_form f) {
    if (LITE_SAVES_BYTES && f.taps * f.stride > 6) return false;
    if (HAS_FEWEST_LOOPS && (f.taps == 5 || f.mode == LITE_TAPS_MEAN)) return false;
    return !f.is_partial;
}

LITE_INLINE void compute_row(const lite_tap_plan *plan, const lite_tap_row *row, tile_form f) {
    const bool is_offered = !VREAL_IS_HALF || (f.mode != LITE_TAPS_MEAN && !f.is_partial);
    assert(is_offered);
    if (!is_offered) return;
    const lite_window_axis *across = &plan->across;
    tile t = {row->lines,
              row->lines_end,
              .src_step = plan->src_stride * (f.taps == 1 ? (size_t)across->stride : 1),
              .dst_stride = plan->dst_stride,
              .column_step = across->stride,
              .width = across->in,
              .epilogue = &plan->in_registers};
    for (ptrdiff_t x = row->pixels.begin; x < row->pixels.end; x += PIXELS) {
        t.column = x * across->stride;
        t.weights = (const real *)row->weights;
        t.src = row->src + (size_t)t.column * plan->src_stride;
        t.dst = row->dst + (size_t)x * t.dst_stride;
        t.pixels = (ptrdiff_t)lite_min(PIXELS, (size_t)(row->pixels.end - x));
        for (ptrdiff_t p = 0; f.mode == LITE_TAPS_MEAN && p < t.pixels; p++)
            t.divisors[p] = (float)(row->rows_counted *
                                    lite_window_counted(across, x + p, plan->counts_padding));
        if (has_inner_tiles(f) && t.pixels == PIXELS && x >= across->interior.begin &&
            x + PIXELS <= across->interior.end) {
            f.is_edge = false;
            compute_channels(&t, row->channels, plan->block_elements, f);
            continue;
        }
        if (f.taps > 1) {
            const lite_range columns =
                lite_range_within(t.column - across->pad_before, 1,
                                  (t.pixels - 1) * f.stride + f.taps, 0, across->in);
            t.on_image = (1u << columns.end) - (1u << columns.begin);
        }
        f.is_edge = true;
        compute_channels(&t, row->channels, plan->block_elements, f);
    }
    if (f.mode == LITE_TAPS_WEIGHTED && plan->has_second_pass) finish_row(plan, row);
}

#define ROW_FUNCTION(name, mode, taps, stride, partial)                                            \
    static void name(const lite_tap_plan *plan, const lite_tap_row *row) {                         \
        compute_row(plan, row,                                                                     \
                    (tile_form){LITE_TAPS_##mode, taps, stride, .is_partial = partial});           \
    }

ROW_FUNCTION(weigh_3_by_1, WEIGHTED, 3, 1, false)
ROW_FUNCTION(weigh_3_by_2, WEIGHTED, 3, 2, false)
ROW_FUNCTION(weigh_5_by_1, WEIGHTED, 5, 1, false)
ROW_FUNCTION(weigh_5_by_2, WEIGHTED, 5, 2, false)
ROW_FUNCTION(weigh_7_by_1, WEIGHTED, 7, 1, false)
ROW_FUNCTION(weigh, WEIGHTED, 1, 1, false)
ROW_FUNCTION(weigh_few, WEIGHTED, 1, 1, true)
ROW_FUNCTION(largest, MAX, 1, 1, false)
ROW_FUNCTION(largest_of_few, MAX, 1, 1, true)
ROW_FUNCTION(mean, MEAN, 1, 1, false)
ROW_FUNCTION(mean_of_few, MEAN, 1, 1, true)

static lite_tap_function *choose(const lite_tap_plan *plan, lite_tap_mode mode, size_t *line_taps) {
    static lite_tap_function *const by_tap[][2] = {
        {weigh, weigh_few}, {largest, largest_of_few}, {mean, mean_of_few}};
    static lite_tap_function *const by_line[][2] = {
        {weigh_3_by_1, weigh_3_by_2},
        {weigh_5_by_1, HAS_FEWEST_LOOPS ? NULL : weigh_5_by_2},
        {HAS_FEWEST_LOOPS ? NULL : weigh_7_by_1, NULL}};
    const lite_window_axis *w = &plan->across;
    const bool may_have_loop = mode == LITE_TAPS_WEIGHTED && plan->channels >= NARROW &&
                               w->size % 2 && w->size >= 3 && w->size <= MOST_TAPS &&
                               w->stride <= 2 && w->dilation == 1;
    lite_tap_function *loop = may_have_loop ? by_line[w->size / 2 - 1][w->stride - 1] : NULL;
    *line_taps = loop ? (size_t)w->size : 1;
    return loop ? loop : by_tap[mode][plan->channels < NARROW];
}

static const lite_tap_functions functions = {choose, WIDE, pack, VREAL_IS_HALF};

const lite_kernel LITE_FOR_ISA(lite_taps_kernels)[] = {
    LITE_REAL_KERNEL("window", "window", "NHWC", &functions),
    {{0}, NULL},
};
