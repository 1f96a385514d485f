#include "kernels/winograd/winograd.h"

#include "runtime/overflow.h"

enum { LEAST_SHARED_SQUARES = 12 };

/* Goes through the squares of all images. */
typedef struct {
    const lite_winograd *plan;
    const lite_call *call;
    lite_gemm_problem problem;
    size_t image, down, across;
} cursor;

/* Consecutive squares. Those that are transformed have consecutive rows in the products. */
typedef struct {
    cursor first;
    size_t squares, rows;
    bool is_direct[LITE_WINOGRAD_MOST_BATCHED];
} batch;

static size_t bytes_of(const lite_winograd *w, size_t elements) {
    return elements * w->gemm.panels.element_bytes;
}

static cursor cursor_at(const lite_call *call, size_t square) {
    const lite_winograd *w = call->step->state;
    const size_t line = square / w->squares.across, image = line / w->squares.down;
    return (cursor){w,
                    call,
                    lite_gemm_locate(&w->gemm, call->data, image, 0),
                    image,
                    .down = line % w->squares.down,
                    .across = square % w->squares.across};
}

static void advance(cursor *c) {
    const lite_winograd *w = c->plan;
    if (++c->across < w->squares.across) return;
    c->across = 0;
    if (++c->down < w->squares.down) return;
    c->down = 0;
    if (++c->image < w->gemm.images)
        c->problem = lite_gemm_locate(&w->gemm, c->call->data, c->image, 0);
}

static lite_grid grid_at(const cursor *c, int view, ptrdiff_t y, ptrdiff_t x, size_t channel) {
    const ptrdiff_t *strides = c->plan->gemm.strides[view];
    const size_t line_stride = (size_t)strides[LITE_HEIGHT],
                 pixel_stride = (size_t)strides[LITE_WIDTH];
    const size_t offset = (size_t)c->problem.z * (size_t)strides[LITE_DEPTH] +
                          (size_t)y * line_stride + (size_t)x * pixel_stride +
                          bytes_of(c->plan, channel);
    return (lite_grid){(uintptr_t)c->problem.data[view] + offset, line_stride, pixel_stride};
}

/* The results of `count` squares along an axis, from square `first` on. */
static lite_range results_of(const lite_winograd *w, int axis, size_t first, size_t count) {
    const size_t side = w->squares.side, all = (size_t)w->gemm.window.axes[axis].out;
    return (lite_range){(ptrdiff_t)(first * side),
                        (ptrdiff_t)lite_min((first + count) * side, all)};
}

/* Also finds the batch's rows and its direct squares. */
static void transform_patches(batch *b, uint8_t *values) {
    cursor c = b->first;
    const lite_winograd *w = c.plan;
    const lite_window *window = &w->gemm.window;
    const ptrdiff_t reach = (ptrdiff_t)w->squares.reach;
    lite_winograd_patch patch = {.channels = w->gemm.inputs,
                                 .input_limit = w->input_limit,
                                 .point_elements = w->point_elements};
    for (size_t i = 0; i < b->squares; i++, advance(&c)) {
        const lite_range lines = results_of(w, LITE_HEIGHT, c.down, 1);
        const lite_range pixels = results_of(w, LITE_WIDTH, c.across, 1);
        const ptrdiff_t top = lines.begin - window->height.pad_before;
        const ptrdiff_t left = pixels.begin - window->width.pad_before;
        patch.input = grid_at(&c, LITE_INPUT, top, left, 0);
        patch.lines = lite_range_within(top, 1, reach, 0, window->height.in);
        patch.pixels = lite_range_within(left, 1, reach, 0, window->width.in);
        patch.windows_down = lite_length(lines);
        patch.windows_across = lite_length(pixels);
        patch.values = values + bytes_of(w, b->rows * patch.channels);
        b->is_direct[i] = !w->kernel->transform_patch(&patch);
        b->rows += !b->is_direct[i];
    }
}

static lite_rows line_of(lite_grid grid, size_t line) {
    return (lite_rows){grid.first ? (uint8_t *)(grid.first + line * grid.line_stride) : NULL,
                       (ptrdiff_t)grid.pixel_stride};
}

static void finish_square(const lite_winograd *w, lite_winograd_square *square) {
    const lite_finisher *finisher = &w->gemm.finisher;
    const lite_grid after = square->after;
    if (!finisher->is_cheap) square->after.first = 0;
    w->kernel->transform_square(square);
    for (size_t line = 0; !finisher->is_cheap && line < square->lines; line++) {
        const lite_product sums = {.rows = square->pixels,
                                   .cols = square->channels,
                                   .panels = 1,
                                   .c = line_of(square->result, line),
                                   .after = line_of(after, line)};
        finisher->kernel->finish(&sums, &finisher->full);
    }
}

