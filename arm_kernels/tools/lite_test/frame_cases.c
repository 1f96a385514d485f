#include "tools/lite_test/cases.h"
#include "tools/lite_test/step_cases.h"

#include <math.h>
#include <string.h>

/* The channels that each plane of a format interleaves. */
static const char *const plane_names[][3] = {
    [LITE_FRAME_NV21] = {"Y", "VU"},
    [LITE_FRAME_NV12] = {"Y", "UV"},
    [LITE_FRAME_I420] = {"Y", "U", "V"},
    [LITE_FRAME_RGB] = {"RGB"},
    [LITE_FRAME_BGR] = {"BGR"},
    [LITE_FRAME_RGBA] = {"RGBA"},
    [LITE_FRAME_BGRA] = {"BGRA"},
    [LITE_FRAME_RGB_PLANES] = {"R", "G", "B"},
    [LITE_FRAME_YUV_420_888] = {"Y", "U", "V"},
};

static bool is_yuv(const lite_frame *frame) { return *plane_names[frame->format][0] == 'Y'; }

static bool is_full_range(const lite_frame *frame) {
    if (frame->full_range) return frame->full_range == 1;
    return frame->format == LITE_FRAME_NV21 || frame->format == LITE_FRAME_YUV_420_888;
}

static double sample(const lite_frame *frame, char letter, size_t y, size_t x) {
    const int halved = letter == 'U' || letter == 'V';
    int number = 0;
    while (!strchr(plane_names[frame->format][number], letter)) number++;
    const char *name = plane_names[frame->format][number];
    const lite_plane *plane = &frame->planes[number];
    return plane
        ->data[(ptrdiff_t)(y >> halved) * plane->row_stride +
               (ptrdiff_t)(x >> halved) * plane->pixel_stride + (strchr(name, letter) - name)];
}

static double colour(const lite_frame *frame, int channel, size_t y, size_t x) {
    static const double weights[2][3][2] = {{{0, 1.596}, {-0.391, -0.813}, {2.018, 0}},
                                            {{0, 1.402}, {-0.344136, -0.714136}, {1.772, 0}}};
    if (!is_yuv(frame)) return sample(frame, "RGB"[channel], y, x);
    const double luma = sample(frame, 'Y', y, x), *w = weights[is_full_range(frame)][channel];
    const double sum = (is_full_range(frame) ? luma : 1.164 * fmax(luma - 16, 0)) +
                       w[0] * (sample(frame, 'U', y, x) - 128) +
                       w[1] * (sample(frame, 'V', y, x) - 128);
    return fmin(fmax(sum, 0), 255);
}

/* Of the picture's pixel at (row, column) within its place in the tensor. */
static double resized(const lite_frame *frame, const lite_placement *at, int channel, size_t row,
                      size_t column) {
    const double down = ((double)row + 0.5) / (double)at->height;
    const double across = ((double)column + 0.5) / (double)at->width;
    const double turned[4][2] = {
        {down, across}, {1 - across, down}, {1 - down, 1 - across}, {across, 1 - down}};
    const double height = (double)frame->height, width = (double)frame->width;
    const double y = fmin(fmax(turned[at->rotate / 90][0] * height - 0.5, 0), height - 1);
    const double x = fmin(fmax(turned[at->rotate / 90][1] * width - 0.5, 0), width - 1);
    double sum = 0;
    for (double i = floor(y); i <= ceil(y); i++)
        for (double j = floor(x); j <= ceil(x); j++)
            sum += (1 - fabs(y - i)) * (1 - fabs(x - j)) *
                   colour(frame, channel, (size_t)i, (size_t)j);
    return sum;
}

static double saturated(double value, lite_dtype dtype) {
    const double lowest = dtype == LITE_INT8 ? -128 : 0;
    return dtype == LITE_FLOAT32 ? value : fmin(fmax(value, lowest), lowest + 255);
}

static void twin(const lite_frame *frame, const lite_frame_target *to, const lite_placement *at,
                 float *tensor) {
    for (size_t pixel = 0; pixel < to->height * to->width; pixel++) {
        const size_t row = pixel / to->width - at->top, column = pixel % to->width - at->left;
        for (int c = 0; c < 3; c++) {
            const double value = row < at->height && column < at->width
                                     ? resized(frame, at, to->swap_rb ? 2 - c : c, row, column)
                                     : to->pad[c];
            tensor[to->channels_last ? pixel * 3 + (size_t)c
                                     : (size_t)c * to->height * to->width + pixel] =
                (float)saturated(value * to->gain[c] + to->offset[c], to->dtype);
        }
    }
}

