#include "kernels/winograd/winograd.h"

enum { D, H, W };
enum { LEAST_SHARED_TILES = 12, SWEEP_FLOATS = 5 << 10 };

/* A run is cut into blocks of tiles and bands of panels. Each band transforms its own patches. */
typedef struct {
    const lite_winograd *plan;
    const lite_call *call;
    size_t block_tiles, band_panels, bands;
} division;

/* Goes through the tiles of all images. */
typedef struct {
    const division *division;
    lite_gemm_problem problem;
    size_t image, down, across;
} cursor;

static cursor cursor_at(const division *d, size_t tile) {
    const lite_winograd *w = d->plan;
    const size_t line = tile / w->tiles_across;
    cursor c = {d, .image = line / w->tiles_down, line % w->tiles_down, tile % w->tiles_across};
    w->gemm->locate(d->call, c.image, 0, &c.problem);
    return c;
}

static void advance(cursor *c) {
    const lite_winograd *w = c->division->plan;
    if (++c->across < w->tiles_across) return;
    c->across = 0;
    if (++c->down < w->tiles_down) return;
    c->down = 0;
    if (++c->image < w->gemm->batch) w->gemm->locate(c->division->call, c->image, 0, &c->problem);
}

static lite_square square_at(const cursor *c, int image, ptrdiff_t y, ptrdiff_t x, size_t channel) {
    const ptrdiff_t *strides = c->division->plan->gemm->strides[image];
    const size_t offset = (size_t)c->problem.z * (size_t)strides[D] +
                          (size_t)y * (size_t)strides[H] + (size_t)x * (size_t)strides[W] +
                          channel * sizeof(float);
    return (lite_square){(uintptr_t)c->problem.images[image] + offset, (size_t)strides[H],
                         (size_t)strides[W]};
}

static void transform_patches(cursor c, size_t count, float *values) {
    const lite_winograd *w = c.division->plan;
    const lite_window_axis *axes = w->gemm->window.axes;
    const size_t inputs = w->gemm->inputs, size = w->kernel->size;
    for (; count; count--, values += inputs, advance(&c)) {
        const ptrdiff_t y = (ptrdiff_t)(c.down * size) - axes[H].pad_before,
                        x = (ptrdiff_t)(c.across * size) - axes[W].pad_before;
        w->kernel->transform_patch(
            &(lite_winograd_patch){square_at(&c, LITE_GEMM_INPUT, y, x, 0),
                                   lite_range_within(y, 1, (ptrdiff_t)w->side, 0, axes[H].in),
                                   lite_range_within(x, 1, (ptrdiff_t)w->side, 0, axes[W].in),
                                   inputs, values, w->position_floats});
    }
}

static lite_rows line_of(lite_square square, size_t line) {
    return (lite_rows){square.first ? (uint8_t *)(square.first + line * square.line_stride) : NULL,
                       (ptrdiff_t)square.pixel_stride};
}

static void finish_tile(const lite_winograd *w, lite_winograd_tile *tile) {
    const lite_finisher *finisher = &w->gemm->finisher;
    const lite_square after = tile->after;
    if (!finisher->is_cheap) tile->after.first = 0;
    w->kernel->transform_tile(tile);
    for (size_t line = 0; !finisher->is_cheap && line < tile->lines; line++)
        finisher->kernel->finish(&(lite_product){tile->pixels, tile->channels, 1,
                                                 .c = line_of(tile->result, line),
                                                 .after = line_of(after, line)},
                                 &finisher->full);
}

/* Each row of `sums` has a tile's first position, for the `cols` channels from `col` on. */
static void transform_tiles(cursor c, size_t count, lite_rows sums, size_t position_floats,
                            size_t col, size_t cols) {
    const lite_winograd *w = c.division->plan;
    const lite_gemm *g = w->gemm;
    const size_t size = w->kernel->size;
    lite_winograd_tile tile = {.channels = cols,
                               .bias = c.problem.bias + col,
                               .position_floats = position_floats,
                               .epilogue = lite_cheap_part(&g->finisher)};
    for (size_t i = 0; i < count; i++, advance(&c)) {
        const ptrdiff_t y = (ptrdiff_t)(c.down * size), x = (ptrdiff_t)(c.across * size);
        tile.lines = lite_min(size, (size_t)(g->window.axes[H].out - y));
        tile.pixels = lite_min(size, (size_t)(g->window.axes[W].out - x));
        tile.sums = lite_row(sums, i), tile.result = square_at(&c, LITE_GEMM_RESULT, y, x, col);
        if (g->epilogue.residual)
            *(g->epilogue.residual == LITE_RESIDUAL_BEFORE ? &tile.before : &tile.after) =
                square_at(&c, LITE_GEMM_RESIDUAL, y, x, col);
        finish_tile(w, &tile);
    }
}

static lite_rows rows_at(const float *first, size_t floats) {
    return (lite_rows){(uint8_t *)first, lite_step(floats, sizeof(float))};
}

static const lite_span whole_row = {0};

/* Each position's sums overwrite the values of the position before, which are still in the cache.
 */
