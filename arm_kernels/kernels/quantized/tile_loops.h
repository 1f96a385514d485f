/* The loops of every "qgemm" kernel. Before this, a set defines TILE_ROWS, TILE_VECTORS, STEP_BYTES
 * and two functions on a tile's sums:
 *
 * accumulate(sums, rows, inputs, at, weights) adds the products of STEP_BYTES of each row.
 *     A set with MOST_STEPS_AT_ONCE has accumulate_steps() instead, for 1, 2 or 4 steps.
 * regroup(sums) goes between the order that it wants and a row for each pixel, either way. */
#pragma once

#include "kernels/quantized/ends.h"

#if defined(LITE_ISA_DOTPROD)
#include "kernels/common/in_order.h"
#endif

enum { PANEL_COLS = TILE_VECTORS * VF32_COUNT };
_Static_assert(!HAS_MASKED_STORES || TILE_VECTORS == 2, "one mask must serve a whole row");
_Static_assert(PANEL_COLS <= (int)LITE_WIDEST_PANEL, "the step keeps a panel's bias on its stack");

/* The widest tiles use up their weights faster than the hardware fetches them. */
enum { FETCHES_AHEAD = VF32_COUNT == 16, FETCH_BYTES = 8192 };
/* A panel that serves few tiles waits for memory, so those tiles share out fetching the next. The
 * extra instruction would slow down a band of many. */
enum { SHARES_FETCHES = VF32_COUNT == 8, MOST_SHARING_TILES = 16 };
enum { NEAR_BYTES = 1024 }; /* one row also waits for L2 */

#if !defined(MOST_STEPS_AT_ONCE)
#define MOST_STEPS_AT_ONCE 1

LITE_INLINE void accumulate_steps(vsum sums[TILE_ROWS][TILE_VECTORS], int rows, int steps,
                                  const uint8_t *const *inputs, size_t at, const uint8_t *weights) {
    (void)steps;
    accumulate(sums, rows, inputs, at, weights);
}
#endif

/* Constant in the loops. The sums of a panel's other vectors are never used, so never computed. */
typedef struct {
    int rows, vectors;
    bool is_in_order; /* scheduled for the Cortex-A55 */
} tile_shape;

typedef struct {
    uintptr_t next;
    size_t step;
} fetch_share;

LITE_INLINE void fetch_to_l2(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 2); }

