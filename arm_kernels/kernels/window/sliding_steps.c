/* Depthwise convolution and pooling slide a window over each channel by itself. Padding is skipped,
 * so it is never read. */
#include "kernels/common/packing.h"
#include "kernels/window/taps.h"

/* A row is computed for a group of channels at a time, so that what tiles share stays in L1. */
enum { GROUP_BYTES = 20000 };

typedef struct {
    lite_window window;
    lite_tap_plan plan;
    const lite_tap_functions *kernel;
    lite_tap_function *compute;
    size_t element_bytes, line_taps, group_blocks, tiles_per_row;
    lite_packing packing; /* without parts for pooling */
} sliding;

/* The address may be that of a row off the image, or of an absent view. */
static uintptr_t row_at(const lite_call *call, int view, size_t n, ptrdiff_t z, ptrdiff_t y) {
    const ptrdiff_t *strides = call->step->views[view].strides;
    return (uintptr_t)call->data[view] + n * (size_t)strides[LITE_N] +
           (size_t)z * (size_t)strides[LITE_D] + (size_t)y * (size_t)strides[LITE_H];
}

/* Lists the lines that fall on the image for row `y` of plane `z`, and returns their end. */
static lite_tap_line *list_lines(const lite_call *call, const lite_area *area, ptrdiff_t z,
                                 ptrdiff_t y, lite_tap_line *line) {
    const sliding *s = call->step->state;
    const lite_window_axis *d = &s->window.depth, *h = &s->window.height, *w = &s->window.width;
    const lite_range planes = lite_window_taps(d, z), rows = lite_window_taps(h, y);
    for (ptrdiff_t i = planes.begin; i < planes.end; i++)
        for (ptrdiff_t j = rows.begin; j < rows.end; j++) {
            const uintptr_t row =
                row_at(call, LITE_INPUT, area->image, lite_window_position(d, z, i),
                       lite_wrapped_line(area, lite_window_position(h, y, j)));
            for (ptrdiff_t k = 0; k < w->size; k += (ptrdiff_t)s->line_taps) {
                const ptrdiff_t column = lite_window_position(w, 0, k);
                const size_t tap = lite_tap_number(&s->window, i, j, k);
                *line++ = (lite_tap_line){row + (size_t)column * s->plan.src_stride,
                                          (1 + tap) * s->kernel->block_lanes, column};
            }
        }
    return line;
}

/* The last group takes in any channels that do not make a block. */
static void compute_groups(const sliding *s, lite_tap_row *row) {
    const size_t group = s->group_blocks * s->kernel->block_lanes, bytes = group * s->element_bytes;
    row->src = 0;
    for (size_t left = s->plan.channels; left; left -= row->channels) {
        row->channels = left < group + s->kernel->block_lanes ? left : group;
        s->compute(&s->plan, row);
        row->src += bytes;
        row->dst += bytes;
        row->residual += bytes;
        if (row->weights && left > row->channels)
            row->weights += s->group_blocks * s->plan.block_elements * s->element_bytes;
    }
}

static void slide_over(const lite_call *call, const lite_area *area, ptrdiff_t z,
                       uint8_t *scratch) {
    const sliding *s = call->step->state;
    lite_tap_line *lines = (lite_tap_line *)scratch;
    lite_tap_row row = {.lines = lines, .pixels = area->pixels};
    for (ptrdiff_t y = area->lines.begin; y < area->lines.end; y++) {
        row.lines_end = list_lines(call, area, z, y, lines);
        row.weights = s->packing.parts ? lite_packed(&s->packing, call) : NULL;
        row.dst = row_at(call, LITE_RESULT, area->image, z, y);
        row.residual = row_at(call, DEPTHWISE_RESIDUAL, area->image, z, y);
        if (!row.weights)
            row.rows_counted = lite_window_counted(&s->window.depth, z, s->plan.counts_padding) *
                               lite_window_counted(&s->window.height, y, s->plan.counts_padding);
        compute_groups(s, &row);
    }
}

static void run_area(const lite_call *call, const lite_area *area, uint8_t *scratch) {
    slide_over(call, area, 0, scratch);
}

/* Tiles are numbered through all rows of the result. Whole rows of a plane go together. */
static void slide_tiles(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const sliding *s = call->step->state;
    const size_t *shape = call->step->views[LITE_RESULT].shape;
    while (begin < end) {
        const size_t row = begin / s->tiles_per_row, tile = begin % s->tiles_per_row;
        const size_t plane = row / shape[LITE_H], y = row % shape[LITE_H];
        const size_t tiles = lite_min(s->tiles_per_row - tile, end - begin);
        const size_t rows =
            tiles < s->tiles_per_row ? 1 : lite_min((end - begin) / tiles, shape[LITE_H] - y);
        const size_t last = lite_min((tile + tiles) * LITE_TAP_TILE, shape[LITE_W]);
        const lite_area area = {.image = plane / shape[LITE_D],
                                .lines = {(ptrdiff_t)y, (ptrdiff_t)(y + rows)},
                                .pixels = {(ptrdiff_t)(tile * LITE_TAP_TILE), (ptrdiff_t)last}};
        slide_over(call, &area, (ptrdiff_t)(plane % shape[LITE_D]),
                   lite_worker_scratch(call, worker));
        begin += rows * tiles;
    }
}

static void pack(const lite_program_step *step, uint8_t *const *data, size_t part, uint8_t *whole) {
    (void)part;
    const sliding *s = step->state;
    s->kernel->pack(whole, data[DEPTHWISE_WEIGHTS], data[DEPTHWISE_BIAS], s->window.taps,
                    s->plan.channels);
}