/* Its last row and pixel have no padding. */
static lite_plane random_plane(random_case *c, size_t rows, size_t columns, size_t channels) {
    uint64_t *random = c->random;
    const size_t pixel = channels + (random_below(random, 3) ? 0 : random_below(random, 5));
    const size_t row = columns * pixel + random_below(random, 2) * random_below(random, 40);
    const size_t bytes = (rows - 1) * row + (columns - 1) * pixel + channels;
    uint8_t *data = new_buffer(&c->pool, bytes, one_in(random, 2));
    fill_random_bytes(data, bytes, random);
    lite_plane plane = {data, (ptrdiff_t)row, (ptrdiff_t)pixel};
    if (one_in(random, 8)) {
        plane.data += (rows - 1) * row;
        plane.row_stride *= -1;
    }
    if (one_in(random, 8)) {
        plane.data += (columns - 1) * pixel;
        plane.pixel_stride *= -1;
    }
    return plane;
}

static lite_frame_target random_target(uint64_t *random) {
    static const struct {
        size_t height, width;
    } limits[] = {{450, 3}, {3, 450}, {24, 24}}; /* some are longer than a tile or a strip */
    const size_t shape = lite_min(random_below(random, 8), LITE_COUNT(limits) - 1);
    lite_frame_target target = {.height = random_size(random, 0, limits[shape].height),
                                .width = random_size(random, 0, limits[shape].width),
                                .rotate = 90 * (int)random_below(random, 4),
                                .fit = one_in(random, 3) ? LITE_FIT_LETTERBOX : LITE_FIT_STRETCH,
                                .channels_last = (int)random_below(random, 2),
                                .swap_rb = (int)random_below(random, 2)};
    fill_random_floats((uint8_t *)target.gain, 3, random);
    fill_random_floats((uint8_t *)target.offset, 3, random);
    fill_random_floats((uint8_t *)target.pad, 3, random);
    target.dtype = one_in(random, 2) ? LITE_FLOAT32 : one_in(random, 2) ? LITE_INT8 : LITE_UINT8;
    return target;
}

/* Bytes as floats. */
static void widen(uint8_t *tensor, size_t count, lite_dtype dtype, const uint8_t *bytes) {
    for (size_t i = 0; i < count; i++)
        ((float *)tensor)[i] = dtype == LITE_INT8 ? (int8_t)bytes[i] : bytes[i];
}

comparison check_random_frame(random_case *c) {
    uint64_t *random = c->random;
    lite_frame frame = {.format = (lite_frame_format)random_below(random, LITE_COUNT(plane_names)),
                        .height = random_size(random, 0, 40),
                        .width = random_size(random, 0, 70),
                        .full_range = (int)random_below(random, 3) - 1};
    for (int i = 0; i < 3 && plane_names[frame.format][i]; i++) {
        const size_t halved = i && is_yuv(&frame);
        frame.planes[i] =
            random_plane(c, (frame.height + halved) >> halved, (frame.width + halved) >> halved,
                         strlen(plane_names[frame.format][i]));
    }
    const lite_frame_target target = random_target(random);
    const size_t count = target.height * target.width * 3;
    uint8_t *expected = new_buffer(&c->pool, count * sizeof(float), false);
    uint8_t *actual = new_buffer(&c->pool, count * sizeof(float), one_in(random, 2));
    const bool is_rounded = target.dtype != LITE_FLOAT32;
    uint8_t *written = is_rounded ? new_buffer(&c->pool, count, one_in(random, 2)) : actual;
    lite_placement at;
    require_ok(lite_frame_to_tensor(c->context, &frame, &target, written, &at));
    twin(&frame, &target, &at, (float *)expected);
    if (is_rounded) widen(actual, count, target.dtype, written);
    c->kernel = kernel_for(c->context, "frame_to_tensor");
    const array_pair arrays = {expected, actual, count, sizeof(float), LITE_FLOAT32};
    return compare_within(&arrays, 1e-4 + 0.5 * is_rounded, 1e-6);
}
