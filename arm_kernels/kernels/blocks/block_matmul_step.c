/* Products with weights in blocks. A band of rows is staged, and then meets every panel. */
#include "kernels/blocks/tiles.h"

/* A band stays in L2, yet has rows enough to repay reading the weights again. */
enum { BAND_BYTES = 128 << 10, LEAST_BAND_ROWS = 48 };
enum { LEAST_EXPANDED_ROWS = 16 };
/* In the time that a copy writes a byte. */
enum { BYTE_PRODUCTS = 4, FLOAT_PRODUCTS = 2, STAGING_COST = 8 };

typedef struct {
    lite_block_panels panels;
    lite_staging staging;
    lite_epilogue epilogue;
    lite_stage_row *stage_row;
    const lite_block_functions *kernel;
    const lite_gemm_functions *gemm; /* if panels are expanded for it, and nothing is staged */
    size_t band_rows, band_work;
} block_matmul;

typedef struct {
    const lite_call *call;
    size_t first_row, rows;
} row_band;

static uint8_t *row_of(const row_band *band, int view, size_t row) {
    const lite_call *call = band->call;
    return call->data[view] +
           lite_offset(band->first_row + row, call->step->views[view].strides[0]);
}

static void stage_tiles(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const row_band *band = argument;
    const lite_program_step *step = band->call->step;
    const block_matmul *m = step->state;
    const size_t height = m->staging.height;
    for (size_t row = begin * height; row < end * height; row++) {
        const bool is_padding = row >= band->rows;
        m->stage_row(band->call->shared_scratch + row / height * m->staging.tile_bytes,
                     row % height, is_padding ? NULL : (const float *)row_of(band, LITE_INPUT, row),
                     is_padding ? 0 : step->views[LITE_INPUT].shape[1], &m->staging,
                     m->panels.bits);
    }
}

static void read_outputs(float *to, const lite_call *call, int view, size_t first, size_t count) {
    const ptrdiff_t stride = call->step->views[view].strides[0];
    const uint8_t *from = call->data[view];
    for (size_t i = 0; from && i < count; i++)
        to[i] = *(const float *)(from + lite_offset(first + i, stride));
}

static void multiply_panels(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const row_band *band = argument;
    const lite_call *call = band->call;
    const block_matmul *m = call->step->state;
    lite_block_product p = {.panels = &m->panels,
                            .staging = &m->staging,
                            .epilogue = &m->epilogue,
                            .tiles = call->shared_scratch,
                            .rows = band->rows,
                            .result_stride = call->step->views[LITE_RESULT].strides[0],
                            .residual_stride = call->step->views[BLOCK_MATMUL_RESIDUAL].strides[0]};
    const lite_view *input = &call->step->views[LITE_INPUT];
    const lite_expansion expansion = {
        m->gemm, {row_of(band, LITE_INPUT, 0), input->strides[0]}, input->shape[1]};
    const size_t at_once = m->kernel->tile_panels;
    for (size_t i = 0; i < LITE_MOST_TILE_OUTPUTS; i++) p.scales[i] = 1;
    for (size_t panel = begin * at_once; panel < end * at_once; panel += at_once) {
        const size_t first = panel * LITE_PANEL_OUTPUTS;
        p.panel = m->panels.first + panel * m->panels.panel_bytes;
        p.outputs = lite_min(at_once * LITE_PANEL_OUTPUTS, m->panels.outputs - first);
        p.result = row_of(band, LITE_RESULT, 0) + first * sizeof(float);
        if (call->data[BLOCK_MATMUL_RESIDUAL])
            p.residual = row_of(band, BLOCK_MATMUL_RESIDUAL, 0) + first * sizeof(float);
        read_outputs(p.bias, call, BLOCK_MATMUL_BIAS, first, p.outputs);
        read_outputs(p.scales, call, BLOCK_MATMUL_SCALES, first, p.outputs);
        if (m->gemm)
            m->kernel->multiply_expanded(&p, &expansion);
        else
            m->kernel->multiply(&p);
    }
}

