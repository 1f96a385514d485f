/* Checks a quantised convolution, and chooses its kernel and its bands. */
#include "kernels/common/squares.h"
#include "kernels/quantized/qconv.h"

#include <math.h>

/* The rows that bands share are staged twice, so they must be a small part. */
enum { HALOS_PER_BAND = 3 };
/* Of a row that is cut, in pixels. Whole tiles and squares fill a unit. */
enum { PIECE_UNIT = 24, SHORTEST_PIECE = 4 * PIECE_UNIT };
/* Of scratch memory and of packed weights. Distances within a band then fit 32 bits. */
enum { MOST_BYTES = 1 << 30 };
/* Runs and panels may end this far behind the last pixel, where their weights are zero. */
enum { STAGED_SLACK = 64, WIDEST_WORD_VECTOR = 64 };
/* Winograd's weights are up to four times as many, and must serve this many squares to pay. */
enum { FEWEST_SQUARES = 16 };

static lite_status read_outcome(lite_qconv *c, const lite_program_step *step) {
    const lite_dtype dtype = step->views[LITE_RESULT].dtype;
    c->product.levels = lite_levels_of(step, LITE_RESULT, 0);
    c->outcome = dtype == LITE_INT32     ? LITE_TO_SUMS
                 : dtype == LITE_FLOAT32 ? LITE_TO_FLOATS
                                         : LITE_TO_LEVELS;
    if (c->outcome != LITE_TO_LEVELS) return LITE_OK;
    return lite_limit_levels(&c->product.levels, step, QCONV_LOW, QCONV_HIGH);
}

/* winograd.h says why the sums must be small. */
static bool keeps_exact(lite_weight_range range, size_t side) {
    enum { LARGEST_WEIGHT = INT16_MAX / 144 };
    if (side == LITE_SMALL_SQUARE) return range.column_size <= (1 << 29) / UINT8_MAX;
    return range.column_size <= (1 << 25) / UINT8_MAX && range.high <= LARGEST_WEIGHT &&
           -range.low <= LARGEST_WEIGHT;
}

static bool allows_winograd(const lite_qconv *c, size_t side) {
    return c->outcome == LITE_TO_LEVELS && lite_window_suits_squares(&c->window) &&
           keeps_exact(c->weight_range, side);
}

/* Weights that pass a byte's range but are no further apart, as uint8 ones about a zero point, fit
 * once they are all less by this. That costs one more unit of columns. */
static int shared_weight_for(const lite_qform *p, lite_weight_range range) {
    const int lowest = p->kernel->lowest_weight;
    const int excess = range.high > INT8_MAX ? range.high - INT8_MAX
                       : range.low < lowest  ? range.low - lowest
                                             : 0;
    const bool fits =
        range.high - range.low <= INT8_MAX - lowest && excess >= lowest && excess <= INT8_MAX;
    const bool pays =
        p->kernel->element_bytes == 1 && !p->is_depthwise && p->outputs > 2 * p->kernel->col_unit;
    return fits && pays ? excess : 0;
}

static lite_qform form_for(const lite_qconv *c, const lite_qproduct_functions *kernel,
                           lite_weight_range range, size_t side) {
    const lite_window_axis *w = &c->window.width;
    lite_qform p = c->form;
    p.kernel = kernel;
    p.side = side;
    const bool has_line_tiles = (w->size == 3 || w->size == 5) && w->stride <= 2;
    const bool joins_taps = (w->dilation == 1 || kernel->slides) && side == 1 && p.groups == 1 &&
                            (!p.is_depthwise || has_line_tiles);
    p.run_taps = joins_taps ? (size_t)w->size : 1;
    p.run_depth = lite_round_up(p.run_taps * p.inputs, kernel->step_depth);
    p.runs = side > 1 ? lite_squares_over(&c->window, side).points : c->window.taps / p.run_taps;
    p.passes = 1;
    p.shared_weight = shared_weight_for(&p, range);
    if (kernel->element_bytes == 1 && !p.shared_weight)
        while (range.high > (int)p.passes * INT8_MAX ||
               range.low < (int)p.passes * kernel->lowest_weight)
            p.passes++;
    p.panels = lite_divide_up(p.outputs, kernel->panel_cols);
    const size_t bytes =
        lite_capped_product(lite_capped_product(lite_qform_run_count(&p), p.run_depth),
                            lite_packed_cols(&p, 0) * kernel->element_bytes);
    p.header_bytes = lite_round_up(kernel->panel_cols * sizeof(uint32_t), LITE_CACHE_LINE);
    p.panel_bytes = p.header_bytes + lite_round_up(lite_min(bytes, MOST_BYTES), LITE_CACHE_LINE);
    return p;
}

