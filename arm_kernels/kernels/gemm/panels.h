/* A matrix B cut into panels of columns, and products with it that end in any epilogue. */
#pragma once

#include "kernels/gemm/tiles.h"

typedef struct {
    lite_epilogue full;
    lite_cheap_epilogue cheap;
    bool is_cheap, does_nothing;
    const lite_gemm_functions *kernel;
} lite_finisher;

void lite_finisher_init(lite_finisher *finisher, const lite_epilogue *epilogue,
                        lite_kernel_cursor kernels);

/* What is applied in registers, or NULL. */
static inline const lite_cheap_epilogue *lite_cheap_part(const lite_finisher *finisher) {
    return finisher->is_cheap && !finisher->does_nothing ? &finisher->cheap : NULL;
}

typedef struct {
    const lite_gemm_functions *kernel;
    const char *kernel_name;
    bool uses_dots;
    bool is_narrow; /* less than a vector: it has one panel, whose products need all of K at once */
    bool is_grouped; /* each panel has an A of its own, `a_stride` bytes after the one before */
    ptrdiff_t a_stride;
    size_t element_bytes, cols, count;
    size_t slots;                   /* elements in one packed row of all panels */
    size_t panel_cols, panel_slots; /* of each but the last */
} lite_panels;

typedef struct {
    size_t rows, cols;
    size_t span_depth; /* the usual one */
    bool has_quads;    /* it is packed at load, and all spans start and end at multiples of 4 */
} lite_matrix_form;

void lite_panels_init(lite_panels *panels, lite_matrix_form form, lite_kernel_cursor kernels);
/* Turns one panel that is not narrow into one for each group. */
void lite_group_panels(lite_panels *panels, size_t groups, ptrdiff_t a_stride);

/* Both take `count` as the place after the last panel. */
static inline size_t lite_panel_col(const lite_panels *panels, size_t panel) {
    return panel == panels->count ? panels->cols : panel * panels->panel_cols;
}

static inline size_t lite_panel_slot(const lite_panels *panels, size_t panel) {
    return panel == panels->count ? panels->slots : panel * panels->panel_slots;
}

/* With this step, a product of `rows` prefetches as many weights as it reads. */
static inline size_t lite_fetch_step(const lite_panels *panels, size_t rows) {
    const size_t bytes =
        4 * panels->element_bytes * panels->panel_slots * panels->kernel->tile_rows;
    return lite_min(lite_divide_up(bytes, rows), panels->kernel->fetched_lines * LITE_CACHE_LINE);
}

/* Packs the panels from `first` up to `end` of the matrix whose column 0 is at `source`. */
void lite_pack_panels(const lite_panels *panels, size_t first, size_t end, lite_panel_source source,
                      uint8_t *packed);

/* Multiplies by those panels, which have `k` rows and start at `product->b`. The other pointers are
 * those of the first one's column. `finisher` may be NULL. Only `fetch` stays as it was given. */
void lite_multiply_panels(const lite_panels *panels, size_t first, size_t end, size_t k,
                          lite_product *product, const lite_finisher *finisher);