/* Each row of `sums` has a square's first point, for the `cols` channels from `col` on. */
static void transform_squares(const batch *b, lite_rows sums, size_t point_elements, size_t col,
                              size_t cols) {
    cursor c = b->first;
    const lite_winograd *w = c.plan;
    const lite_residual residual = w->gemm.epilogue.residual;
    lite_winograd_square square = {.channels = cols,
                                   .bias = c.problem.data[GEMM_BIAS] + bytes_of(w, col),
                                   .point_elements = point_elements,
                                   .epilogue = lite_cheap_part(&w->gemm.finisher)};
    for (size_t i = 0, row = 0; i < b->squares; i++, advance(&c)) {
        if (b->is_direct[i]) continue;
        const lite_range lines = results_of(w, LITE_HEIGHT, c.down, 1);
        const lite_range pixels = results_of(w, LITE_WIDTH, c.across, 1);
        const ptrdiff_t y = lines.begin, x = pixels.begin;
        square.lines = lite_length(lines);
        square.pixels = lite_length(pixels);
        square.sums = lite_row(sums, row++);
        square.result = grid_at(&c, LITE_RESULT, y, x, col);
        if (residual == LITE_RESIDUAL_BEFORE) square.before = grid_at(&c, GEMM_RESIDUAL, y, x, col);
        if (residual == LITE_RESIDUAL_AFTER) square.after = grid_at(&c, GEMM_RESIDUAL, y, x, col);
        finish_square(w, &square);
    }
}

static lite_rows rows_at(const lite_winograd *w, uint8_t *start, size_t first, size_t stride) {
    return (lite_rows){start + bytes_of(w, first), (ptrdiff_t)bytes_of(w, stride)};
}

static const lite_span whole_row = {0};

/* Each point's sums overwrite the values of the point before, which are still in the cache. */
static void multiply_stored(const batch *b, size_t first, size_t end, uint8_t *scratch) {
    const lite_winograd *w = b->first.plan;
    const lite_panels *panels = &w->gemm.panels;
    const size_t inputs = w->gemm.inputs, matrix = inputs * panels->slots;
    const size_t col = lite_panel_col(panels, first), cols = lite_panel_col(panels, end) - col;
    lite_product p = {.rows = b->rows,
                      .spans = &whole_row,
                      .span_count = 1,
                      .depth = inputs,
                      .fetch_step = lite_fetch_step(panels, b->rows)};
    for (size_t point = 0; point < w->squares.points; point++) {
        uint8_t *sums = scratch + bytes_of(w, point * w->point_elements);
        const uint8_t *weights = w->weights + bytes_of(w, point * matrix);
        for (size_t panel = first, next; panel < end; panel = next) {
            next = lite_min(panel + w->sweep_panels, end);
            const size_t ahead = next < end ? lite_panel_slot(panels, next) : panels->slots + col;
            p.a = rows_at(w, sums, w->point_elements, inputs);
            p.b = weights + bytes_of(w, lite_panel_slot(panels, panel) * inputs);
            p.c = rows_at(w, sums, lite_panel_col(panels, panel) - col, cols);
            p.fetch = (uintptr_t)weights + bytes_of(w, ahead * inputs);
            lite_multiply_panels(panels, panel, next, inputs, &p, NULL);
        }
    }
    transform_squares(b, rows_at(w, scratch, 0, cols), w->point_elements, col, cols);
}

/* One product serves a column of points, as if each were a panel. */
static void multiply_by_taps(const batch *b, size_t panel, uint8_t *scratch) {
    const lite_winograd *w = b->first.plan;
    const lite_panels *panels = &w->gemm.panels;
    const size_t inputs = w->gemm.inputs, reach = w->squares.reach, points = w->squares.points;
    const size_t col = lite_panel_col(panels, panel),
                 cols = lite_panel_col(panels, panel + 1) - col;
    const size_t width = lite_panel_slot(panels, panel + 1) - col;
    uint8_t *weights = scratch + bytes_of(w, (points + 1) * w->point_elements);
    uint8_t *sums = weights + bytes_of(w, reach * LITE_WINOGRAD_SLICE * width);
    const uint8_t *taps = w->taps + bytes_of(w, 9 * col * inputs);
    const size_t tiles = lite_divide_up(b->rows, panels->kernel->tile_rows);
    lite_product p = {.rows = b->rows,
                      .cols = cols,
                      .panels = reach,
                      .spans = &whole_row,
                      .span_count = 1,
                      .b = weights,
                      .a_panel_stride = (ptrdiff_t)bytes_of(w, w->point_elements),
                      .fetch_step = LITE_CACHE_LINE / tiles};
    for (size_t input = 0; input < inputs;
         input += p.depth, taps += bytes_of(w, 9 * p.panel_elements)) {
        p.depth = lite_min(LITE_WINOGRAD_SLICE, inputs - input);
        p.panel_elements = p.depth * width;
        p.fetch = (uintptr_t)taps + bytes_of(w, 9 * p.panel_elements);
        for (size_t column = 0; column < reach; column++) {
            w->kernel->transform_weights(weights, p.panel_elements, taps, p.panel_elements, column);
            p.a = rows_at(w, scratch, (column * reach + 1) * w->point_elements + input, inputs);
            p.c = rows_at(w, sums, column * reach * cols, points * cols);
            if (input) p.before = p.c;
            panels->kernel->multiply(&p);
        }
    }
    transform_squares(b, rows_at(w, sums, 0, points * cols), cols, col, cols);
}