/* About the cycles that one plane of one group takes. */
static double cost_of(const lite_qconv *c, const lite_qform *p) {
    /* The transforms of a point cost as much as this many products for each input and output. */
    enum { PER_INPUT = 8, PER_OUTPUT = 16 };
    enum { PER_WEIGHT_BYTE = 2 }; /* as does fetching it */
    const double cols = (double)lite_round_up(p->outputs +
                                                  (p->shared_weight ? p->kernel->col_unit : 0),
                                              p->kernel->col_unit),
                 depth = (double)p->run_depth;
    const double transforms = (depth + PER_OUTPUT) * (cols + PER_INPUT) - depth * cols;
    const lite_workload work = {.products = (double)lite_qform_run_count(p),
                                .rows = (double)lite_squares_over(&c->window, p->side).count,
                                .weights = depth * cols,
                                .row_cost = p->side > 1 ? transforms : 0,
                                .weight_cost = (double)p->kernel->element_bytes * PER_WEIGHT_BYTE};
    return p->kernel->slides ? 1 : lite_cost(work) / p->kernel->speed;
}

static bool can_slide(const lite_qconv *c, const lite_qform *p) {
    const lite_window_axis *w = &c->window.width;
    return c->outcome == LITE_TO_LEVELS && p->run_taps > 1 &&
           (w->dilation == 1 || w->stride == 1) &&
           lite_qform_run_count(p) <= LITE_MOST_SLIDING_LINES;
}

static void choose_kernel(lite_qconv *c, lite_program_step *step, const lite_context *context) {
    const lite_weight_range range = c->weight_range = lite_qconv_weight_range(step);
    const char *operation = c->form.is_depthwise ? "qdepthwise" : "qgemm";
    lite_kernel_cursor cursor = {.isa = context->isa};
    /* A pipeline may ask for fewer lines than a square has. */
    const bool is_piped = lite_is_piped(step, LITE_INPUT) || lite_is_piped(step, LITE_RESULT);
    double least = 0;
    for (const lite_kernel *kernel; (kernel = lite_kernel_next(&cursor, operation));) {
        const lite_qproduct_functions *functions = kernel->functions;
        const int largest = functions->largest_weight;
        if (largest && (range.high > largest || range.low < -largest)) continue;
        for (size_t side = 1; side <= (is_piped ? 1 : LITE_LARGE_SQUARE); side *= 2) {
            if (side > 1 && !(functions->to_points && allows_winograd(c, side) &&
                              lite_squares_over(&c->window, side).count >= FEWEST_SQUARES))
                continue;
            const lite_qform form = form_for(c, functions, range, side);
            if (functions->slides && !can_slide(c, &form)) continue;
            const double cost = cost_of(c, &form);
            if (!least || cost < least) {
                least = cost;
                c->form = form;
                step->kernel = kernel->info.name;
            }
        }
    }
}

/* At other lengths, the weights keep the form that they were packed in. */
static lite_status follow_example(lite_qconv *c, lite_program_step *step) {
    const lite_qconv *example = step->example->state;
    c->weight_range = example->weight_range;
    const size_t side = allows_winograd(c, example->form.side) ? example->form.side : 1;
    c->form = form_for(c, example->form.kernel, c->weight_range, side);
    step->kernel = step->example->kernel;
    if (!c->form.kernel->slides || can_slide(c, &c->form)) return LITE_OK;
    return lite_refuse_param(step, QCONV_WINDOW, "may not change with the lengths");
}

static lite_staged_axis staged_axis(const lite_window_axis *axis) {
    const ptrdiff_t skip = axis->size == 1 || axis->out == 1 ? axis->stride : 1;
    return (lite_staged_axis){axis->size == 1 ? skip : 1, axis->stride / skip,
                              (axis->size - 1) * axis->dilation + 1};
}

