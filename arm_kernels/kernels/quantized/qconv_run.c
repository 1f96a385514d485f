/* Runs a quantised convolution. A block is a band of rows, which is staged once for its panels. */
#include "kernels/quantized/qconv.h"

static const uint32_t no_bias[LITE_WIDEST_PANEL];

/* All of a band's product that depends neither on the panel nor on where the input is. */
static lite_qproduct product_of(const lite_call *call, const lite_qband *b) {
    const lite_qconv *c = call->step->state;
    lite_qproduct product = c->product;
    product.height = lite_length(b->area.lines);
    product.width = lite_length(b->area.pixels);
    product.fetches_ahead |=
        !b->area.image && !b->plane && !b->area.lines.begin && !b->area.pixels.begin;
    product.result = lite_band_start(call, LITE_RESULT, b);
    if (c->outcome == LITE_TO_LEVELS)
        product.levels.zero = *call->data[QCONV_RESULT_ZERO] ^ product.levels.flip;
    return product;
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
    const size_t cols = lite_round_up(product->cols, kernel->col_unit);
    lite_qpoints sums = c->sums;
    sums.data = inputs.data + c->form.runs * inputs.point_bytes;
    lite_qproduct point = {.height = 1,
                           .width = lite_divide_up(product->height, sums.side) *
                                    lite_divide_up(product->width, sums.side),
                           .cols = cols,
                           .input_steps = {0, (ptrdiff_t)inputs.square_bytes},
                           .result_steps = {0, (ptrdiff_t)sums.square_bytes},
                           .runs = c->runs,
                           .run_count = 1,
                           .run_bytes = product->run_bytes,
                           .bias = no_bias,
                           .fetches_ahead = product->fetches_ahead,
                           .outcome = LITE_TO_SUMS};
    for (size_t i = 0; i < c->form.runs; i++) {
        point.input = inputs.data + (product->input - staged) + i * inputs.point_bytes;
        point.result = sums.data + i * sums.point_bytes;
        point.weights = product->weights + i * point.run_bytes * cols;
        kernel->multiply(&point);
    }
    kernel->from_points(product, &sums);
}

/* A dilated window is a plain one on every so many pixels. */
static void slide_by_phases(const lite_call *call, const lite_qband *b, lite_qproduct p,
                            size_t channel) {
    const lite_qconv *c = call->step->state;
    const lite_window_axis *w = &c->window.width;
    const ptrdiff_t result_pixel = p.result_steps.pixel, width = (ptrdiff_t)p.width;
    lite_qlines lines = {.starts = (const uint8_t *const *)p.input,
                         .weighted = c->form.runs * c->form.passes,
                         .channel = channel,
                         .width = (size_t)w->in,
                         .dilation = w->dilation,
                         .levels =
                             lite_levels_of(call->step, LITE_INPUT, *call->data[QCONV_INPUT_ZERO])};
    p.lines = &lines;
    p.stride = (size_t)w->stride;
    p.result_steps.pixel *= w->dilation;
    for (ptrdiff_t phase = 0; phase < w->dilation && phase < width; phase++) {
        if (phase) p.result += result_pixel;
        if (w->dilation > 1) p.width = lite_divide_up((size_t)(width - phase), (size_t)w->dilation);
        lines.first_column = lite_window_position(w, b->area.pixels.begin + phase, 0);
        c->form.kernel->multiply(&p);
    }
}

/* Each pixel's product with the part that was taken off every weight. */
static const uint32_t *shared_sums(const lite_qconv *c, lite_qproduct p, const uint8_t *packed,
                                   uint8_t *scratch) {
    p.cols = c->form.kernel->col_unit;
    p.result = scratch + c->staged_bytes;
    p.result_steps.pixel = (ptrdiff_t)(p.cols * sizeof(uint32_t));
    p.result_steps.row = lite_offset(p.width, p.result_steps.pixel);
    p.weights =
        packed + lite_weighted_panels(&c->form) * c->form.panel_bytes + c->form.header_bytes;
    p.bias = no_bias;
    p.shared_sums = NULL;
    p.outcome = LITE_TO_SUMS;
    p.only_shrinks = false;
    c->form.kernel->multiply(&p);
    return (const uint32_t *)p.result;
}

