/* The loops of every "qgemm" kernel. Before this, a set defines TILE_ROWS, TILE_VECTORS, STEP_BYTES
 * and two functions on a tile's sums:
 *
 * accumulate(sums, rows, vectors, inputs, at, weights) adds the products of STEP_BYTES of each row.
 *     A turn of the loop has MOST_STEPS_AT_ONCE: 1, 2 or 4. A set may have accumulate_steps()
 * instead. regroup(sums) goes between the order that it wants and a row for each pixel, either way.
 */
#pragma once

#include "kernels/quantized/ends.h"

#if defined(LITE_ISA_DOTPROD)
#include "kernels/common/in_order.h"
#endif

enum { PANEL_COLS = TILE_VECTORS * VF32_COUNT, VECTOR_UNIT = VF32_COUNT >= 8 ? 1 : 2 };
enum { COL_UNIT = VECTOR_UNIT * VF32_COUNT, MOST_SUMS = 24 };
_Static_assert(PANEL_COLS <= (int)LITE_WIDEST_PANEL, "the step keeps a panel's bias on its stack");

/* Weights come from far away, so the first tiles of a panel share out fetching the next. The extra
 * instructions would slow down the others, and a small panel does without. */
enum { FETCH_BYTES = 8192, MOST_SHARING_TILES = 16, SMALLEST_SHARED = 64 * PANEL_COLS };
enum { NEAR_BYTES = 1024 }; /* one row also waits for L2 */

#if !defined(MOST_STEPS_AT_ONCE)
#define MOST_STEPS_AT_ONCE 1
#endif

#if !defined(HAS_ACCUMULATE_STEPS)
LITE_INLINE void accumulate_steps(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                                  int steps, const uint8_t *const *inputs, size_t at,
                                  const uint8_t *weights) {
    LITE_UNROLL
    for (int i = 0; i < steps; i++)
        accumulate(sums, rows, vectors, inputs, at + i * STEP_BYTES,
                   weights + i * vectors * STEP_BYTES * VF32_COUNT);
}
#endif

enum { TURN_BYTES = MOST_STEPS_AT_ONCE * STEP_BYTES };

/* Constant in the loops. */
typedef struct {
    int rows, vectors;
    bool keeps_sums;  /* and stores them directly */
    bool is_in_order; /* scheduled for the Cortex-A55 */
} tile_shape;

/* For each turn the line at `next` goes to L2, and it moves on by `step`, as far as `end`. */
typedef struct {
    uintptr_t next, end;
    size_t step;
} fetch_share;

LITE_INLINE fetch_share share_among(const lite_qproduct *p, int vectors, size_t tiles) {
    const size_t cols = (size_t)vectors * VF32_COUNT, bytes = p->run_count * p->run_bytes * cols;
    if (!p->fetches_ahead || bytes < SMALLEST_SHARED) return (fetch_share){0};
    const uintptr_t next = (uintptr_t)p->weights + lite_max(bytes, FETCH_BYTES);
    const unsigned sharing = (unsigned)lite_min(tiles, MOST_SHARING_TILES);
    return (fetch_share){next, next + bytes,
                         ((unsigned)(TURN_BYTES * cols) + sharing - 1) / sharing};
}

/* The next pixel of a band. */
typedef struct {
    ptrdiff_t input, result;
    size_t left_in_row;
    const uint32_t *shared_sums;
    size_t cols; /* as the product's, which each store might change */
} cursor;

LITE_INLINE void advance(cursor *at, const lite_qproduct *p) {
    if (__builtin_expect(--at->left_in_row != 0, 1)) {
        at->input += p->input_steps.pixel;
        at->result += p->result_steps.pixel;
        return;
    }
    at->left_in_row = p->width;
    at->input += p->input_steps.row - lite_offset(p->width - 1, p->input_steps.pixel);
    at->result += p->result_steps.row - lite_offset(p->width - 1, p->result_steps.pixel);
}