static lite_qpoints points_for(size_t side, size_t squares, size_t square_bytes) {
    const size_t bytes = lite_min(lite_capped_product(squares, square_bytes), MOST_BYTES);
    return (lite_qpoints){
        .side = side, .square_bytes = square_bytes, .point_bytes = lite_point_bytes(bytes)};
}

/* Returns the scratch memory that a worker needs, which may be past MOST_BYTES. */
static uint64_t plan_bands(lite_qconv *c, const lite_caches *caches) {
    const lite_qform *p = &c->form;
    const size_t side = p->side, width = (size_t)c->window.width.out;
    c->rows = staged_axis(&c->window.height);
    c->cols = staged_axis(&c->window.width);
    c->cols_on_image =
        lite_range_within(-c->window.width.pad_before, c->cols.skip,
                          (ptrdiff_t)lite_staged_width(c, width), 0, c->window.width.in);
    c->pixel_bytes = lite_capped_product(c->channels, p->kernel->element_bytes);

    /* Weights are read again for each band, so more of them get a larger band. */
    const size_t weight_bytes = lite_weighted_panels(p) * p->panel_bytes;
    const size_t band_bytes =
        lite_min(lite_max(weight_bytes, caches->l1_bytes / 2), caches->l2_bytes / 4) / side;
    const size_t halo = lite_divide_up((size_t)c->rows.reach - 1, (size_t)c->rows.stride);
    /* Rows are cut only where the fewest that a band may have would crowd L2. */
    const size_t fewest_rows =
        lite_min(lite_max(HALOS_PER_BAND * halo, 1), (size_t)c->window.height.out);
    const size_t longest = caches->l2_bytes / 4 / c->pixel_bytes / (size_t)c->cols.stride /
                           lite_staged_length(&c->rows, fewest_rows);
    c->division.pixels = lite_cut_evenly(
        width, lite_max(longest, lite_max(SHORTEST_PIECE, HALOS_PER_BAND * (size_t)c->cols.reach)),
        PIECE_UNIT);
    const size_t across = lite_divide_up(c->division.pixels.size, side);
    c->row_bytes =
        lite_capped_product(c->pixel_bytes, lite_staged_width(c, c->division.pixels.size));
    if (c->row_bytes > MOST_BYTES) return UINT64_MAX;
    /* Narrow panels fill the results' lines in turn, so those should stay near too. */
    const size_t result_row = lite_weighted_panels(p) > 1 && weight_bytes < caches->l1_bytes
                                  ? lite_capped_product(across, p->groups * p->outputs)
                                  : 0;
    const size_t row =
        lite_max(lite_capped_product(c->row_bytes, (size_t)c->rows.stride), result_row);
    const size_t rows = lite_max(band_bytes / row, HALOS_PER_BAND * halo);
    size_t most = lite_divide_up(lite_max(rows, 1), side);
    if (side > 1) most = lite_max(most, lite_divide_up(FEWEST_SQUARES, across));
    c->division.lines = lite_cut_evenly((size_t)c->window.height.out, most * side, side);
    const size_t band_rows = lite_round_up(c->division.lines.size, side);
    c->plane_bytes = lite_capped_product(c->row_bytes, lite_staged_length(&c->rows, band_rows));
    const size_t staged = lite_capped_product(c->plane_bytes, (size_t)c->window.depth.size);
    if (staged > MOST_BYTES) return UINT64_MAX;
    const size_t folded = lite_folds_last_run(p) ? (p->kernel->lane_depth - 1) * c->pixel_bytes : 0;
    c->staged_bytes = lite_round_up(staged + folded + STAGED_SLACK, LITE_CACHE_LINE);
    const uint64_t shared_sums =
        (uint64_t)band_rows * across * p->kernel->col_unit * sizeof(uint32_t);
    if (side == 1) return c->staged_bytes + (p->shared_weight ? shared_sums : 0);

    const size_t squares = band_rows / side * across;
    c->inputs = points_for(side, squares, lite_round_up(c->pixel_bytes, WIDEST_WORD_VECTOR));
    c->sums = points_for(side, squares, p->kernel->panel_cols * sizeof(uint32_t));
    return c->staged_bytes + p->runs * ((uint64_t)c->inputs.point_bytes + c->sums.point_bytes);
}

