#include "kernels/gemm/panels.h"

#include <string.h>

enum { NARROW_ROWS = 96, FINISHED_BYTES = 12 << 10, WHOLE_TILES = 24 /* rows, for most heights */ };

void lite_finisher_init(lite_finisher *f, const lite_epilogue *epilogue,
                        lite_kernel_cursor kernels) {
    f->kernel = lite_kernel_next(&kernels, "gemm")->functions;
    f->full = *epilogue;
    f->is_cheap = lite_cheap_epilogue_init(&f->cheap, epilogue);
    f->does_nothing = f->is_cheap && !f->cheap.curve && !f->cheap.is_scaled;
}

/* In products of vectors for one row of C. A tile that is one vector wide needs a load for each,
 * and a quad's lanes must be added up in the end. */
static bool gains_from_quads(lite_matrix_form form, const lite_kernel *quads) {
    const lite_gemm_functions *functions = quads->functions;
    const size_t vectors = lite_divide_up(form.cols, quads->lanes),
                 quad_vectors = lite_divide_up(form.cols, 4);
    const size_t usual = vectors == 1 ? form.rows * 3 / 2 : form.rows * vectors;
    /* Halves of A are widened a whole vector at a time. */
    const bool is_deep = !quads->is_for_halves || form.span_depth >= quads->lanes;
    return is_deep && form.cols >= 4 && form.cols <= functions->panel_cols &&
           form.rows / 4 * quad_vectors + 2 * quad_vectors + 3 < usual;
}

void lite_panels_init(lite_panels *panels, lite_matrix_form form, lite_kernel_cursor kernels) {
    lite_kernel_cursor for_dots = kernels, for_quads = kernels;
    const lite_kernel *dots = lite_kernel_next(&for_dots, "dot");
    const lite_kernel *quads = form.has_quads ? lite_kernel_next(&for_quads, "quad") : NULL;
    const size_t cost = ((const lite_gemm_functions *)dots->functions)->product_cost;
    const lite_kernel *kernel = lite_kernel_next_for(&kernels, "gemm", form.cols);
    const size_t lanes = kernel->lanes, cols = form.cols, depth = form.span_depth;
    if (quads && gains_from_quads(form, quads)) {
        const size_t slots = lite_round_up(cols, 4);
        *panels = (lite_panels){quads->functions,
                                quads->info.name,
                                .element_bytes =
                                    ((const lite_gemm_functions *)quads->functions)->element_bytes,
                                cols,
                                .count = 1,
                                slots,
                                .panel_cols = cols,
                                .panel_slots = slots};
        return;
    }
    /* Adding up a vector's lanes takes about as long as two products. */
    const bool uses_dots =
        cols < lanes && depth >= lanes && cost * cols * (lite_divide_up(depth, lanes) + 2) < depth;
    if (uses_dots) kernel = dots;
    *panels =
        (lite_panels){kernel->functions, kernel->info.name, uses_dots, cols < lanes, .cols = cols};
    panels->element_bytes = panels->kernel->element_bytes;
    panels->panel_cols = panels->panel_slots = panels->kernel->panel_cols;
    panels->slots = uses_dots ? cols : lite_round_up(cols, lanes);
    /* A single vector that is left over joins the last panel. */
    panels->count = cols <= lanes ? 1 : lite_divide_up(panels->slots - lanes, panels->panel_cols);
}

void lite_group_panels(lite_panels *panels, size_t groups, ptrdiff_t a_stride) {
    assert(panels->count == 1 && !panels->is_narrow);
    panels->is_grouped = true;
    panels->a_stride = a_stride;
    panels->panel_cols = panels->cols;
    panels->panel_slots = panels->slots;
    panels->count = groups;
    panels->cols *= groups;
    panels->slots *= groups;
}

void lite_pack_panels(const lite_panels *panels, size_t first, size_t end, lite_panel_source source,
                      uint8_t *packed) {
    for (size_t panel = first; panel < end; panel++) {
        const size_t col = lite_panel_col(panels, panel);
        lite_panel_source part = source;
        part.b += lite_offset(col, part.cols.stride);
        part.cols.count = lite_panel_col(panels, panel + 1) - col;
        if (part.scales) part.scales += col;
        const size_t slot = lite_panel_slot(panels, panel) - lite_panel_slot(panels, first);
        panels->kernel->pack(
            packed + slot * part.outer.count * part.inner.count * panels->element_bytes, &part);
    }
}

/* A narrow result is made in a buffer, where it has no gaps and the epilogue can fill vectors. */
typedef struct {
    size_t rows, cols, row_step, col_step, element_bytes;
} narrow_block;

LITE_INLINE void move_elements(const narrow_block *block, uint8_t *buffer, lite_rows rows,
                               bool stores, size_t width) {
    const size_t count = block->rows, step = block->row_step * width;
    for (size_t col = 0; col < block->cols; col++, buffer += block->col_step * width) {
        const lite_rows column = {rows.first + col * width, rows.stride};
        if (stores)
            for (size_t i = 0; i < count; i++)
                memcpy(lite_row(column, i), buffer + i * step, width);
        else
            for (size_t i = 0; i < count; i++)
                memcpy(buffer + i * step, lite_row(column, i), width);
    }
}

