/* The loops around a register tile. The file that includes this defines:
 *
 *   TILE_ROWS, TILE_VECTORS   the size of the tile; a single row takes all the ROW_VECTORS
 *   TILE_PANELS               how many panels those span
 *   TAKES_ONE_ROW             whether it has such a tile
 *   INPUT_BYTES               the size of a staged input
 *   span_sums, clear_sums()   what a tile adds up in one span
 *   add_run()                 adds the products of 8 inputs of each row
 *   settle_sums()             comes after the last of those
 *   sum_of()                  one vector of those sums, as floats
 *   level_offset()            what add_run() takes off each level */
#pragma once

#include "kernels/common/activations.h"
#include "simd/streams.h"

enum { TILE_OUTPUTS = TILE_PANELS * LITE_PANEL_OUTPUTS };

LITE_INLINE vf32 load_numbers(const uint8_t *numbers, size_t bytes) {
    if (bytes == sizeof(float)) return vf32_load((const float *)numbers);
    const uint16_t *upper = (const uint16_t *)numbers;
#if defined(VF32_HAS_MASKS)
    return (vf32)((vu32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)upper)) << 16);
#elif defined(LITE_ISA_AVX2)
    return (vf32)((vu32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)upper)) << 16);
#elif defined(LITE_ISA_NEON)
    return (vf32)vshll_n_u16(vld1_u16(upper), 16);
#else
    uint16_t __attribute__((vector_size(sizeof(vf32) / 2))) halves;
    memcpy(&halves, upper, sizeof halves);
    return (vf32)(__builtin_convertvector(halves, vu32) << 16);
#endif
}

/* `numbers` are those at the start of the staged span. */
LITE_INLINE void add_span(vf32 totals[TILE_ROWS][ROW_VECTORS], const span_sums *sums,
                          const float *numbers, const lite_block_panels *p, const uint8_t *block,
                          size_t first_output, tile_form form) {
    const uint8_t *scales = block + first_output * p->scale_bytes;
    const uint8_t *zeros =
        block + LITE_PANEL_OUTPUTS * p->scale_bytes + first_output * p->zero_bytes;
    const float offset = level_offset(form);
    LITE_UNROLL
    for (int v = 0; v < form.vectors; v++) {
        const vf32 scale = load_numbers(part_of(scales, v, p->scale_bytes, form), p->scale_bytes);
        const vf32 minus_zero =
            p->zero_bytes
                ? vf32_sub(vf32_splat(offset),
                           load_numbers(part_of(zeros, v, p->zero_bytes, form), p->zero_bytes))
                : vf32_splat(offset - lite_middle_level((size_t)form.bits));
        LITE_UNROLL
        for (int r = 0; r < form.rows; r++) {
            const vf32 centred =
                vf32_fma(minus_zero, vf32_splat(numbers[form.rows + r]), sum_of(sums, r, v, form));
            const vf32 factor = INPUT_BYTES == 1 ? vf32_mul(scale, vf32_splat(numbers[r])) : scale;
            totals[r][v] = vf32_fma(centred, factor, totals[r][v]);
        }
    }
}

/* One row reads each weight once, from memory. */
LITE_INLINE void fetch_weights(const uint8_t *line, tile_form form) {
    if (form.rows > 1) return;
    prefetch_stream(line);
    if (TILE_PANELS > 1) prefetch_stream(line + form.next_panel);
}

LITE_INLINE void multiply_tile(float results[][TILE_OUTPUTS], const lite_block_product *product,
                               const uint8_t *inputs, size_t first_output, tile_form form) {
    const lite_block_panels p = *product->panels;
    const size_t run_bytes = (size_t)form.bits / 4 * LITE_PANEL_LINE;
    const size_t span_bytes = product->staging->span / LITE_STAGED_RUN * run_bytes;
    const size_t header_bytes = LITE_PANEL_OUTPUTS * (p.scale_bytes + p.zero_bytes);
    vf32 totals[TILE_ROWS][ROW_VECTORS];
    LITE_UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++)
        totals[i / form.vectors][i % form.vectors] = vf32_splat(0);
    const uint8_t *block = product->panel, *lines = block + header_bytes;
    for (size_t left = product->staging->spans; left; left--) {
        const float *numbers = (const float *)inputs;
        inputs = (const uint8_t *)(numbers + 2 * form.rows);
        span_sums sums;
        clear_sums(&sums, form);
        const uint8_t *end = lines + span_bytes;
        do {
            fetch_weights(lines, form);
            if (form.bits == 8) fetch_weights(lines + LITE_PANEL_LINE, form);
            add_run(&sums, inputs, lines + first_output * sizeof(uint32_t), form);
            inputs += form.rows * LITE_STAGED_RUN * INPUT_BYTES;
            lines += run_bytes;
        } while (lines != end);
        settle_sums(&sums, form);
        add_span(totals, &sums, numbers, &p, block, first_output, form);
        if (lines == block + p.block_bytes && left > 1) {
            fetch_weights(lines, form);
            block = lines;
            lines += header_bytes;
        }
    }
    LITE_UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++)
        vf32_store(
            &results[i / form.vectors][first_output + (size_t)(i % form.vectors) * VF32_COUNT],
            totals[i / form.vectors][i % form.vectors]);
}

