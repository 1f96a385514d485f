/* Pixels to a normalised tensor in one pass over memory. Each strip of pixels is split into planes
 * in L1 by the copy engine, converted, and placed by the engine unless it can be written as is. */
#include "kernels/image/normalize.h"
#include "kernels/layout/plan.h"

#include <stdalign.h>

enum { BATCH, HEIGHT, WIDTH, CHANNEL };
enum { MAX_CHANNELS = 4, STRIP_PIXELS = 4096, PLACED_STRIP_PIXELS = 1024 };

typedef struct {
    size_t pixels;
    lite_copy_plan split, place;
} strip_plan;

typedef struct {
    lite_image_desc image;
    const lite_normalizer *kernel;
    const uint8_t *src;
    uint8_t *dst;
    size_t element_bytes;
    bool reads_directly, writes_directly, streams;
    size_t strip_pixels, strips_per_row;
    strip_plan whole_strip, last_strip; /* of a row */
} image_work;

static void convert_strip(const image_work *work, const strip_plan *strip, const uint8_t *src,
                          uint8_t *dst) {
    alignas(LITE_CACHE_LINE) uint8_t bytes[MAX_CHANNELS][STRIP_PIXELS];
    alignas(LITE_CACHE_LINE) uint8_t planes[MAX_CHANNELS][PLACED_STRIP_PIXELS * sizeof(float)];
    alignas(LITE_CACHE_LINE) float floats[PLACED_STRIP_PIXELS];
    const lite_image_desc *image = &work->image;
    if (!work->reads_directly) lite_copy_on_this_thread(&strip->split, src, bytes);
    for (size_t c = 0; c < image->shape[CHANNEL]; c++) {
        const size_t from = image->swap_rb && c % 2 == 0 ? 2 - c : c;
        const uint8_t *channel = work->reads_directly
                                     ? src + lite_offset(from, image->src_strides[CHANNEL])
                                     : bytes[from];
        uint8_t *written =
            work->writes_directly ? dst + lite_offset(c, image->dst_strides[CHANNEL]) : planes[c];
        const bool rounds = work->element_bytes == 1;
        work->kernel->normalize(channel, rounds ? (uint8_t *)floats : written, strip->pixels,
                                image->gain[c], image->offset[c],
                                work->streams && work->writes_directly && !rounds);
        if (rounds) work->kernel->round(written, floats, strip->pixels, image->dtype);
    }
    if (!work->writes_directly) lite_copy_on_this_thread(&strip->place, planes, dst);
}

static ptrdiff_t offset_of(const ptrdiff_t strides[4], size_t n, size_t y, size_t x) {
    return lite_offset(n, strides[BATCH]) + lite_offset(y, strides[HEIGHT]) +
           lite_offset(x, strides[WIDTH]);
}

static void convert_strips(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const image_work *work = argument;
    const lite_image_desc *image = &work->image;
    for (size_t item = begin; item < end; item++) {
        const size_t row = item / work->strips_per_row, strip = item % work->strips_per_row;
        const size_t n = row / image->shape[HEIGHT], y = row % image->shape[HEIGHT];
        const size_t x = strip * work->strip_pixels;
        convert_strip(work,
                      strip + 1 < work->strips_per_row ? &work->whole_strip : &work->last_strip,
                      work->src + offset_of(image->src_strides, n, y, x),
                      work->dst + offset_of(image->dst_strides, n, y, x));
    }
    lite_stream_fence();
}

static void join_rows(lite_image_desc *image) {
    const size_t width = image->shape[WIDTH];
    if (image->src_strides[HEIGHT] != lite_offset(width, image->src_strides[WIDTH]) ||
        image->dst_strides[HEIGHT] != lite_offset(width, image->dst_strides[WIDTH]))
        return;
    image->shape[WIDTH] *= image->shape[HEIGHT];
    image->shape[HEIGHT] = 1;
}