LITE_INLINE void locate_rows(const lite_qproduct *p, int rows, cursor *next, const uint8_t **inputs,
                             uint8_t **results) {
    const bool is_in_one_row = next->left_in_row > (size_t)rows;
    if (__builtin_expect(is_in_one_row, 1)) {
        const ptrdiff_t input_step = p->input_steps.pixel, result_step = p->result_steps.pixel;
        LITE_UNROLL
        for (int r = 0; r < rows; r++) {
            inputs[r] = opaque(r ? inputs[r - 1] + input_step : p->input + next->input);
            results[r] = r ? results[r - 1] + result_step : p->result + next->result;
        }
        next->input += rows * input_step;
        next->result += rows * result_step;
        next->left_in_row -= (size_t)rows;
        return;
    }
    LITE_UNROLL
    for (int r = 0; r < rows; r++) {
        inputs[r] = opaque(p->input + next->input);
        results[r] = p->result + next->result;
        advance(next, p);
    }
}

LITE_INLINE void store_tile_levels(const lite_qproduct *p, tile_shape tile, size_t cols,
                                   uint8_t *const *results, vsum sums[TILE_ROWS][TILE_VECTORS],
                                   bool has_offsets, const rounding *how) {
    const scaling by = scaling_from(p, 0, tile.vectors, has_offsets);
    const int parts = 4 / tile.vectors;
    LITE_UNROLL
    for (int first = 0; first < TILE_ROWS; first++) {
        if (first % parts || first >= tile.rows) continue;
        const int pixels = tile.rows - first < parts ? tile.rows - first : parts;
        vsum four[4];
        LITE_UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = sums[first + i / tile.vectors % pixels][i % tile.vectors];
        store_levels(results + first, pixels, tile.vectors, four, &by,
                     HAS_MASKED_STORES ? cols : BYTE_COUNT, how);
    }
}

LITE_INLINE bool stores_directly(const lite_qproduct *p, int vectors) {
    return HAS_MASKED_STORES || p->cols == (size_t)vectors * VF32_COUNT;
}

LITE_INLINE void store_tile(const lite_qproduct *p, tile_shape tile, size_t cols,
                            uint8_t *const *results, vsum sums[TILE_ROWS][TILE_VECTORS],
                            const rounding *how) {
    const bool is_direct = stores_directly(p, tile.vectors);
    if (!tile.keeps_sums && (how->is_plain || (is_direct && p->outcome == LITE_TO_LEVELS))) {
        if (!how->is_plain && p->offsets)
            store_tile_levels(p, tile, cols, results, sums, true, how);
        else
            store_tile_levels(p, tile, cols, results, sums, false, how);
        return;
    }
    const size_t last =
        HAS_MASKED_STORES && tile.keeps_sums ? (cols - 1) % VF32_COUNT + 1 : VF32_COUNT;
    vsum spilled[TILE_ROWS][TILE_VECTORS];
    uint8_t *rows[TILE_ROWS];
    LITE_UNROLL
    for (int r = 0; r < tile.rows; r++) {
        float *row = tile.keeps_sums ? (float *)results[r] : (float *)spilled[r];
        rows[r] = results[r];
        LITE_UNROLL
        for (int v = 0; v < tile.vectors; v++)
            vf32_store_first(row + v * VF32_COUNT, (vf32)sums[r][v],
                             v + 1 < tile.vectors ? VF32_COUNT : last);
    }
    if (!tile.keeps_sums) store_pixels(p, rows, (size_t)tile.rows, (vsum *)spilled, TILE_VECTORS);
}

LITE_INLINE void fetch_ahead(tile_shape tile, const uint8_t *weights, fetch_share *share) {
    share->next = (uintptr_t)opaque((const uint8_t *)(share->next + share->step));
    __builtin_prefetch((const void *)share->next, 0, 2);
    if (tile.rows == 1 && VF32_COUNT < 16) prefetch(weights, NEAR_BYTES);
}