static void finish_rows(float results[][TILE_OUTPUTS], const lite_block_product *p, size_t first,
                        size_t count) {
    const lite_epilogue e = *p->epilogue;
    for (size_t r = 0; r < count; r++) {
        float *to = (float *)(p->result + lite_offset(first + r, p->result_stride));
        for (size_t i = 0; i < p->outputs; i += VF32_COUNT) {
            vf32 x = vf32_fma(vf32_load(results[r] + i), vf32_load(p->scales + i),
                              vf32_load(p->bias + i));
            vf32 residual = vf32_splat(0);
            if (p->residual) {
                const uint8_t *row = p->residual + lite_offset(first + r, p->residual_stride);
                residual = vf32_load_first((const float *)row + i, p->outputs - i, 0);
            }
            if (e.residual == LITE_RESIDUAL_BEFORE) x = vf32_add(x, residual);
            x = vf32_activate(x, e.activation, vf32_splat(e.a), vf32_splat(e.b));
            x = vf32_fma(x, vf32_splat(e.gain), vf32_splat(e.offset));
            if (e.residual == LITE_RESIDUAL_AFTER) x = vf32_add(x, residual);
            vf32_store_first(to + i, x, p->outputs - i);
        }
    }
}

/* Rows lie too far apart for the hardware to foresee. */
static void fetch_rows(const lite_block_product *p, size_t first, size_t count) {
    for (size_t r = first; r < first + count; r++)
        for (ptrdiff_t at = 0; at < TILE_PANELS * LITE_PANEL_LINE; at += LITE_CACHE_LINE) {
            prefetch(p->result, lite_offset(r, p->result_stride) + at);
            if (p->residual) prefetch(p->residual, lite_offset(r, p->residual_stride) + at);
        }
}

LITE_INLINE void multiply_tiles(const lite_block_product *p, tile_form form) {
    const uint8_t *tile = p->tiles;
    for (size_t row = 0; row < p->rows; row += (size_t)form.rows) {
        float results[TILE_ROWS][TILE_OUTPUTS];
        const size_t count = lite_min((size_t)form.rows, p->rows - row);
        if (form.rows > 1) fetch_rows(p, row, count);
        for (size_t output = 0; output < p->outputs; output += (size_t)form.vectors * VF32_COUNT)
            multiply_tile(results, p, tile, output, form);
        finish_rows(results, p, row, count);
        tile += p->staging->tile_bytes;
    }
}

static void multiply(const lite_block_product *p) {
    const bool is_one_row = TAKES_ONE_ROW && p->staging->height == 1;
    const size_t next_panel = p->outputs > LITE_PANEL_OUTPUTS ? p->panels->panel_bytes : 0;
    if (is_one_row && p->panels->bits == 4)
        multiply_tiles(p, (tile_form){1, ROW_VECTORS, 4, next_panel});
    else if (is_one_row)
        multiply_tiles(p, (tile_form){1, ROW_VECTORS, 8, next_panel});
    else if (p->panels->bits == 4)
        multiply_tiles(p, (tile_form){TILE_ROWS, TILE_VECTORS, 4, next_panel});
    else
        multiply_tiles(p, (tile_form){TILE_ROWS, TILE_VECTORS, 8, next_panel});
}

#if defined(LITE_ISA_AVX512)
#define STAGE_ROW NULL
#else
#include "kernels/blocks/staging.h"
#define STAGE_ROW (INPUT_BYTES == 1 ? stage_bytes : stage_floats)
#endif
