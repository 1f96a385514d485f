/* Runs a quantised convolution. A block is a band of rows, which is staged once for its panels. */
#include "kernels/quantized/qconv.h"

#include <string.h>

static const uint32_t no_bias[LITE_WIDEST_PANEL];

/* The first channel of the block's group, in its image. */
static const uint8_t *image_of(const lite_call *call, const lite_block *b) {
    const lite_qconv *c = call->step->state;
    const ptrdiff_t image = lite_place_of_band(c, b).image;
    return call->data[LITE_INPUT] + lite_distance(&call->step->views[LITE_INPUT], LITE_N, image) +
           b->group * c->channels * call->step->views[LITE_INPUT].element_bytes;
}

/* `src` is NULL for a row of padding. Only floats have a `grid`. */
static void stage_row(const lite_call *call, uint8_t *dst, const uint8_t *src,
                      const lite_qgrid *grid) {
    const lite_qconv *c = call->step->state;
    const lite_qproduct_functions *kernel = c->form.kernel;
    const lite_levels levels =
        lite_levels_of(call->step, LITE_INPUT, grid ? grid->zero : *call->data[QCONV_INPUT_ZERO]);
    const lite_range cols = c->cols_on_image;
    const int padding = kernel->element_bytes == 1 ? levels.zero ^ kernel->flip : 0;
    const size_t begin = src ? (size_t)cols.begin : 0, end = src ? (size_t)cols.end : 0;
    if (begin) memset(dst, padding, begin * c->pixel_bytes);
    if (end < c->staged_cols)
        memset(dst + end * c->pixel_bytes, padding, (c->staged_cols - end) * c->pixel_bytes);
    if (begin == end) return;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const ptrdiff_t stride = lite_distance(input, LITE_W, c->cols.skip);
    src += lite_distance(input, LITE_W, cols.begin * c->cols.skip - c->window.width.pad_before);
    dst += begin * c->pixel_bytes;
    const bool is_dense = stride == lite_offset(c->channels, (ptrdiff_t)input->element_bytes);
    const size_t parts = is_dense ? 1 : end - begin;
    const size_t length = c->channels * (is_dense ? end - begin : 1);
    if (!grid) kernel->stage(dst, src, parts, stride, length, levels);
    for (size_t i = 0; grid && i < parts; i++)
        lite_dynamic_stage(c, dst + i * c->pixel_bytes,
                           (const float *)(src + lite_offset(i, stride)), length, grid);
}

static void stage_band(const lite_call *call, const lite_block *b, uint8_t *staged) {
    const lite_qconv *c = call->step->state;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const lite_window_axis *d = &c->window.depth, *h = &c->window.height;
    const size_t lines = lite_length(b->lines), side = c->form.side;
    const size_t rows = lite_staged_length(&c->rows, side > 1 ? lite_round_up(lines, side) : lines);
    const uint8_t *image = image_of(call, b);
    for (ptrdiff_t tap = 0; tap < d->size; tap++, staged += c->plane_bytes) {
        const ptrdiff_t z = lite_window_position(d, lite_place_of_band(c, b).plane, tap);
        ptrdiff_t y = lite_window_position(h, b->lines.begin, 0);
        for (size_t row = 0; row < rows; row++, y += c->rows.skip) {
            const bool is_on_image = (size_t)z < (size_t)d->in && (size_t)y < (size_t)h->in;
            const uint8_t *src =
                image + lite_distance(input, LITE_D, z) + lite_distance(input, LITE_H, y);
            stage_row(call, staged + row * c->row_bytes, is_on_image ? src : NULL,
                      c->rounder ? lite_dynamic_grid(call, b, (size_t)y) : NULL);
        }
    }
}

/* All of a band's product that does not depend on the panel. */
static lite_qproduct product_of(const lite_call *call, const lite_block *b, const uint8_t *staged) {
    const lite_qconv *c = call->step->state;
    const lite_view *result = &call->step->views[LITE_RESULT];
    lite_qproduct product = {
        .height = lite_length(b->lines),
        .width = result->shape[LITE_W],
        .input = staged,
        .result = lite_band_start(call, LITE_RESULT, b),
        .input_steps = {lite_length(b->lines) > 1 ? lite_offset(c->row_bytes, c->rows.stride) : 0,
                        lite_offset(c->pixel_bytes, c->cols.stride)},
        .result_steps = {lite_distance(result, LITE_H, 1), lite_distance(result, LITE_W, 1)},
        .runs = c->runs,
        .run_count = c->run_count,
        .run_bytes = c->form.run_depth * c->form.kernel->element_bytes,
        .run_taps = c->form.run_taps,
        .stride = (size_t)c->cols.stride,
        .outcome = c->outcome,
        .levels = c->result_levels};
    if (c->outcome == LITE_TO_LEVELS)
        product.levels.zero = *call->data[QCONV_RESULT_ZERO] ^ product.levels.flip;
    return product;
}