/* Computes `count` squares of one line. Each slice of taps is the B of a convolution over its own
 * inputs, and their sums add up as those of a K that is cut. */
static void multiply_directly(const cursor *c, size_t count, size_t panel) {
    const lite_winograd *w = c->plan;
    const lite_gemm *g = &w->gemm;
    const size_t slot = lite_panel_slot(&g->panels, panel);
    const size_t width = lite_panel_slot(&g->panels, panel + 1) - slot;
    lite_gemm slice = *g;
    slice.k = g->inputs;
    slice.joins_taps &= g->inputs <= LITE_WINOGRAD_SLICE;
    lite_span spans[9];
    lite_sweep s = {.gemm = &slice,
                    .problem = &c->problem,
                    .lines = results_of(w, LITE_HEIGHT, c->down, 1),
                    .pixels = results_of(w, LITE_WIDTH, c->across, count),
                    .first_panel = panel,
                    .end_panel = panel + 1,
                    .spans = spans};
    for (; s.first_k < g->inputs; s.first_k = s.end_k) {
        slice.inputs = lite_min(LITE_WINOGRAD_SLICE, g->inputs - s.first_k);
        s.end_k = s.first_k + slice.inputs;
        s.b = w->taps + bytes_of(w, 9 * (slot * g->inputs + s.first_k * width));
        s.fetch = (uintptr_t)s.b;
        lite_multiply_sweep(&s);
    }
}

/* Neighbours are taken together, as longer products are faster. */
static void multiply_direct_squares(const batch *b, size_t panel) {
    cursor c = b->first, first = c;
    size_t count = 0;
    for (size_t i = 0; i < b->squares; i++) {
        if (b->is_direct[i] && !count++) first = c;
        advance(&c);
        const bool continues = i + 1 < b->squares && b->is_direct[i + 1] && c.across;
        if (!count || continues) continue;
        multiply_directly(&first, count, panel);
        count = 0;
    }
}

static void multiply_batch(const batch *b, const lite_block *block, uint8_t *scratch) {
    const lite_winograd *w = b->first.plan;
    if (b->rows && w->stores_weights)
        multiply_stored(b, block->first_panel, block->end_panel, scratch);
    for (size_t panel = block->first_panel; panel < block->end_panel; panel++) {
        if (b->rows && !w->stores_weights) multiply_by_taps(b, panel, scratch);
        if (b->rows < b->squares) multiply_direct_squares(b, panel);
    }
}

static void convolve_block(const lite_call *call, const lite_block *block, uint8_t *scratch) {
    const lite_winograd *w = call->step->state;
    batch b = {cursor_at(call, (size_t)block->pixels.begin), .squares = lite_length(block->pixels)};
    assert(b.squares <= w->batches.size);
    const bool may_retry = lite_writes_halves(call->step) && !lite_has_overflowed();
    transform_patches(&b, scratch + bytes_of(w, w->point_elements));
    multiply_batch(&b, block, scratch);
    /* Transformed halves can overflow where the results would not. Direct products settle that. */
    if (may_retry && lite_exchange_overflow(false)) {
        b.rows = 0;
        for (size_t i = 0; i < b.squares; i++) b.is_direct[i] = true;
        multiply_batch(&b, block, scratch);
    }
}

/* The squares of all images are divided as the pixels of one line. Threads that share out the
 * panels instead each transform the same patches. */
lite_status lite_winograd_run(const lite_call *call) {
    const lite_winograd *w = call->step->state;
    const size_t panels = w->gemm.panels.count, squares = w->batches.total;
    const size_t threads =
        lite_min((size_t)call->job->threads, lite_job_tasks(call->job, call->step->work));
    lite_division d = {.images = 1,
                       .groups = 1,
                       .lines = lite_cut_by(1, 1),
                       .pixels = w->batches,
                       .panels = lite_cut_into(panels, 1)};
    if (d.pixels.count % threads && (panels == 1 || squares / threads >= LEAST_SHARED_SQUARES))
        d.pixels = lite_cut_into(squares, lite_round_up(d.pixels.count, threads));
    else if (d.pixels.count % threads)
        d.panels = lite_cut_into(panels, lite_divide_up(threads, d.pixels.count));
    lite_compute_blocks(call, &d, convolve_block);
    return LITE_OK;
}