static void multiply_panels(const lite_call *call, const lite_qband *band, lite_qpanels panels,
                            lite_qproduct *product, uint8_t *staged) {
    const lite_qconv *c = call->step->state;
    const lite_qform *p = &c->form;
    const lite_view *views = call->step->views;
    const size_t cols = p->kernel->panel_cols, result_bytes = views[LITE_RESULT].element_bytes;
    const uint8_t *packed = lite_packed(&c->packing, call), *input = product->input;
    uint8_t *result = product->result;
    uint32_t bias[LITE_WIDEST_PANEL];
    float multipliers[LITE_WIDEST_PANEL], offsets[LITE_WIDEST_PANEL];
    product->input += panels.group * p->inputs * p->kernel->element_bytes;
    if (p->shared_weight) product->shared_sums = shared_sums(c, *product, packed, staged);
    for (size_t i = panels.first; i < panels.end; i++) {
        const size_t panel = panels.group * p->panels + i, first = i * cols;
        lite_qcolumns columns = {bias, multipliers, offsets};
        if (c->columns.bias)
            columns = lite_qcolumns_from(c->columns, panel * cols);
        else
            lite_qconv_columns(call->step, call->data, packed, panel, columns);
        product->cols = lite_min(cols, p->outputs - first);
        product->bias = c->rounder ? no_bias : columns.bias;
        product->multipliers = columns.multipliers;
        product->offsets = views[QCONV_BIAS].dtype == LITE_FLOAT32 ? columns.offsets : NULL;
        product->weights = packed + panel * p->panel_bytes + p->header_bytes;
        product->result = result + (panels.group * p->outputs + first) * result_bytes;
        if (p->kernel->slides) {
            slide_by_phases(call, band, *product, first);
        } else if (p->side > 1) {
            multiply_points(c, product, staged);
        } else {
            if (p->is_depthwise) product->input = input + first * p->kernel->element_bytes;
            p->kernel->multiply(product);
        }
    }
    product->input = input;
    product->result = result;
}

/* The panels are counted over all groups. */
static void convolve_band(const lite_call *call, const lite_qband *band, size_t first, size_t end,
                          uint8_t *scratch) {
    const lite_qconv *c = call->step->state;
    lite_qproduct product = product_of(call, band);
    lite_qconv_bring_input(call, band, &product, scratch);
    if (c->form.side > 1) {
        const lite_qpoints inputs = input_points(c, scratch);
        c->form.kernel->to_points(&product, &inputs);
    } else if (!c->form.is_depthwise) {
        join_rows(&product);
    }
    const size_t each = c->form.panels;
    for (size_t group = first < each ? 0 : first / each; group * each < end; group++) {
        const size_t start = group * each;
        const lite_qpanels panels = {group, lite_max(first, start) - start,
                                     lite_min(end - start, each)};
        multiply_panels(call, band, panels, &product, scratch);
        if (c->rounder) lite_dynamic_finish(call, band, panels);
    }
}

static void convolve_block(const lite_call *call, const lite_block *b, uint8_t *scratch) {
    const size_t planes = call->step->views[LITE_RESULT].shape[LITE_D];
    lite_qband band = {.area = {b->image, b->lines, b->pixels}};
    if (planes > 1) { /* small layers notice a division */
        band.area.image = b->image / planes;
        band.plane = (ptrdiff_t)(b->image % planes);
    }
    convolve_band(call, &band, b->first_panel, b->end_panel, scratch);
}

/* As much of the rest as a band holds. */
static ptrdiff_t band_end(ptrdiff_t begin, ptrdiff_t end, lite_cut cut) {
    const size_t left = (size_t)(end - begin);
    return begin + (ptrdiff_t)(left <= cut.size
                                   ? left
                                   : lite_divide_up(left, lite_divide_up(left, cut.size)));
}

void lite_qconv_run_area(const lite_call *call, const lite_area *area, uint8_t *scratch) {
    const lite_qconv *c = call->step->state;
    const lite_window_axis *h = &c->window.height;
    /* Lines that are read where they lie must not pass the end of their ring. */
    const ptrdiff_t wrapped =
        c->reads_directly ? lite_range_within(0, h->stride, h->out, 0, area->wrap.end).end : 0;
    lite_qband band = {*area};
    lite_range *lines = &band.area.lines, *pixels = &band.area.pixels;
    for (; lines->begin < area->lines.end; lines->begin = lines->end) {
        const bool wraps = lines->begin < wrapped && wrapped < area->lines.end;
        lines->end = band_end(lines->begin, wraps ? wrapped : area->lines.end, c->division.lines);
        for (*pixels = area->pixels; pixels->begin < area->pixels.end;
             pixels->begin = pixels->end) {
            pixels->end = band_end(pixels->begin, area->pixels.end, c->division.pixels);
            convolve_band(call, &band, 0, c->division.panels.total, scratch);
        }
    }
}

lite_status lite_qconv_run(const lite_call *call) {
    const lite_qconv *c = call->step->state;
    lite_pack_unless_constant(&c->packing, call);
    if (c->rounder) lite_dynamic_find_grids(call);
    if (c->is_one_band &&
        call->job->threads == 1) { /* small layers notice the way to their blocks */
        const lite_qband whole = {
            {.lines = {0, c->window.height.out}, .pixels = {0, c->window.width.out}}};
        convolve_band(call, &whole, 0, c->division.panels.total, lite_worker_scratch(call, 0));
        return LITE_OK;
    }
    lite_compute_blocks(call, &c->division, convolve_block);
    return LITE_OK;
}
