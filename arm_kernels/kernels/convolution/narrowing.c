#include "kernels/convolution/narrowing.h"

#include "kernels/common/precision.h"
#include "kernels/layout/plan.h"
#include "kernels/numbers/casts.h"

enum { MOST_CHANNELS = 4, STRIP_PIXELS = 512, HALF = sizeof(uint16_t) };

struct lite_narrowing {
    const lite_window *window;
    const lite_cast_functions *casts;
    lite_copy_plan interleaving; /* of a strip's planes, unless the image has whole pixels */
    bool has_whole_pixels;
    size_t strip_pixels, line_bytes;
    size_t lines_offset; /* in a worker's scratch */
};

const size_t lite_narrowing_bytes = sizeof(lite_narrowing);

static bool has_stride(const lite_view *image, int axis, size_t floats) {
    return image->shape[axis] == 1 || lite_is_dense(image->strides[axis], floats * sizeof(float));
}

static bool has_whole_pixels(const lite_view *image) {
    return has_stride(image, LITE_C, 1) && has_stride(image, LITE_W, image->shape[LITE_C]);
}

lite_status lite_narrowing_check(const lite_program_step *step) {
    const lite_view *image = &step->views[LITE_INPUT];
    if (!lite_writes_halves(step))
        return lite_refuse_view(step, LITE_INPUT, "is float16, but the result is not");
    if (image->shape[LITE_C] > MOST_CHANNELS ||
        !(has_whole_pixels(image) || has_stride(image, LITE_W, 1)))
        return lite_refuse_view(step, LITE_INPUT,
                                "is narrowed, which takes up to %d channels in dense lines",
                                MOST_CHANNELS);
    const lite_status status = lite_require_length(step, LITE_RESULT, LITE_D, 1);
    return status ? status : lite_require_length(step, LITE_INPUT, LITE_D, 1);
}

lite_view lite_narrowed_view(const lite_view *image) {
    lite_view view = *image;
    view.dtype = LITE_FLOAT16;
    view.element_bytes = HALF;
    view.strides[LITE_C] = HALF;
    view.strides[LITE_W] = lite_offset(view.shape[LITE_C], HALF);
    view.strides[LITE_H] = lite_offset(view.shape[LITE_W], view.strides[LITE_W]);
    view.strides[LITE_D] = view.strides[LITE_N] = 0;
    return view;
}

/* The part of the image that the windows of some results cover. */
static lite_range covered(const lite_window_axis *axis, lite_range results) {
    const ptrdiff_t first = lite_window_position(axis, results.begin, 0),
                    end = lite_window_position(axis, results.end - 1, axis->size - 1) + 1;
    return (lite_range){first > 0 ? first : 0, end < axis->in ? end : axis->in};
}

lite_status lite_narrowing_prepare(lite_narrowing *n, lite_program_step *step,
                                   const lite_window *window, const lite_context *context) {
    const lite_view *image = &step->views[LITE_INPUT];
    const lite_window_axis *h = &window->height;
    const uint64_t reach = (uint64_t)(LITE_NARROWED_LINES - 1) * (uint64_t)h->stride +
                           (uint64_t)(h->size - 1) * (uint64_t)h->dilation + 1;
    const size_t lines = reach < (uint64_t)h->in ? (size_t)reach : (size_t)h->in;
    n->window = window;
    n->casts = lite_kernel_next(&(lite_kernel_cursor){context->isa}, "cast")->functions;
    n->has_whole_pixels = has_whole_pixels(image);
    n->strip_pixels = lite_min(image->shape[LITE_W], STRIP_PIXELS);
    n->line_bytes = image->shape[LITE_W] * image->shape[LITE_C] * HALF;
    n->lines_offset = lite_round_up(step->worker_scratch, LITE_CACHE_LINE);
    step->worker_scratch =
        lite_capped_sum(n->lines_offset, lite_capped_product(lines, n->line_bytes));
    if (n->has_whole_pixels) return LITE_OK;
    const size_t shape[] = {n->strip_pixels, image->shape[LITE_C]};
    const ptrdiff_t planes[] = {HALF, STRIP_PIXELS * HALF},
                    pixels[] = {lite_offset(shape[1], HALF), HALF};
    const lite_copy_desc desc = {2, shape, planes, pixels, HALF, 0};
    return lite_copy_plan_fixed(&n->interleaving, context, &desc, SIZE_MAX);
}

/* A strip that would pass the line's end is moved back. */
static void narrow_line(const lite_narrowing *n, const lite_view *image, uint8_t *dst,
                        const uint8_t *src, lite_range pixels) {
    const size_t channels = image->shape[LITE_C], last = image->shape[LITE_W] - n->strip_pixels;
    _Alignas(LITE_CACHE_LINE) uint16_t planes[MOST_CHANNELS][STRIP_PIXELS];
    for (ptrdiff_t next = pixels.begin; next < pixels.end; next += STRIP_PIXELS) {
        const size_t x = lite_min((size_t)next, last);
        const uint8_t *from = src + lite_offset(x, image->strides[LITE_W]);
        uint8_t *to = dst + x * channels * HALF;
        if (n->has_whole_pixels) {
            n->casts->cast(LITE_FLOAT16, LITE_FLOAT32, to, from, n->strip_pixels * channels);
            continue;
        }
        for (size_t c = 0; c < channels; c++)
            n->casts->cast(LITE_FLOAT16, LITE_FLOAT32, planes[c],
                           from + lite_offset(c, image->strides[LITE_C]), n->strip_pixels);
        lite_copy_on_this_thread(&n->interleaving, planes, to);
    }
}

uint8_t *lite_narrow_band(const lite_narrowing *n, const lite_call *call, const lite_area *band,
                          uint8_t *scratch) {
    const lite_view *image = &call->step->views[LITE_INPUT];
    const uint8_t *first =
        call->data[LITE_INPUT] + lite_offset(band->image, image->strides[LITE_N]);
    const lite_range lines = covered(&n->window->height, band->lines),
                     pixels = covered(&n->window->width, band->pixels);
    uint8_t *const narrowed = scratch + n->lines_offset, *dst = narrowed;
    for (ptrdiff_t y = lines.begin; y < lines.end; y++, dst += n->line_bytes)
        narrow_line(n, image, dst, first + lite_wrapped_line(band, y) * image->strides[LITE_H],
                    pixels);
    return (uint8_t *)((uintptr_t)narrowed - (size_t)lines.begin * n->line_bytes);
}