static void point_at_input(const lite_call *call, const lite_block *b, lite_qproduct *product) {
    const lite_qconv *c = call->step->state;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const lite_window_axis *d = &c->window.depth, *h = &c->window.height;
    const ptrdiff_t z = lite_window_position(d, lite_place_of_band(c, b).plane, 0);
    product->input = image_of(call, b) + lite_distance(input, LITE_D, z) +
                     lite_distance(input, LITE_H, lite_window_position(h, b->lines.begin, 0));
    product->input_steps = (lite_band_steps){lite_distance(input, LITE_H, h->stride),
                                             lite_distance(input, LITE_W, c->window.width.stride)};
}

static bool rows_follow_on(lite_band_steps steps, size_t width) {
    return steps.row == lite_offset(width, steps.pixel);
}

/* Tiles are quicker within a row. */
static void join_rows(lite_qproduct *p) {
    if (p->width == 1) {
        p->input_steps.pixel = p->input_steps.row;
        p->result_steps.pixel = p->result_steps.row;
    }
    if (!rows_follow_on(p->input_steps, p->width) || !rows_follow_on(p->result_steps, p->width))
        return;
    p->width *= p->height;
    p->height = 1;
}

static lite_qpoints input_points(const lite_qconv *c, uint8_t *staged) {
    lite_qpoints points = c->inputs;
    points.data = staged + c->staged_bytes;
    return points;
}

static void multiply_points(const lite_qconv *c, const lite_qproduct *product, uint8_t *staged) {
    const lite_qproduct_functions *kernel = c->form.kernel;
    const lite_qpoints inputs = input_points(c, staged);
    lite_qpoints sums = c->sums;
    sums.data = inputs.data + c->form.runs * inputs.point_bytes;
    lite_qproduct point = {.height = 1,
                           .width = lite_divide_up(product->height, sums.side) *
                                    lite_divide_up(product->width, sums.side),
                           .cols = kernel->panel_cols,
                           .input_steps = {0, (ptrdiff_t)inputs.square_bytes},
                           .result_steps = {0, (ptrdiff_t)sums.square_bytes},
                           .runs = c->runs,
                           .run_count = 1,
                           .run_bytes = product->run_bytes,
                           .bias = no_bias,
                           .outcome = LITE_TO_SUMS};
    for (size_t i = 0; i < c->form.runs; i++) {
        point.input = inputs.data + i * inputs.point_bytes;
        point.result = sums.data + i * sums.point_bytes;
        point.weights = product->weights + i * point.run_bytes * kernel->panel_cols;
        kernel->multiply(&point);
    }
    kernel->from_points(product, &sums);
}

static void multiply_panels(const lite_call *call, const lite_block *band, lite_qproduct *product,
                            uint8_t *staged) {
    const lite_qconv *c = call->step->state;
    const lite_qform *p = &c->form;
    const lite_view *views = call->step->views;
    const size_t cols = p->kernel->panel_cols, result_bytes = views[LITE_RESULT].element_bytes;
    const uint8_t *packed = lite_packed(&c->packing, call), *input = product->input;
    uint8_t *result = product->result + band->group * p->outputs * result_bytes;
    uint32_t bias[LITE_WIDEST_PANEL];
    float multipliers[LITE_WIDEST_PANEL], offsets[LITE_WIDEST_PANEL];
    for (size_t i = band->first_panel; i < band->end_panel; i++) {
        const size_t panel = band->group * p->panels + i, first = i * cols;
        lite_qcolumns columns = {bias, multipliers, offsets};
        if (c->columns.bias)
            columns = lite_qcolumns_from(c->columns, panel * cols);
        else
            lite_qconv_columns(call->step, call->data, packed, panel, columns);
        product->cols = lite_min(cols, p->outputs - first);
        product->bias = c->rounder ? no_bias : columns.bias;
        product->multipliers = columns.multipliers;
        product->offsets = views[QCONV_BIAS].dtype == LITE_FLOAT32 ? columns.offsets : NULL;
        product->weights = packed + panel * p->panel_bytes + LITE_PANEL_HEADER;
        product->result = result + first * result_bytes;
        if (p->is_depthwise) product->input = input + first * p->kernel->element_bytes;
        if (p->side > 1)
            multiply_points(c, product, staged);
        else
            p->kernel->multiply(product);
    }
}

static void convolve_band(const lite_call *call, const lite_block *band, uint8_t *staged) {
    const lite_qconv *c = call->step->state;
    lite_qproduct product = product_of(call, band, staged);
    if (c->reads_directly)
        point_at_input(call, band, &product);
    else
        stage_band(call, band, staged);
    if (c->form.side > 1) {
        const lite_qpoints inputs = input_points(c, staged);
        c->form.kernel->to_points(&product, &inputs);
    } else if (!c->form.is_depthwise) {
        join_rows(&product);
    }
    multiply_panels(call, band, &product, staged);
    if (c->rounder) lite_dynamic_finish(call, band);
}

lite_status lite_qconv_run(const lite_call *call) {
    const lite_qconv *c = call->step->state;
    lite_pack_unless_constant(&c->packing, call);
    if (c->rounder) lite_dynamic_find_grids(call);
    lite_compute_blocks(call, &c->division, convolve_band);
    return LITE_OK;
}