/* The scratch memory has a band's lines, and then a row of padding. */
static uint64_t plan_lines(lite_qconv *c, const lite_program_step *step,
                           const lite_caches *caches) {
    enum { MOST_PARTS = 4 }; /* rows that may share a vector */
    const lite_window_axis *h = &c->window.height;
    c->pixel_bytes = lite_abs(lite_distance(&step->views[LITE_INPUT], LITE_W, 1));
    c->row_bytes =
        lite_capped_product(c->pixel_bytes, (size_t)c->window.width.in - 1) + c->channels;
    c->division.pixels = lite_cut_into((size_t)c->window.width.out, 1);
    const size_t rows = caches->l1_bytes / c->row_bytes / (size_t)h->stride;
    c->division.lines = lite_cut_evenly((size_t)h->out, lite_max(rows, 2 * MOST_PARTS), MOST_PARTS);
    c->staged_bytes = lite_round_up(
        c->division.lines.size * lite_qform_run_count(&c->form) * sizeof(void *), LITE_CACHE_LINE);
    return (uint64_t)c->staged_bytes + c->row_bytes;
}

/* Winograd's products have one run, at 0. */
static void locate_runs(lite_qconv *c) {
    const lite_qform *p = &c->form;
    const lite_window_axis *h = &c->window.height, *w = &c->window.width;
    for (size_t i = 0; p->side == 1 && i < c->run_count; i++) {
        const size_t tap = i % p->runs * p->run_taps, line = tap / (size_t)w->size;
        c->runs[i] = (uint32_t)(line / (size_t)h->size * c->plane_bytes +
                                line % (size_t)h->size * (size_t)h->dilation * c->row_bytes +
                                tap % (size_t)w->size * (size_t)w->dilation * c->pixel_bytes);
    }
    for (size_t i = p->runs * p->passes; lite_folds_last_run(p) && i < c->run_count; i++)
        c->runs[i] = c->runs[i - 1] + (uint32_t)c->pixel_bytes;
}

static void describe_product(lite_qconv *c, const lite_program_step *step) {
    c->product = (lite_qproduct){.result_steps = lite_steps_of(&step->views[LITE_RESULT]),
                                 .runs = c->runs,
                                 .run_count = c->run_count,
                                 .run_bytes = c->form.run_depth * c->form.kernel->element_bytes,
                                 .run_taps = c->form.run_taps,
                                 .is_folded = lite_folds_last_run(&c->form),
                                 .stride = (size_t)c->cols.stride,
                                 .outcome = c->outcome,
                                 .levels = c->product.levels};
}

/* A window of one tap needs no copy, if the kernel takes the input's bytes as they are. */
static bool can_read_directly(const lite_qconv *c, const lite_program_step *step) {
    const lite_qform *p = &c->form;
    return lite_window_is_pointwise(&c->window) && !p->is_depthwise && !c->rounder &&
           p->kernel->element_bytes == 1 && p->run_depth == p->inputs &&
           !p->kernel->reads_past_runs &&
           p->kernel->flip == lite_levels_of(step, LITE_INPUT, 0).flip;
}

static bool has_constant_columns(const lite_qconv *c, const lite_program_step *step) {
    for (int v = QCONV_WEIGHTS; !c->rounder && v <= QCONV_INPUT_ZERO; v++)
        if (!step->views[v].constant) return false;
    return true;
}