static void move_block(const narrow_block *block, void *buffer, lite_rows rows, bool stores) {
    const size_t row_bytes = block->cols * block->element_bytes;
    if (block->row_step == block->cols && rows.stride == (ptrdiff_t)row_bytes)
        memcpy(stores ? rows.first : buffer, stores ? buffer : rows.first, block->rows * row_bytes);
    else if (block->element_bytes == sizeof(float))
        move_elements(block, buffer, rows, stores, sizeof(float));
    else
        move_elements(block, buffer, rows, stores, sizeof(uint16_t));
}

static void finish_narrow(const narrow_block *block, float *sums, lite_rows before, lite_rows after,
                          const lite_finisher *finisher) {
    float residual[NARROW_ROWS * LITE_NARROW_LANES];
    lite_product flat = {.panels = 1, .c = {(uint8_t *)sums}};
    const bool is_by_row = block->col_step == 1;
    flat.rows = is_by_row ? 1 : block->cols;
    flat.cols = block->rows * (is_by_row ? block->cols : 1);
    flat.c.stride = lite_offset(NARROW_ROWS, (ptrdiff_t)block->element_bytes);
    const lite_rows residual_rows = {(uint8_t *)residual, flat.c.stride};
    if (before.first) flat.before = residual_rows;
    if (after.first) flat.after = residual_rows;
    assert(!before.first || !after.first); /* a narrow K is never cut */
    if (before.first || after.first)
        move_block(block, residual, before.first ? before : after, false);
    finisher->kernel->finish(&flat, &finisher->full);
}

static void multiply_narrow(const lite_panels *panels, const lite_product *whole,
                            const lite_finisher *finisher) {
    const size_t cols = panels->cols, width = panels->element_bytes;
    assert(cols < LITE_NARROW_LANES && finisher);
    float sums[NARROW_ROWS * LITE_NARROW_LANES], bias[LITE_NARROW_LANES] = {0};
    narrow_block block = {.cols = cols,
                          .row_step = panels->uses_dots ? 1 : cols,
                          .col_step = panels->uses_dots ? NARROW_ROWS : 1,
                          .element_bytes = width};
    lite_product p = *whole;
    p.cols = cols;
    p.panels = 1;
    p.epilogue = NULL;
    p.before = p.after = (lite_rows){0};
    p.c = (lite_rows){(uint8_t *)sums,
                      lite_offset(panels->uses_dots ? NARROW_ROWS : cols, (ptrdiff_t)width)};
    if (p.bias) p.bias = memcpy(bias, p.bias, cols * width);
    for (size_t row = 0; row < whole->rows; row += NARROW_ROWS) {
        p.rows = block.rows = lite_min(whole->rows - row, NARROW_ROWS);
        p.a = lite_rows_from(whole->a, row);
        if (p.row_bias) p.row_bias = whole->row_bias + row * width;
        panels->kernel->multiply(&p);
        if (!finisher->does_nothing || finisher->full.residual)
            finish_narrow(&block, sums, lite_rows_from(whole->before, row),
                          lite_rows_from(whole->after, row), finisher);
        move_block(&block, sums, lite_rows_from(whole->c, row), true);
    }
}

static void multiply_evenly(const lite_panels *panels, lite_product *p,
                            const lite_finisher *finisher) {
    const bool is_cheap = !finisher || finisher->is_cheap;
    p->epilogue = finisher ? lite_cheap_part(finisher) : NULL;
    if (is_cheap) {
        panels->kernel->multiply(p);
        return;
    }
    /* A few tiles at a time, which are still in L1 when they are finished. */
    const size_t row_bytes = p->cols * p->panels * panels->element_bytes;
    const size_t batch = lite_max(FINISHED_BYTES / row_bytes / WHOLE_TILES, 1) * WHOLE_TILES;
    lite_product sums = *p;
    for (size_t row = 0; row < p->rows; row += sums.rows) {
        sums.rows = p->rows - row < 2 * batch ? p->rows - row : batch;
        sums.a = lite_rows_from(p->a, row);
        sums.c = lite_rows_from(p->c, row);
        sums.before = lite_rows_from(p->before, row);
        sums.after.first = NULL;
        if (p->row_bias) sums.row_bias = p->row_bias + row * panels->element_bytes;
        panels->kernel->multiply(&sums);
        sums.after = lite_rows_from(p->after, row);
        sums.before.first = NULL;
        finisher->kernel->finish(&sums, &finisher->full);
    }
    p->fetch = sums.fetch;
}

void lite_multiply_panels(const lite_panels *panels, size_t first, size_t end, size_t k,
                          lite_product *p, const lite_finisher *finisher) {
    if (panels->is_narrow) {
        p->panel_elements = k * panels->slots;
        multiply_narrow(panels, p, finisher);
        return;
    }
    const size_t width = panels->panel_cols,
                 last_cols = lite_panel_col(panels, end) - lite_panel_col(panels, end - 1);
    p->cols = width;
    p->panels = end - first - (last_cols != width);
    p->panel_elements = k * panels->panel_slots;
    p->a_panel_stride = panels->a_stride;
    p->a = lite_rows_moved(p->a, lite_offset(first, panels->a_stride));
    if (p->panels) multiply_evenly(panels, p, finisher);
    if (last_cols == width) return;
    const size_t col = p->panels * width;
    const ptrdiff_t bytes = (ptrdiff_t)(col * panels->element_bytes);
    p->b = (const uint8_t *)p->b + lite_offset(k, bytes);
    p->cols = last_cols;
    p->panels = 1;
    lite_move_columns(p, bytes);
    multiply_evenly(panels, p, finisher);
}
