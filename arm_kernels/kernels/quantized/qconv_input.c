/* Brings a band's input to the kernel: staged with its padding, as a list of lines, or as it is. */
#include "kernels/quantized/qconv.h"

#include <string.h>

/* NULL if it is padding. */
static const uint8_t *line_at(const lite_call *call, const lite_qband *b, ptrdiff_t layer,
                              ptrdiff_t y) {
    const lite_window *window = &((const lite_qconv *)call->step->state)->window;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const ptrdiff_t z = lite_window_position(&window->depth, b->plane, layer);
    if ((size_t)z >= (size_t)window->depth.in || (size_t)y >= (size_t)window->height.in)
        return NULL;
    return (
        const uint8_t *)((uintptr_t)call->data[LITE_INPUT] +
                         (size_t)(lite_distance(input, LITE_N, (ptrdiff_t)b->area.image) +
                                  lite_distance(input, LITE_D, z) +
                                  lite_distance(input, LITE_H, lite_wrapped_line(&b->area, y))));
}

/* The same for each row of a band. */
typedef struct {
    size_t count, begin, end; /* the staged columns, and those of them on the image */
    ptrdiff_t offset, stride; /* in a line of the input, from the first of those */
} staged_columns;

static size_t clamped(ptrdiff_t x, size_t most) { return x < 0 ? 0 : lite_min((size_t)x, most); }

static staged_columns columns_of(const lite_call *call, const lite_qband *b) {
    const lite_qconv *c = call->step->state;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const ptrdiff_t first = b->area.pixels.begin * c->cols.stride;
    staged_columns cols = {.count = lite_staged_width(c, lite_length(b->area.pixels))};
    cols.begin = clamped(c->cols_on_image.begin - first, cols.count);
    cols.end = clamped(c->cols_on_image.end - first, cols.count);
    cols.offset = lite_distance(
        input, LITE_W, (first + (ptrdiff_t)cols.begin) * c->cols.skip - c->window.width.pad_before);
    cols.stride = lite_distance(input, LITE_W, c->cols.skip);
    return cols;
}

/* `src` is NULL for a row of padding. Only floats have a `grid`. */
static void stage_row(const lite_call *call, const staged_columns *cols, uint8_t *dst,
                      const uint8_t *src, const lite_qgrid *grid) {
    const lite_qconv *c = call->step->state;
    const lite_qproduct_functions *kernel = c->form.kernel;
    const lite_levels levels =
        lite_levels_of(call->step, LITE_INPUT, grid ? grid->zero : *call->data[QCONV_INPUT_ZERO]);
    const int padding = kernel->element_bytes == 1 ? levels.zero ^ kernel->flip : 0;
    const size_t begin = src ? cols->begin : 0, end = src ? cols->end : 0;
    if (begin) memset(dst, padding, begin * c->pixel_bytes);
    if (end < cols->count)
        memset(dst + end * c->pixel_bytes, padding, (cols->count - end) * c->pixel_bytes);
    if (begin == end) return;
    src += cols->offset;
    dst += begin * c->pixel_bytes;
    const size_t element_bytes = call->step->views[LITE_INPUT].element_bytes;
    const bool is_dense = cols->stride == lite_offset(c->channels, (ptrdiff_t)element_bytes);
    const size_t parts = is_dense ? 1 : end - begin;
    const size_t length = c->channels * (is_dense ? end - begin : 1);
    if (!grid) kernel->stage(dst, src, parts, cols->stride, length, levels);
    for (size_t i = 0; grid && i < parts; i++)
        lite_dynamic_stage(c, dst + i * c->pixel_bytes,
                           (const float *)(src + lite_offset(i, cols->stride)), length, grid);
}

/* Rows that only fill up Winograd's last squares may not have been computed, so they are padding.
 */
static void stage_band(const lite_call *call, const lite_qband *b, uint8_t *staged) {
    const lite_qconv *c = call->step->state;
    const staged_columns cols = columns_of(call, b);
    const size_t lines = lite_length(b->area.lines), needed = lite_staged_length(&c->rows, lines);
    const size_t rows = needed + (-lines & (c->form.side - 1));
    for (ptrdiff_t layer = 0; layer < c->window.depth.size; layer++, staged += c->plane_bytes) {
        ptrdiff_t y = lite_window_position(&c->window.height, b->area.lines.begin, 0);
        for (size_t row = 0; row < rows; row++, y += c->rows.skip)
            stage_row(call, &cols, staged + row * c->row_bytes,
                      row < needed ? line_at(call, b, layer, y) : NULL,
                      c->rounder ? lite_dynamic_grid(call, b, (size_t)y) : NULL);
    }
}

/* Returns its first pixel. */
static const uint8_t *padding_row(const lite_call *call, uint8_t *row) {
    const lite_qconv *c = call->step->state;
    const bool is_reversed = call->step->views[LITE_INPUT].strides[LITE_W] < 0;
    memset(row, *call->data[QCONV_INPUT_ZERO], c->row_bytes);
    return is_reversed ? row + c->row_bytes - c->channels : row;
}

/* Runs past the last have no weights, and read what the first ones do. */
static void list_lines(const lite_call *call, const lite_qband *b, uint8_t *scratch) {
    const lite_qconv *c = call->step->state;
    const lite_window_axis *h = &c->window.height;
    const uint8_t **line = (const uint8_t **)scratch, *padding = NULL;
    for (ptrdiff_t row = b->area.lines.begin; row < b->area.lines.end; row++) {
        for (ptrdiff_t layer = 0; layer < c->window.depth.size; layer++)
            for (ptrdiff_t tap = 0; tap < h->size; tap++) {
                const uint8_t *start = line_at(call, b, layer, lite_window_position(h, row, tap));
                if (!start && !padding) padding = padding_row(call, scratch + c->staged_bytes);
                *line++ = start ? start : padding;
            }
        for (size_t run = c->form.runs; run < c->run_count; run++, line++)
            *line = *(line - c->form.runs);
    }
}

static void point_at_input(const lite_call *call, const lite_qband *b, lite_qproduct *product) {
    const lite_qconv *c = call->step->state;
    const lite_view *input = &call->step->views[LITE_INPUT];
    const lite_window_axis *h = &c->window.height, *w = &c->window.width;
    product->input = line_at(call, b, 0, lite_window_position(h, b->area.lines.begin, 0)) +
                     lite_distance(input, LITE_W, lite_window_position(w, b->area.pixels.begin, 0));
    product->input_steps = (lite_band_steps){lite_distance(input, LITE_H, h->stride),
                                             lite_distance(input, LITE_W, w->stride)};
}

void lite_qconv_bring_input(const lite_call *call, const lite_qband *b, lite_qproduct *product,
                            uint8_t *scratch) {
    const lite_qconv *c = call->step->state;
    product->input = scratch;
    if (c->form.kernel->slides) {
        list_lines(call, b, scratch);
        product->input_steps.pixel = lite_distance(&call->step->views[LITE_INPUT], LITE_W, 1);
    } else if (c->reads_directly) {
        point_at_input(call, b, product);
    } else {
        stage_band(call, b, scratch);
        product->input_steps.row =
            product->height > 1 || c->form.side > 1 ? lite_offset(c->row_bytes, c->rows.stride) : 0;
        product->input_steps.pixel = lite_offset(c->pixel_bytes, c->cols.stride);
    }
}