/* The next pixel of a band. */
typedef struct {
    ptrdiff_t input, result;
    size_t left_in_row;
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

LITE_INLINE void store_tile_levels(const lite_qproduct *p, tile_shape tile, uint8_t *const *results,
                                   vsum sums[TILE_ROWS][TILE_VECTORS], bool has_offsets,
                                   const rounding *how) {
    const size_t count = HAS_MASKED_STORES ? p->cols : LEVEL_COUNT;
    LITE_UNROLL
    for (int v = 0; v < tile.vectors; v += 2) {
        const scaling by = scaling_from(p, (size_t)v * VF32_COUNT, has_offsets);
        LITE_UNROLL
        for (int r = 0; r < tile.rows; r++)
            store_levels(results[r] + v * VF32_COUNT, sums[r] + v, &by, count, how);
    }
}

LITE_INLINE void store_tile(const lite_qproduct *p, tile_shape tile, uint8_t *const *results,
                            vsum sums[TILE_ROWS][TILE_VECTORS], const rounding *how) {
    const bool is_whole = p->cols == (size_t)tile.vectors * VF32_COUNT;
    if (how->spans_int8 || ((HAS_MASKED_STORES || is_whole) && p->outcome == LITE_TO_LEVELS)) {
        if (!how->spans_int8 && p->offsets)
            store_tile_levels(p, tile, results, sums, true, how);
        else
            store_tile_levels(p, tile, results, sums, false, how);
        return;
    }
    const bool is_plain = is_whole && p->outcome == LITE_TO_SUMS;
    vsum spilled[TILE_ROWS][TILE_VECTORS];
    uint8_t *rows[TILE_ROWS];
    LITE_UNROLL
    for (int r = 0; r < tile.rows; r++) {
        uint8_t *row = is_plain ? results[r] : (uint8_t *)spilled[r];
        rows[r] = results[r];
        LITE_UNROLL
        for (int v = 0; v < tile.vectors; v++) vsum_store(row + v * sizeof(vsum), sums[r][v]);
    }
    if (!is_plain) store_pixels(p, rows, (size_t)tile.rows, (vsum *)spilled, TILE_VECTORS);
}

/* Returns the weights behind the run's. */
LITE_INLINE const uint8_t *add_run(vsum sums[TILE_ROWS][TILE_VECTORS], tile_shape tile,
                                   const uint8_t *const *inputs, size_t at, size_t bytes,
                                   const uint8_t *weights, fetch_share *share) {
    enum { TURN_BYTES = MOST_STEPS_AT_ONCE * STEP_BYTES };
    const size_t end = at + bytes / TURN_BYTES * TURN_BYTES;
    const int rows = tile.rows;
#if defined(IN_ORDER_PRODUCT)
    if (tile.is_in_order && at != end) {
        add_turns_in_order(LITE_AS_A55, (vsum *)sums, inputs, (ptrdiff_t)at, weights,
                           bytes / TURN_BYTES, NULL);
        weights += (end - at) * PANEL_COLS;
        at = end;
    }
#endif
    if (MOST_STEPS_AT_ONCE == 1 || at != end) {
        do {
            accumulate_steps(sums, rows, MOST_STEPS_AT_ONCE, inputs, at, weights);
            LITE_UNROLL
            for (size_t i = 0; FETCHES_AHEAD && i < TURN_BYTES * PANEL_COLS; i += LITE_CACHE_LINE)
                fetch_to_l2((uintptr_t)weights + FETCH_BYTES + i);
            if (share) fetch_to_l2(share->next += share->step);
            if (share && rows == 1)
                __builtin_prefetch((const void *)((uintptr_t)weights + NEAR_BYTES));
            weights += TURN_BYTES * PANEL_COLS;
        } while ((at += TURN_BYTES) != end);
    }
    if (MOST_STEPS_AT_ONCE > 2 && bytes & 2 * STEP_BYTES) {
        accumulate_steps(sums, rows, 2, inputs, at, weights);
        weights += 2 * STEP_BYTES * PANEL_COLS;
        at += 2 * STEP_BYTES;
    }
    if (MOST_STEPS_AT_ONCE > 1 && bytes & STEP_BYTES) {
        accumulate_steps(sums, rows, 1, inputs, at, weights);
        weights += STEP_BYTES * PANEL_COLS;
    }
    return weights;
}

LITE_INLINE void multiply_tile(const lite_qproduct *p, tile_shape tile, cursor *next,
                               fetch_share *share, const rounding *how) {
    const uint8_t *inputs[TILE_ROWS], *weights = p->weights;
    uint8_t *results[TILE_ROWS];
    locate_rows(p, tile.rows, next, inputs, results);
    vsum sums[TILE_ROWS][TILE_VECTORS];
    LITE_UNROLL
    for (int v = 0; v < TILE_VECTORS; v++) {
        LITE_UNROLL
        for (int r = 0; r < TILE_ROWS; r++) sums[r][v] = vsum_load(p->bias + v * VF32_COUNT);
    }
    regroup(sums);
    const uint32_t *run = p->runs;
    do weights = add_run(sums, tile, inputs, *run, p->run_bytes, weights, share);
    while (++run != p->runs + p->run_count);
    LITE_UNROLL
    for (int i = 0; i < tile.rows * tile.vectors; i++)
        vsum_pin(&sums[i / tile.vectors][i % tile.vectors]);
    regroup(sums);
    store_tile(p, tile, results, sums, how);
}

LITE_INLINE void multiply_tiles(const lite_qproduct *p, int vectors, fetch_share *share,
                                rounding how) {
    const tile_shape whole = {TILE_ROWS, vectors}, two = {2, vectors}, one = {1, vectors};
    cursor next = {.left_in_row = p->width};
    size_t left = p->height * p->width;
    for (; left >= TILE_ROWS; left -= TILE_ROWS) multiply_tile(p, whole, &next, share, &how);
    for (; left >= 2; left -= 2) multiply_tile(p, two, &next, share, &how);
    if (left) multiply_tile(p, one, &next, share, &how);
}

/* A layer of one row spends much of its time getting to its tiles. */
static void multiply_row(const lite_qproduct *p) {
    const rounding how = rounding_to(p->levels);
    cursor next = {.left_in_row = SIZE_MAX};
    fetch_share share = {(uintptr_t)p->weights + FETCH_BYTES, STEP_BYTES * PANEL_COLS};
    multiply_tile(p, (tile_shape){1, TILE_VECTORS}, &next, SHARES_FETCHES ? &share : NULL, &how);
}

LITE_NOINLINE void multiply_rows(const lite_qproduct *p) {
    const size_t tiles = lite_divide_up(p->height * p->width, TILE_ROWS);
    if (gives_any_int8(p) && p->cols == PANEL_COLS) {
        multiply_tiles(p, TILE_VECTORS, NULL, rounding_to_any_int8(p->levels));
    } else if (TILE_VECTORS == 4 && gives_any_int8(p)) {
        multiply_tiles(p, 2, NULL, rounding_to_any_int8(p->levels));
    } else if (!SHARES_FETCHES || tiles > MOST_SHARING_TILES) {
        multiply_tiles(p, TILE_VECTORS, NULL, rounding_to(p->levels));
    } else {
        const size_t ahead = lite_max(p->run_count * p->run_bytes * PANEL_COLS, FETCH_BYTES);
        fetch_share share = {(uintptr_t)p->weights + ahead, STEP_BYTES * PANEL_COLS / tiles};
        multiply_tiles(p, TILE_VECTORS, &share, rounding_to(p->levels));
    }
}

#if defined(IN_ORDER_PRODUCT)

LITE_INLINE void multiply_tiles_in_order(const lite_qproduct *p, rounding how) {
    const tile_shape whole = {IN_ORDER_ROWS, TILE_VECTORS, true}, one = {1, TILE_VECTORS};
    cursor next = {.left_in_row = p->width};
    size_t left = p->height * p->width;
    for (; left >= IN_ORDER_ROWS; left -= IN_ORDER_ROWS) multiply_tile(p, whole, &next, NULL, &how);
    for (; left; left--) multiply_tile(p, one, &next, NULL, &how);
}

/* False if it leaves the product to the other tiles. */
LITE_NOINLINE bool multiply_for_a55(const lite_qproduct *p) {
    if (p->cols <= PANEL_COLS / 2 || p->run_bytes < VEC_BYTES ||
        choose_order(p->height * p->width, p->run_count * p->run_bytes) != LITE_AS_A55)
        return false;
    if (gives_any_int8(p))
        multiply_tiles_in_order(p, rounding_to_any_int8(p->levels));
    else
        multiply_tiles_in_order(p, rounding_to(p->levels));
    return true;
}

#else
#define multiply_for_a55(p) false
#endif

static void multiply(const lite_qproduct *p) {
    if (p->height * p->width == 1)
        multiply_row(p);
    else if (!multiply_for_a55(p))
        multiply_rows(p);
}