/* Returns the weights behind the run's. `share` is NULL or not in all of the loops. */
LITE_INLINE const uint8_t *add_run(vsum sums[TILE_ROWS][TILE_VECTORS], tile_shape tile,
                                   const uint8_t *const *inputs, size_t at, size_t bytes,
                                   const uint8_t *weights, fetch_share *share) {
    const size_t end = at + bytes / TURN_BYTES * TURN_BYTES;
    const size_t cols = (size_t)tile.vectors * VF32_COUNT;
#if defined(IN_ORDER_PRODUCT)
    if (tile.is_in_order && at != end) {
        lite_fetcher fetcher = {share->next, share->step};
        add_turns_in_order(LITE_AS_A55, (vsum *)sums, inputs, (ptrdiff_t)at, weights,
                           bytes / TURN_BYTES, &fetcher);
        share->next = fetcher.next;
        weights += (end - at) * cols;
        at = end;
    }
#endif
    if (MOST_STEPS_AT_ONCE == 1 || at != end) {
        do {
            accumulate_steps(sums, tile.rows, tile.vectors, MOST_STEPS_AT_ONCE, inputs, at,
                             weights);
            if (share) fetch_ahead(tile, weights, share);
            weights += TURN_BYTES * cols;
        } while ((at += TURN_BYTES) != end);
    }
    if (MOST_STEPS_AT_ONCE > 2 && bytes & 2 * STEP_BYTES) {
        accumulate_steps(sums, tile.rows, tile.vectors, 2, inputs, at, weights);
        weights += 2 * STEP_BYTES * cols;
        at += 2 * STEP_BYTES;
    }
    if (MOST_STEPS_AT_ONCE > 1 && bytes & STEP_BYTES) {
        accumulate_steps(sums, tile.rows, tile.vectors, 1, inputs, at, weights);
        weights += STEP_BYTES * cols;
    }
    return weights;
}

LITE_INLINE void add_runs(const lite_qproduct *p, vsum sums[TILE_ROWS][TILE_VECTORS],
                          tile_shape tile, const uint8_t *const *inputs, fetch_share *share) {
    const uint8_t *weights = p->weights;
    const uint32_t *run = p->runs;
    do weights = add_run(sums, tile, inputs, *run, p->run_bytes, weights, share);
    while (++run != p->runs + p->run_count);
}

LITE_INLINE void multiply_tile(const lite_qproduct *p, tile_shape tile, cursor *next,
                               fetch_share *share, const rounding *how) {
    const uint8_t *inputs[TILE_ROWS];
    uint8_t *results[TILE_ROWS];
    locate_rows(p, tile.rows, next, inputs, results);
    vsum sums[TILE_ROWS][TILE_VECTORS];
    LITE_UNROLL
    for (int v = 0; v < TILE_VECTORS; v++) {
        LITE_UNROLL
        for (int r = 0; r < TILE_ROWS; r++) sums[r][v] = vsum_load(p->bias + v * VF32_COUNT);
    }
    regroup(sums);
    add_runs(p, sums, tile, inputs, share);
    LITE_UNROLL
    for (int i = 0; i < tile.rows * tile.vectors; i++)
        vsum_pin(&sums[i / tile.vectors][i % tile.vectors]);
    regroup(sums);
    if (__builtin_expect(next->shared_sums != NULL, 0)) {
        LITE_UNROLL
        for (int i = 0; i < tile.rows * tile.vectors; i++)
            sums[i / tile.vectors][i % tile.vectors] +=
                vsum_load(next->shared_sums + i / tile.vectors * COL_UNIT);
        next->shared_sums += tile.rows * COL_UNIT;
    }
    store_tile(p, tile, next->cols, results, sums, how);
}

LITE_INLINE void multiply_tiles(const lite_qproduct *p, int vectors, bool keeps_sums,
                                rounding how) {
    const int rows = TILE_ROWS * vectors > MOST_SUMS ? MOST_SUMS / vectors : TILE_ROWS;
    const tile_shape whole = {rows, vectors, keeps_sums}, two = {2, vectors, keeps_sums},
                     one = {1, vectors, keeps_sums};
    cursor next = {.left_in_row = p->width, .shared_sums = p->shared_sums, .cols = p->cols};
    size_t left = p->height * p->width;
    const size_t size = (size_t)rows;
    if (vectors * 2 > TILE_VECTORS && left >= size) {
        fetch_share share = share_among(p, vectors, left / size);
        for (; left >= size && share.next < share.end; left -= size)
            multiply_tile(p, whole, &next, &share, &how);
    }
    for (; left >= size; left -= size) multiply_tile(p, whole, &next, NULL, &how);
    for (; left >= 2; left -= 2) multiply_tile(p, two, &next, NULL, &how);
    if (left) multiply_tile(p, one, &next, NULL, &how);
}