static lite_status run(const lite_call *call) {
    const sliding *s = call->step->state;
    const size_t *shape = call->step->views[LITE_RESULT].shape;
    lite_pack_unless_constant(&s->packing, call);
    lite_call_loop(call, shape[LITE_N] * shape[LITE_D] * shape[LITE_H] * s->tiles_per_row,
                   slide_tiles);
    return LITE_OK;
}

static void split_epilogue(lite_tap_plan *plan) {
    const lite_epilogue *e = &plan->epilogue;
    lite_cheap_epilogue cheap;
    const bool is_cheap = lite_cheap_epilogue_init(&cheap, e) && !cheap.is_scaled &&
                          cheap.curve != LITE_CURVE_LEAKY && e->gain > 0;
    plan->has_second_pass = !is_cheap || e->residual;
    if (!plan->has_second_pass) plan->in_registers = cheap;
}

/* Means and long sums are left to a kernel that adds in fp32. So are channels too few for a vector
 * of halves. */
static const lite_kernel *choose_kernel(const lite_program_step *step, const lite_context *context,
                                        lite_tap_mode mode) {
    const sliding *s = step->state;
    const bool needs_floats =
        mode == LITE_TAPS_MEAN || (mode == LITE_TAPS_WEIGHTED && s->window.taps > LITE_HALF_BLOCK);
    const size_t channels = step->views[LITE_RESULT].shape[LITE_C];
    for (lite_kernel_cursor cursor = lite_kernels_for(step, context);;) {
        const lite_kernel *kernel = lite_kernel_next_for(&cursor, "window", channels);
        const lite_tap_functions *functions = kernel->functions;
        if (!functions->sums_in_halves || (!needs_floats && channels >= kernel->lanes))
            return kernel;
    }
}

static void plan_rows(lite_program_step *step, const lite_context *context, lite_tap_mode mode) {
    sliding *s = step->state;
    const lite_view *result = &step->views[LITE_RESULT];
    const lite_window_axis *d = &s->window.depth, *h = &s->window.height, *w = &s->window.width;
    const lite_kernel *kernel = choose_kernel(step, context, mode);
    s->kernel = kernel->functions;
    step->kernel = kernel->info.name;
    lite_tap_plan *plan = &s->plan;
    plan->across = *w;
    split_epilogue(plan);
    s->element_bytes = result->element_bytes;
    plan->channels = result->shape[LITE_C];
    plan->block_elements = (1 + s->window.taps) * s->kernel->block_lanes;
    plan->src_stride = (size_t)step->views[LITE_INPUT].strides[LITE_W];
    plan->dst_stride = (size_t)result->strides[LITE_W];
    plan->residual_stride = (size_t)step->views[DEPTHWISE_RESIDUAL].strides[LITE_W];
    s->compute = s->kernel->choose(plan, mode, &s->line_taps);
    const size_t per_channel = /* the weights, and about what a tile reads */
        2 * s->window.taps + LITE_TAP_TILE * lite_min((size_t)h->size, GROUP_BYTES);
    s->group_blocks =
        lite_max(GROUP_BYTES / s->element_bytes / per_channel / s->kernel->block_lanes, 1);
    s->tiles_per_row = lite_divide_up((size_t)w->out, LITE_TAP_TILE);
    step->worker_scratch = lite_min((size_t)d->size, (size_t)d->in) *
                           lite_min((size_t)h->size, (size_t)h->in) * (size_t)w->size /
                           s->line_taps * sizeof(lite_tap_line);
    step->work = lite_capped_product(lite_element_count(result), s->window.taps + s->element_bytes);
}

static lite_status prepare_pool(lite_program_step *step, const lite_context *context) {
    sliding *s = lite_new_state(step, sizeof *s);
    if (!s) return lite_no_memory();
    const lite_status status = lite_image_window_init(&s->window, step, POOL_WINDOW);
    if (status) return status;
    const int64_t pooling = step->params[POOL_MODE];
    s->plan.counts_padding = pooling == LITE_POOL_MEAN_WITH_PADDING;
    if (pooling == LITE_POOL_MAX) step->float_mode = LITE_KEEP_SUBNORMALS;
    plan_rows(step, context, pooling == LITE_POOL_MAX ? LITE_TAPS_MAX : LITE_TAPS_MEAN);
    return LITE_OK;
}

enum { TAP_AXIS = 3 }; /* of the weights */

static lite_status prepare_depthwise(lite_program_step *step, const lite_context *context) {
    sliding *s = lite_new_state(step, sizeof *s);
    if (!s) return lite_no_memory();
    lite_status status =
        lite_epilogue_init(&s->plan.epilogue, step, DEPTHWISE_EPILOGUE, DEPTHWISE_RESIDUAL);
    if (!status) status = lite_image_window_init(&s->window, step, DEPTHWISE_WINDOW);
    if (!status) status = lite_require_length(step, DEPTHWISE_WEIGHTS, TAP_AXIS, s->window.taps);
    if (status) return status;
    plan_rows(step, context, LITE_TAPS_WEIGHTED);
    const size_t blocks = s->plan.channels / s->kernel->block_lanes + 2;
    s->packing = (lite_packing){
        .weights = DEPTHWISE_WEIGHTS,
        .companion = DEPTHWISE_BIAS,
        .bytes = lite_capped_product(blocks, s->plan.block_elements * s->element_bytes),
        .parts = 1,
        .pack = pack};
    const uintptr_t form[] = {(uintptr_t)s->kernel, s->window.taps, s->plan.channels};
    return lite_packing_prepare(&s->packing, step, form, sizeof form);
}

const lite_step_functions lite_depthwise_step = {prepare_depthwise, run, run_area,
                                                 DEPTHWISE_WINDOW};
const lite_step_functions lite_pool_step = {prepare_pool, run, run_area, POOL_WINDOW};
