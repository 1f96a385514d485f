#include "kernels/gemm/gemm.h"

#include <string.h>

enum {
    /* A block of A stays in L2 while the panels of B pass over it. */
    A_BLOCK_BYTES = 256 << 10,
    MAX_BLOCK_ROWS = 240,
    /* Rows in a panel. Deeper ones leave L1, but they are read in order and save passes over C. */
    PANEL_DEPTH = 384,
    /* With many taps, shorter inner loops would cost more than a deeper panel does. */
    LEAST_TAP_DEPTH = 64,
    WIDEST_PANEL = 64,
    MULTIPLIES_PER_BYTE = 2,
};

static size_t panel_floats(const lite_gemm *g) {
    return g->taps * g->block_depth * g->kernel->panel_cols;
}

static size_t depth_of(const lite_gemm *g, size_t block) {
    return lite_min(g->block_depth, g->depth - block * g->block_depth);
}

static size_t cols_of(const lite_gemm *g, size_t panel) {
    return lite_min(g->kernel->panel_cols, g->n - panel * g->kernel->panel_cols);
}

static const uint8_t *panel_source(const lite_gemm *g, const uint8_t *b, size_t block,
                                   size_t panel) {
    return b + lite_step(block * g->block_depth, g->b_strides[1]) +
           lite_step(panel * g->kernel->panel_cols, g->b_strides[2]);
}

static void pack_panel(const lite_gemm *g, const uint8_t *b, size_t block, size_t panel,
                       float *dst) {
    const uint8_t *src = panel_source(g, b, block, panel);
    const bool is_full = cols_of(g, panel) == g->kernel->panel_cols;
    if (is_full && g->taps == 1 && g->b_strides[2] == sizeof(float)) {
        g->kernel->pack(dst, src, g->b_strides[1], depth_of(g, block));
        return;
    }
    /* Unused columns are computed too, and stale subnormals in them would be slow. */
    if (!is_full) memset(dst, 0, panel_floats(g) * sizeof(float));
    lite_copy_on_this_thread(&g->packing[block + 1 == g->depth_blocks][panel + 1 == g->panels], src,
                             dst);
}

static void pack_panels(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const lite_gemm *g = call->step->state;
    for (size_t item = begin; item < end; item++)
        pack_panel(g, g->locate_weights(call, 0).b, item / g->panels, item % g->panels,
                   (float *)call->shared_scratch + item * panel_floats(g));
}

/* Asks the product to prefetch what the panel after it will be packed from. */
static void prefetch_source(const lite_gemm *g, const uint8_t *b, size_t block, size_t panel,
                            lite_panel_product *p) {
    const bool along_n = lite_abs(g->b_strides[2]) <= lite_abs(g->b_strides[1]);
    const ptrdiff_t step = g->b_strides[along_n ? 2 : 1];
    const size_t cols = cols_of(g, panel), depth = depth_of(g, block);
    p->fetch = (uintptr_t)panel_source(g, b, block, panel);
    p->fetch_count = step <= 0 || (size_t)step > g->taps * sizeof(float) ? 0
                     : along_n                                           ? depth
                                                                         : cols;
    p->fetch_bytes = (along_n ? cols : depth) * lite_abs(step) + (p->fetch % LITE_CACHE_LINE != 0);
    p->fetch_stride = g->b_strides[along_n ? 1 : 2];
}

typedef struct {
    const lite_call *call;
    size_t panel_groups, group_panels;
} gemm_work;

static void multiply_block(const lite_call *call, const lite_gemm_rows *rows, size_t first_panel,
                           size_t end_panel, float *own_panel) {
    const lite_gemm *g = call->step->state;
    const lite_gemm_weights weights = g->locate_weights(call, rows->problem);
    for (size_t block = 0; block < g->depth_blocks; block++)
        for (size_t panel = first_panel; panel < end_panel; panel++) {
            float bias[WIDEST_PANEL] = {0};
            lite_panel_product p = {
                rows->count,
                cols_of(g, panel),
                g->taps,
                depth_of(g, block),
                block * g->block_depth,
                rows->a,
                g->taps * g->kernel->tile_rows,
                own_panel,
                block ? NULL : bias,
                rows->c,
                panel * g->kernel->panel_cols,
            };
            if (!block && weights.bias)
                memcpy(bias, weights.bias + p.c_offset, p.cols * sizeof(float));
            if (!block && weights.row_bias) p.row_bias = weights.row_bias + rows->first;
            if (g->packs_first) {
                p.panel = (const float *)call->shared_scratch +
                          (block * g->panels + panel) * panel_floats(g);
                p.fetch = (uintptr_t)(p.panel + panel_floats(g));
                p.fetch_count = 1, p.fetch_bytes = panel_floats(g) * sizeof(float);
            } else {
                pack_panel(g, weights.b, block, panel, own_panel);
                if (panel + 1 < end_panel)
                    prefetch_source(g, weights.b, block, panel + 1, &p);
                else if (block + 1 < g->depth_blocks)
                    prefetch_source(g, weights.b, block + 1, first_panel, &p);
            }
            g->kernel->multiply(&p);
        }
}