static lite_status plan_strip(strip_plan *strip, const lite_image_desc *image, size_t pixels,
                              const lite_context *context, bool streams) {
    strip->pixels = pixels;
    const size_t shape[2] = {pixels, image->shape[CHANNEL]};
    const ptrdiff_t byte_strides[2] = {1, STRIP_PIXELS};
    const size_t width = lite_tensor_element_bytes(image->dtype);
    const ptrdiff_t plane_strides[2] = {(ptrdiff_t)width, PLACED_STRIP_PIXELS * sizeof(float)};
    const lite_copy_desc split = {2, shape, image->src_strides + WIDTH, byte_strides, 1, 0};
    const lite_copy_desc place = {2, shape, plane_strides, image->dst_strides + WIDTH, width, 0};
    const lite_status status = lite_copy_plan_fixed(&strip->split, context, &split, SIZE_MAX);
    return status ? status
                  : lite_copy_plan_fixed(&strip->place, context, &place, streams ? 0 : SIZE_MAX);
}

static lite_status plan_work(image_work *work, const lite_context *context, size_t bytes) {
    lite_image_desc *image = &work->image;
    join_rows(image);
    work->kernel = lite_normalizer_for(context);
    work->element_bytes = lite_tensor_element_bytes(image->dtype);
    work->reads_directly = image->src_strides[WIDTH] == 1;
    work->writes_directly = lite_is_dense(image->dst_strides[WIDTH], work->element_bytes);
    work->streams = bytes >= context->tuning.stream_floor;
    work->strip_pixels =
        work->writes_directly && work->element_bytes > 1 ? STRIP_PIXELS : PLACED_STRIP_PIXELS;
    work->strips_per_row = lite_divide_up(image->shape[WIDTH], work->strip_pixels);
    const size_t last = image->shape[WIDTH] - (work->strips_per_row - 1) * work->strip_pixels;
    const lite_status status = plan_strip(&work->last_strip, image, last, context, work->streams);
    if (status || work->strips_per_row == 1) return status;
    return plan_strip(&work->whole_strip, image, work->strip_pixels, context, work->streams);
}

static lite_status check(const lite_image_desc *image, const void *src, const void *dst) {
    const size_t channels = image->shape[CHANNEL];
    if (channels > MAX_CHANNELS)
        return lite_fail(LITE_INVALID_ARGUMENT, "an image has at most 4 channels, not %zu",
                         channels);
    if (image->swap_rb && channels < 3)
        return lite_fail(LITE_INVALID_ARGUMENT, "swap_rb needs 3 or 4 channels, not %zu", channels);
    for (int axis = 0; axis < 4; axis++)
        if (image->shape[axis] > 1 && !image->dst_strides[axis])
            return lite_fail(LITE_INVALID_ARGUMENT, "the destination is broadcast along axis %d",
                             axis);
    return lite_check_disjoint(src, lite_view_extent(4, image->shape, image->src_strides, 1), dst,
                               lite_view_extent(4, image->shape, image->dst_strides,
                                                lite_tensor_element_bytes(image->dtype)));
}

lite_status lite_image_to_tensor(lite_context *context, const lite_image_desc *desc,
                                 const void *src, void *dst) {
    if (!context || !desc) return lite_refuse_null();
    size_t bytes = sizeof(float);
    for (int axis = 0; axis < 4; axis++) bytes *= desc->shape[axis];
    if (!bytes) return LITE_OK;
    if (!src || !dst) return lite_refuse_null();
    image_work work = {.image = *desc, .src = src, .dst = dst};
    lite_job job;
    lite_status status;
    if ((status = lite_check_tensor_dtype(desc->dtype)) || (status = check(desc, src, dst)) ||
        (status = plan_work(&work, context, bytes)) ||
        (status = lite_job_begin(context, bytes, &job)))
        return status;
    const size_t rows = work.image.shape[BATCH] * work.image.shape[HEIGHT];
    lite_job_loop(&job, rows * work.strips_per_row, bytes, convert_strips, &work);
    return lite_job_end(&job);
}