/* A layer of one row spends much of its time getting to its tiles. */
LITE_INLINE void multiply_row(const lite_qproduct *p, bool keeps_sums) {
    const rounding how = rounding_to(p->levels);
    cursor next = {.left_in_row = SIZE_MAX,
                   .shared_sums = p->shared_sums,
                   .cols = keeps_sums ? PANEL_COLS : p->cols};
    fetch_share share = {.next = (uintptr_t)p->weights + FETCH_BYTES,
                         .step = TURN_BYTES * PANEL_COLS};
    multiply_tile(p, (tile_shape){1, TILE_VECTORS, keeps_sums}, &next, &share, &how);
}

LITE_NOINLINE void multiply_row_to_sums(const lite_qproduct *p) { multiply_row(p, true); }
LITE_NOINLINE void multiply_any_row(const lite_qproduct *p) { multiply_row(p, false); }

LITE_INLINE void multiply_vectors(const lite_qproduct *p, int vectors) {
    if (vectors % VECTOR_UNIT || vectors > TILE_VECTORS) return;
    if (rounds_plainly(p) && stores_directly(p, vectors))
        multiply_tiles(p, vectors, false, plain_rounding_to(p->levels));
    else if (p->outcome == LITE_TO_SUMS && stores_directly(p, vectors))
        multiply_tiles(p, vectors, true, rounding_to(p->levels));
    else
        multiply_tiles(p, vectors, false, rounding_to(p->levels));
}

/* In one function they would be too many loops for the register allocator. */
LITE_NOINLINE void multiply_1(const lite_qproduct *p) { multiply_vectors(p, 1); }
LITE_NOINLINE void multiply_2(const lite_qproduct *p) { multiply_vectors(p, 2); }
LITE_NOINLINE void multiply_3(const lite_qproduct *p) { multiply_vectors(p, 3); }
LITE_NOINLINE void multiply_4(const lite_qproduct *p) { multiply_vectors(p, 4); }

static void multiply_rows(const lite_qproduct *p) {
    switch (lite_round_up(p->cols, COL_UNIT) / VF32_COUNT) {
    case 1: multiply_1(p); break;
    case 2: multiply_2(p); break;
    case 3: multiply_3(p); break;
    default: multiply_4(p);
    }
}

#if defined(IN_ORDER_PRODUCT)

LITE_INLINE void multiply_tiles_in_order(const lite_qproduct *p, rounding how) {
    const tile_shape whole = {IN_ORDER_ROWS, TILE_VECTORS, .is_in_order = true},
                     one = {1, TILE_VECTORS};
    cursor next = {.left_in_row = p->width, .shared_sums = p->shared_sums, .cols = p->cols};
    size_t left = p->height * p->width;
    fetch_share share = share_among(p, TILE_VECTORS, left / IN_ORDER_ROWS);
    for (; left >= IN_ORDER_ROWS; left -= IN_ORDER_ROWS) {
        if (share.next >= share.end) share = (fetch_share){.next = (uintptr_t)p->weights};
        multiply_tile(p, whole, &next, &share, &how);
    }
    for (; left; left--) multiply_tile(p, one, &next, NULL, &how);
}

/* False if it leaves the product to the other tiles. */
LITE_NOINLINE bool multiply_for_a55(const lite_qproduct *p) {
    if (p->cols <= PANEL_COLS / 2 || p->run_bytes < VEC_BYTES ||
        choose_order(p->height * p->width, p->run_count * p->run_bytes) != LITE_AS_A55)
        return false;
    if (rounds_plainly(p) && stores_directly(p, TILE_VECTORS))
        multiply_tiles_in_order(p, plain_rounding_to(p->levels));
    else
        multiply_tiles_in_order(p, rounding_to(p->levels));
    return true;
}

#else
#define multiply_for_a55(p) false
#endif

static void multiply(const lite_qproduct *p) {
    const bool is_row = p->height * p->width == 1;
    if (is_row && p->cols == PANEL_COLS && p->outcome == LITE_TO_SUMS)
        multiply_row_to_sums(p);
    else if (is_row && p->cols > PANEL_COLS - COL_UNIT)
        multiply_any_row(p);
    else if (!multiply_for_a55(p))
        multiply_rows(p);
}