static void multiply_stored(cursor c, size_t count, size_t first, size_t end, float *scratch) {
    const lite_winograd *w = c.division->plan;
    const lite_panels *panels = &w->gemm->panels;
    const size_t inputs = w->gemm->inputs, matrix = inputs * panels->slots;
    const size_t col = lite_panel_col(panels, first), cols = lite_panel_col(panels, end) - col;
    const size_t sweep = lite_max(SWEEP_FLOATS / inputs / panels->kernel->panel_cols, 1);
    lite_product p = {count, .spans = &whole_row, 1, inputs,
                      .fetch_step = lite_fetch_step(panels, count)};
    for (size_t position = 0; position < w->side * w->side; position++) {
        float *sums = scratch + position * w->position_floats;
        const float *weights = w->weights + position * matrix;
        for (size_t panel = first, next; panel < end; panel = next) {
            next = lite_min(panel + sweep, end);
            p.a = rows_at(sums + w->position_floats, inputs);
            p.b = weights + lite_panel_slot(panels, panel) * inputs;
            p.c = rows_at(sums + lite_panel_col(panels, panel) - col, cols);
            p.fetch = (uintptr_t)weights + (next < end ? lite_panel_slot(panels, next) * inputs
                                                       : matrix + col * inputs) *
                                               sizeof(float);
            lite_multiply_panels(panels, panel, next, inputs, &p, NULL);
        }
    }
    transform_tiles(c, count, rows_at(scratch, cols), w->position_floats, col, cols);
}

/* One product serves a column of positions, as if each were a panel. */
static void multiply_by_taps(cursor c, size_t count, size_t panel, float *scratch) {
    const lite_winograd *w = c.division->plan;
    const lite_panels *panels = &w->gemm->panels;
    const size_t inputs = w->gemm->inputs, side = w->side, col = lite_panel_col(panels, panel);
    const size_t cols = lite_panel_col(panels, panel + 1) - col,
                 width = lite_panel_slot(panels, panel + 1) - col;
    float *weights = scratch + (side * side + 1) * w->position_floats;
    float *sums = weights + side * LITE_WINOGRAD_SLICE * width;
    const float *taps = w->weights + 9 * col * inputs;
    lite_product p = {count,
                      cols,
                      side,
                      .spans = &whole_row,
                      1,
                      .b = weights,
                      .a_panel_stride = lite_step(w->position_floats, sizeof(float)),
                      .fetch_step =
                          LITE_CACHE_LINE / lite_divide_up(count, panels->kernel->tile_rows)};
    for (size_t input = 0; input < inputs; input += p.depth, taps += 9 * p.panel_floats) {
        p.depth = lite_min(LITE_WINOGRAD_SLICE, inputs - input), p.panel_floats = p.depth * width;
        p.fetch = (uintptr_t)(taps + 9 * p.panel_floats);
        for (size_t column = 0; column < side; column++) {
            w->kernel->transform_weights(weights, p.panel_floats, taps, p.panel_floats, column);
            p.a = rows_at(scratch + (column * side + 1) * w->position_floats + input, inputs);
            p.c = rows_at(sums + column * side * cols, side * side * cols);
            if (input) p.before = p.c;
            panels->kernel->multiply(&p);
        }
    }
    transform_tiles(c, count, rows_at(sums, side * side * cols), cols, col, cols);
}

static void convolve_items(const void *argument, size_t begin, size_t end, int worker) {
    const division *d = argument;
    const lite_winograd *w = d->plan;
    float *scratch = (float *)lite_worker_scratch(d->call, worker);
    for (size_t item = begin; item < end; item++) {
        const size_t tile = item / d->bands * d->block_tiles,
                     first = item % d->bands * d->band_panels;
        const size_t count = lite_min(d->block_tiles, w->tiles - tile),
                     last = lite_min(first + d->band_panels, w->gemm->panels.count);
        const cursor c = cursor_at(d, tile);
        transform_patches(c, count, scratch + w->position_floats);
        if (w->keeps_taps)
            for (size_t panel = first; panel < last; panel++)
                multiply_by_taps(c, count, panel, scratch);
        else
            multiply_stored(c, count, first, last, scratch);
    }
}

lite_status lite_winograd_run(const lite_winograd *w, const lite_call *call) {
    const size_t panels = w->gemm->panels.count,
                 threads = lite_min((size_t)call->job->threads,
                                    lite_job_tasks(call->job, call->step->work));
    size_t blocks = lite_divide_up(w->tiles, w->block_tiles);
    division d = {w, call, w->block_tiles, panels, 1};
    if (blocks % threads && (panels == 1 || w->tiles / threads >= LEAST_SHARED_TILES))
        d.block_tiles = lite_divide_up(w->tiles, lite_round_up(blocks, threads));
    else if (blocks % threads)
        d.band_panels = lite_divide_up(panels, lite_divide_up(threads, blocks));
    blocks = lite_divide_up(w->tiles, d.block_tiles),
    d.bands = lite_divide_up(panels, d.band_panels);
    lite_job_loop(call->job, blocks * d.bands, call->step->work, convolve_items, &d);
    return LITE_OK;
}