/* `memory` has room for three words a column. */
static void keep_columns(lite_qconv *c, const lite_program_step *step, uint32_t *memory) {
    uint8_t *data[LITE_STEP_MAX_VIEWS];
    for (int v = 0; v < LITE_STEP_MAX_VIEWS; v++) data[v] = (uint8_t *)step->views[v].constant;
    const size_t cols = c->form.kernel->panel_cols, panels = lite_weighted_panels(&c->form),
                 count = panels * cols;
    c->columns = (lite_qcolumns){memory, (float *)memory + count, (float *)memory + 2 * count};
    for (size_t panel = 0; panel < panels; panel++)
        lite_qconv_columns(step, data, c->packing.constant, panel,
                           lite_qcolumns_from(c->columns, panel * cols));
    c->product.only_shrinks =
        c->outcome == LITE_TO_LEVELS && step->views[QCONV_BIAS].dtype != LITE_FLOAT32;
    for (size_t i = 0; i < count; i++)
        c->product.only_shrinks &= fabsf(c->columns.multipliers[i]) <= 0.5f;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    lite_qconv plan = {0};
    lite_status status =
        lite_convolution_window_init(&plan.window, step, QCONV_WINDOW, QCONV_WEIGHTS);
    if (!status && step->kind->functions == &lite_dynamic_qconv_step) {
        plan.outcome = LITE_TO_SUMS;
        status = lite_dynamic_prepare(&plan, step, context);
    } else if (!status) {
        status = read_outcome(&plan, step);
    }
    if (status) return status;
    const lite_view *weights = &step->views[QCONV_WEIGHTS];
    const size_t groups = weights->shape[LITE_FILTER_GROUPS],
                 inputs = weights->shape[LITE_FILTER_INPUTS];
    const size_t outputs = weights->shape[LITE_FILTER_OUTPUTS];
    /* Each weight is packed into a byte or more. Refusing now keeps their measuring short. */
    if (lite_element_count(weights) >
        (step->budget ? lite_min(step->budget->left, MOST_BYTES) : MOST_BYTES))
        return lite_no_memory();
    const bool is_depthwise = inputs == 1 && outputs == 1;
    plan.channels = groups * inputs;
    plan.form = (lite_qform){.is_depthwise = is_depthwise,
                             .groups = is_depthwise ? 1 : groups,
                             .inputs = inputs,
                             .outputs = is_depthwise ? groups : outputs};
    if (!step->example)
        choose_kernel(&plan, step, context);
    else if ((status = follow_example(&plan, step)))
        return status;
    const lite_qform *p = &plan.form;
    const size_t panels = lite_weighted_panels(p), parts = panels + (p->shared_weight != 0);
    const size_t packed_bytes = lite_capped_product(parts, p->panel_bytes);
    const lite_caches caches = lite_context_caches(context);
    const uint64_t scratch = packed_bytes > MOST_BYTES ? UINT64_MAX
                             : p->kernel->slides       ? plan_lines(&plan, step, &caches)
                                                       : plan_bands(&plan, &caches);
    if (scratch > MOST_BYTES) return lite_no_memory();

    const size_t runs = plan.run_count = lite_qform_run_count(p);
    const size_t columns = has_constant_columns(&plan, step) * panels * p->kernel->panel_cols;
    lite_qconv *c = lite_new_state(step, sizeof *c + (runs + 3 * columns) * sizeof(uint32_t));
    if (!c) return lite_no_memory();
    *c = plan;
    locate_runs(c);
    describe_product(c, step);
    c->product.fetches_ahead = packed_bytes > caches.l2_bytes / 2;
    c->reads_directly = can_read_directly(c, step);
    step->worker_scratch = c->reads_directly && !p->shared_weight ? 0 : (size_t)scratch;
    step->work =
        lite_capped_product(lite_element_count(step->views), 4 + plan.window.taps * inputs / 4);
    const size_t *shape = step->views[LITE_RESULT].shape;
    c->division.images = shape[LITE_N] * shape[LITE_D];
    c->division.groups = 1;
    c->division.panels = lite_cut_by(panels, 1);
    c->is_one_band = lite_block_count(&c->division) == panels;
    c->packing = (lite_packing){.weights = QCONV_WEIGHTS,
                                .companion = QCONV_WEIGHT_ZEROS,
                                .bytes = packed_bytes,
                                .parts = parts,
                                .pack = lite_qconv_pack};
    status = lite_packing_prepare(&c->packing, step, p, sizeof *p);
    if (!status && columns) keep_columns(c, step, c->runs + runs);
    return status;
}

const lite_step_functions lite_qconv_step = {prepare, lite_qconv_run, lite_qconv_run_area,
                                             QCONV_WINDOW};
const lite_step_functions lite_dynamic_qconv_step = {prepare, lite_qconv_run};