static void repeat_last_row(const lite_gemm *g, const lite_gemm_rows *rows) {
    const size_t height = g->kernel->tile_rows;
    const float **last = lite_gemm_row_pointers(g, rows, rows->count - 1);
    for (size_t extra = 1; (rows->count - 1) % height + extra < height; extra++)
        for (size_t tap = 0; tap < g->taps; tap++) last[tap * height + extra] = last[tap * height];
}

static void multiply_blocks(const void *argument, size_t begin, size_t end, int worker) {
    const gemm_work *work = argument;
    const lite_gemm *g = work->call->step->state;
    float *own_panel = (float *)lite_worker_scratch(work->call, worker);
    lite_gemm_rows rows = {.a = (const float **)(own_panel + panel_floats(g))};
    rows.c = (uint8_t **)(rows.a + g->block_rows * g->taps);
    for (size_t item = begin; item < end; item++) {
        const size_t row_block = item / work->panel_groups,
                     first_panel = item % work->panel_groups * work->group_panels;
        if (item == begin || !first_panel) {
            rows.problem = row_block / g->row_blocks;
            rows.first = row_block % g->row_blocks * g->block_rows;
            rows.count = lite_min(g->block_rows, g->m - rows.first);
            g->locate_rows(work->call, &rows);
            repeat_last_row(g, &rows);
        }
        multiply_block(work->call, &rows, first_panel,
                       lite_min(first_panel + work->group_panels, g->panels), own_panel);
    }
}

lite_status lite_gemm_run(const lite_call *call) {
    const lite_gemm *g = call->step->state;
    if (g->packs_first)
        lite_job_loop(call->job, g->depth_blocks * g->panels, call->step->shared_scratch,
                      pack_panels, call);
    /* Columns are shared out too if there are not enough blocks of rows. */
    const size_t blocks = g->batch * g->row_blocks,
                 tasks = lite_job_tasks(call->job, call->step->work);
    gemm_work work = {call,
                      .group_panels = lite_divide_up(g->panels, lite_divide_up(tasks, blocks))};
    work.panel_groups = lite_divide_up(g->panels, work.group_panels);
    lite_job_loop(call->job, blocks * work.panel_groups, call->step->work, multiply_blocks, &work);
    return LITE_OK;
}

/* The size of each of the fewest equal parts, a multiple of `unit`, that are at most `most`. */
static size_t even_part(size_t total, size_t most, size_t unit) {
    return lite_round_up(lite_divide_up(total, lite_divide_up(total, most)), unit);
}

static lite_status plan_packing(lite_gemm *g, size_t isa) {
    const ptrdiff_t row_bytes = (ptrdiff_t)(g->kernel->panel_cols * sizeof(float));
    lite_status status = LITE_OK;
    for (int i = 0; !status && i < 4; i++) {
        const size_t depth = depth_of(g, i / 2 ? g->depth_blocks - 1 : 0);
        const size_t shape[3] = {g->taps, depth, cols_of(g, i % 2 ? g->panels - 1 : 0)};
        const ptrdiff_t strides[3] = {lite_step(depth, row_bytes), row_bytes, sizeof(float)};
        const lite_copy_desc desc = {3, shape, g->b_strides, strides, sizeof(float), 0};
        status = lite_copy_plan_init(&g->packing[i / 2][i % 2], &desc, isa, SIZE_MAX, NULL);
    }
    return status;
}

lite_status lite_gemm_prepare(lite_program_step *step, const lite_context *context) {
    lite_gemm *g = step->state;
    if (!g->depth) return lite_malformed("a product has nothing to add");
    g->kernel = lite_choose_kernel(step, context, "gemm");
    const size_t height = g->kernel->tile_rows;
    g->block_depth = lite_min(
        even_part(g->depth, lite_max(PANEL_DEPTH / g->taps, LEAST_TAP_DEPTH), 16), g->depth);
    g->depth_blocks = lite_divide_up(g->depth, g->block_depth);
    g->panels = lite_divide_up(g->n, g->kernel->panel_cols);
    /* Taps mostly revisit the same rows, so they are not counted. */
    const size_t fitting_rows =
        lite_min(A_BLOCK_BYTES / sizeof(float) / g->block_depth, MAX_BLOCK_ROWS);
    g->block_rows = even_part(g->m, fitting_rows, height);
    g->row_blocks = lite_divide_up(g->m, g->block_rows);
    const bool packing_is_cheap = g->taps == 1 && g->b_strides[2] == sizeof(float);
    g->packs_first = g->batch == 1 && g->row_blocks > (packing_is_cheap ? 4 : 1);

    const size_t panel_bytes = panel_floats(g) * sizeof(float);
    step->shared_scratch = g->packs_first ? g->depth_blocks * g->panels * panel_bytes : 0;
    step->worker_scratch = panel_bytes + g->block_rows * (g->taps + 1) * sizeof(void *);
    step->work =
        lite_work(g->batch * g->m * g->n, g->taps * g->depth / MULTIPLIES_PER_BYTE + sizeof(float));
    return plan_packing(g, context->isa);
}