static lite_status run(const lite_call *call) {
    const block_matmul *m = call->step->state;
    const size_t *shape = call->step->views[LITE_INPUT].shape;
    for (size_t row = 0; row < shape[0]; row += m->band_rows) {
        const row_band band = {call, row, lite_min(m->band_rows, shape[0] - row)};
        if (!m->gemm)
            lite_job_loop(call->job, lite_divide_up(band.rows, m->staging.height),
                          band.rows * shape[1] * STAGING_COST, stage_tiles, &band);
        lite_job_loop(
            call->job,
            lite_divide_up(m->panels.outputs, m->kernel->tile_panels * LITE_PANEL_OUTPUTS),
            m->band_work, multiply_panels, &band);
    }
    return LITE_OK;
}

static void choose_kernels(block_matmul *m, lite_program_step *step, const lite_context *context,
                           bool rounds, size_t rows) {
    for (lite_kernel_cursor cursor = {.isa = context->isa}; !m->stage_row;) {
        const lite_kernel *kernel =
            lite_kernel_next(&cursor, rounds ? "block_bytes" : "block_floats");
        const lite_block_functions *functions = kernel->functions;
        if (rows == 1 && !functions->takes_one_row) continue;
        if (!m->kernel) {
            m->kernel = functions;
            step->kernel = kernel->info.name;
        }
        m->stage_row = functions->stage_row;
    }
    if (rounds || rows < LEAST_EXPANDED_ROWS) return;
    const lite_gemm_functions *gemm =
        lite_kernel_next(&(lite_kernel_cursor){.isa = context->isa}, "gemm")->functions;
    if (gemm->panel_cols >= LITE_PANEL_OUTPUTS) m->gemm = gemm;
}

static lite_staging staging_for(const lite_block_panels *panels, size_t height, bool rounds) {
    const size_t span =
        panels->block_size % LITE_LONGEST_SPAN ? LITE_LONGEST_SPAN / 2 : LITE_LONGEST_SPAN;
    const size_t spans = panels->blocks * (panels->block_size / span);
    const size_t span_bytes = height * (2 * sizeof(float) + span * (rounds ? 1 : sizeof(float)));
    return (lite_staging){.height = height,
                          .span = span,
                          .spans = spans,
                          .span_bytes = span_bytes,
                          .tile_bytes = lite_capped_product(spans, span_bytes)};
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const size_t rows = step->views[LITE_INPUT].shape[0], depth = step->views[LITE_INPUT].shape[1];
    const bool rounds = step->params[BLOCK_MATMUL_ROUNDS_INPUT];
    block_matmul *m = lite_new_state(step, sizeof *m);
    if (!m) return lite_no_memory();
    lite_status status =
        lite_epilogue_init(&m->epilogue, step, BLOCK_MATMUL_EPILOGUE, BLOCK_MATMUL_RESIDUAL);
    if (!status) status = lite_block_panels_init(&m->panels, step, depth);
    if (status) return status;
    choose_kernels(m, step, context, rounds, rows);
    const size_t height = rows == 1 ? 1 : m->kernel->tile_rows;
    m->staging = staging_for(&m->panels, height, rounds);

    const size_t tiles = lite_divide_up(rows, height);
    const size_t most_tiles =
        m->gemm ? LITE_MOST_EXPANDED_ROWS / height
                : lite_max(BAND_BYTES / m->staging.tile_bytes, LEAST_BAND_ROWS / height);
    const size_t bands = lite_divide_up(tiles, most_tiles),
                 band_tiles = lite_divide_up(tiles, bands);
    m->band_rows = band_tiles * height;
    const size_t weights = lite_element_count(&step->views[BLOCKS_WEIGHTS]) * (8 / m->panels.bits);
    /* Reading a weight from memory takes as long as several products with it. */
    m->band_work = lite_capped_product(weights / (rounds ? BYTE_PRODUCTS : FLOAT_PRODUCTS),
                                       m->band_rows + BYTE_PRODUCTS);
    step->work = lite_capped_product(m->band_work, bands);
    if (!m->gemm) step->shared_scratch = lite_capped_product(band_tiles, m->staging.tile_bytes);
    return LITE_OK;
}

const lite_step_functions lite_block_matmul_step = {prepare, run,
                                                    .packs_alike = lite_blocks_pack_alike};
