/* Padding is never read. A block of results is cut into rectangles in each of which the same taps
 * fall on the image, and each line or column of a rectangle is one product. */
#include "kernels/gemm/gemm.h"

/* A rectangle's results along one axis, and the taps that they all use. */
typedef struct {
    lite_range results, taps;
} edge;

static edge edge_from(const lite_window_axis *axis, ptrdiff_t first, ptrdiff_t limit) {
    const lite_range interior = axis->interior;
    if (first >= interior.begin && first < interior.end)
        return (edge){{first, interior.end < limit ? interior.end : limit}, {0, axis->size}};
    edge e = {{first, first + 1}, lite_window_taps(axis, first)};
    for (; e.results.end < limit; e.results.end++) {
        const lite_range next = lite_window_taps(axis, e.results.end);
        if (next.begin != e.taps.begin || next.end != e.taps.end) break;
    }
    return e;
}

static ptrdiff_t tap_offset(const lite_gemm *g, int axis, ptrdiff_t taps) {
    return taps * g->window.axes[axis].dilation * g->strides[LITE_INPUT][axis];
}

/* Offsets count from the first tap on the image. */
static size_t list_spans(const lite_gemm *g, const edge region[3], lite_span *spans) {
    const lite_range zs = region[LITE_DEPTH].taps, ys = region[LITE_HEIGHT].taps,
                     xs = region[LITE_WIDTH].taps;
    const size_t planes = g->is_planar ? g->inputs : 1, tap_depth = g->is_planar ? 1 : g->inputs;
    const ptrdiff_t x_step = g->joins_taps ? g->window.width.size : 1;
    lite_span *next = spans;
    for (size_t plane = 0; plane < planes; plane++)
        for (ptrdiff_t z = zs.begin; z < zs.end; z++)
            for (ptrdiff_t y = ys.begin; y < ys.end; y++)
                for (ptrdiff_t x = xs.begin; x < xs.end; x += x_step, next++) {
                    next->k =
                        (plane * g->window.taps + lite_tap_number(&g->window, z, y, x)) * tap_depth;
                    next->offset = lite_offset(plane, g->channel_stride) +
                                   tap_offset(g, LITE_DEPTH, z - zs.begin) +
                                   tap_offset(g, LITE_HEIGHT, y - ys.begin) +
                                   tap_offset(g, LITE_WIDTH, x - xs.begin);
                }
    return (size_t)(next - spans);
}

/* The lines of a rectangle in one view. */
typedef struct {
    lite_rows line;
    ptrdiff_t next;
} walk;

/* The lines run `along` one axis, and start at `channel`. */
static walk walk_over(const lite_sweep *s, const edge region[3], int view, int along,
                      size_t channel) {
    const lite_gemm *g = s->gemm;
    uint8_t *first = s->problem->data[view];
    if (!first) return (walk){0};
    ptrdiff_t steps[3] = {0};
    for (int i = 0; i < 3; i++) {
        const lite_window_axis *axis = &g->window.axes[i];
        const ptrdiff_t stride = g->strides[view][i], at = region[i].results.begin;
        const bool slides = view == LITE_INPUT;
        first += (slides ? lite_window_position(axis, at, region[i].taps.begin) : at) * stride;
        if (lite_length(region[i].results) > 1) steps[i] = stride * (slides ? axis->stride : 1);
    }
    return (walk){{first + channel * g->panels.element_bytes, steps[along]},
                  steps[along == LITE_WIDTH ? LITE_HEIGHT : LITE_WIDTH]};
}

static lite_rows line_of(const walk *w, size_t line) {
    return lite_rows_moved(w->line, lite_offset(line, w->next));
}

static void multiply_region(lite_sweep *s, const edge region[3]) {
    const lite_gemm *g = s->gemm;
    size_t width = lite_length(region[LITE_WIDTH].results);
    size_t height = lite_length(region[LITE_HEIGHT].results);
    if (g->joins_lines && width == (size_t)g->window.width.out) {
        width *= height;
        height = 1;
    }
    const bool is_wide = width >= height || width >= 4 * g->panels.kernel->tile_rows;
    const int along = is_wide ? LITE_WIDTH : LITE_HEIGHT;
    const size_t col = lite_panel_col(&g->panels, s->first_panel), k = s->end_k - s->first_k;
    const size_t joined = g->joins_taps ? lite_length(region[LITE_WIDTH].taps) : 1;
    const bool is_first = !s->first_k, is_last = s->end_k == g->k;
    const uint8_t *bias = s->problem->data[GEMM_BIAS], *row_bias = s->problem->data[GEMM_ROW_BIAS];
    const size_t element_bytes = g->panels.element_bytes;
    assert(!row_bias || height == 1);
    lite_product p = {.rows = is_wide ? width : height,
                      .spans = s->spans,
                      .span_count = list_spans(g, region, s->spans),
                      .depth = g->is_one_span ? k : (g->is_planar ? 1 : g->inputs) * joined,
                      .row_bias = is_first && row_bias
                                      ? row_bias + (size_t)s->pixels.begin * element_bytes
                                      : NULL,
                      .room = (uint8_t *)s->spans + g->span_bytes,
                      .room_bytes = g->room_bytes,
                      .fetch = s->fetch,
                      .fetch_step = s->fetch_step};
    const walk input = p.span_count ? walk_over(s, region, LITE_INPUT, along, s->first_k)
                                    : (walk){{s->problem->data[LITE_INPUT]}};
    p.next_a = input.next;
    const walk result = walk_over(s, region, LITE_RESULT, along, col);
    const walk residual = walk_over(s, region, GEMM_RESIDUAL, along, col);
    for (size_t line = 0; line < (is_wide ? height : width); line++) {
        const lite_rows none = {0}, other = line_of(&residual, line);
        p.a = line_of(&input, line);
        p.b = s->b;
        p.c = line_of(&result, line);
        p.bias = is_first && bias ? bias + col * element_bytes : NULL;
        p.before = !is_first ? p.c : g->epilogue.residual == LITE_RESIDUAL_BEFORE ? other : none;
        p.after = is_last && g->epilogue.residual == LITE_RESIDUAL_AFTER ? other : none;
        lite_multiply_panels(&g->panels, s->first_panel, s->end_panel, k, &p,
                             is_last ? &g->finisher : NULL);
    }
    s->fetch = p.fetch;
}

void lite_multiply_sweep(lite_sweep *s) {
    const lite_window *window = &s->gemm->window;
    edge region[3] = {[LITE_DEPTH] = edge_from(&window->depth, s->problem->z, s->problem->z + 1)};
    for (ptrdiff_t y = s->lines.begin; y < s->lines.end; y = region[LITE_HEIGHT].results.end) {
        region[LITE_HEIGHT] = edge_from(&window->height, y, s->lines.end);
        for (ptrdiff_t x = s->pixels.begin; x < s->pixels.end; x = region[LITE_WIDTH].results.end) {
            region[LITE_WIDTH] = edge_from(&window->width, x, s->pixels.end);
            multiply_region(s, region);
        }
    }
}
