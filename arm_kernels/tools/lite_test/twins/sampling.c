#include "tools/lite_test/twins/values.h"

static size_t taps_per_axis(const test_step *step) {
    return (size_t)1 << step->params[GRID_TAPS_FILTER];
}

static test_step make_grid_taps(uint64_t *random) {
    const size_t images = random_size(random, 1, 3), points = random_size(random, 4096, 300),
                 axes = random_size(random, 2, 3);
    test_step step = {.max_diff = 1e-6};
    step.params[GRID_TAPS_FILTER] =
        (int64_t)random_choice(random, LITE_GRID_LINEAR, LITE_GRID_FILTER_COUNT);
    step.params[GRID_TAPS_UNITS] = (int64_t)random_choice(random, 0, LITE_GRID_UNITS_COUNT);
    step.params[GRID_TAPS_PADDING] = (int64_t)random_choice(random, 0, LITE_GRID_PADDING_COUNT);
    for (int param = GRID_TAPS_DEPTH; param <= GRID_TAPS_WIDTH; param++)
        step.params[param] = (int64_t)random_size(random, 64, 9);
    const size_t shape[] = {(size_t)pow((double)taps_per_axis(&step), (double)axes), images,
                            points};
    step.views[LITE_RESULT] = typed_view(LITE_INT32, 3, shape, 0);
    step.views[GRID_TAPS_WEIGHTS] = view_of(3, shape, 0);
    step.views[LITE_INPUT] =
        view_of(3, (size_t[]){images, points, axes}, random_choice(random, 0, 2));
    return step;
}

/* Quarters, so that every place is exact. */
static void fill_points(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    fill_values(&step->views[LITE_INPUT], random, 0);
}

static double keys_cubic(double d) {
    return d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : ((-0.75 * d + 3.75) * d - 6) * d + 3;
}

static double mirrored(double pixel, double length, bool repeats_edge) {
    while (length > 1 && (pixel < 0 || pixel >= length))
        pixel = pixel < 0 ? -pixel - repeats_edge : 2 * (length - 1) + repeats_edge - pixel;
    return pixel;
}

static void grid_taps(const test_step *step) {
    const ptrdiff_t axes = length_of(step, LITE_INPUT, 2), count = (ptrdiff_t)taps_per_axis(step);
    const int64_t units = step->params[GRID_TAPS_UNITS], padding = step->params[GRID_TAPS_PADDING];
    place at = {0};
    do {
        double index = 0, weight = 1, stride = 1;
        for (ptrdiff_t axis = axes - 1, rest = at[0]; axis >= 0; axis--, rest /= count) {
            const double length = (double)step->params[GRID_TAPS_WIDTH + 1 - axes + axis];
            double x = float_at(step, LITE_INPUT, (place){at[1], at[2], axis});
            if (units == LITE_GRID_CORNERS) x = (x + 1) / 2 * (length - 1);
            if (units == LITE_GRID_EDGES) x = (x + 1) / 2 * length - 0.5;
            double pixel = count == 1 ? rint(x) : floor(x) + (double)(rest % count + 1 - count / 2);
            if (count > 1) weight *= count == 2 ? 1 - fabs(pixel - x) : keys_cubic(fabs(pixel - x));
            if (padding == LITE_GRID_REFLECTION)
                pixel = mirrored(pixel, length, units != LITE_GRID_CORNERS);
            if (padding == LITE_GRID_ZEROS && (pixel < 0 || pixel >= length)) weight = 0;
            index += fmin(fmax(pixel, 0), length - 1) * stride;
            stride *= length;
        }
        *(int32_t *)element_at(&step->views[LITE_RESULT], at) = (int32_t)index;
        *(float *)element_at(&step->views[GRID_TAPS_WEIGHTS], at) = (float)weight;
    } while (next_place(&step->views[LITE_RESULT], at));
}

static test_step make_roi_align(uint64_t *random) {
    const size_t regions = random_size(random, 8, 3), channels = random_size(random, 64, 80);
    const size_t result[] = {regions, 1, random_size(random, 7, 3), random_size(random, 7, 3),
                             channels};
    const size_t input[] = {random_size(random, 1, 3), 1, random_size(random, 32, 9),
                            random_size(random, 32, 9), channels};
    test_step step = {.max_diff = 1e-6};
    step.views[LITE_RESULT] = view_of(5, result, 0);
    step.views[LITE_INPUT] = view_of(5, input, random_choice(random, 0, 2));
    step.views[ROI_ALIGN_REGIONS] = view_of(2, (size_t[]){regions, 4}, 0);
    step.views[ROI_ALIGN_IMAGES] = typed_view(LITE_INT64, 1, &regions, 0);
    set_float_param(&step, ROI_ALIGN_SCALE, 0.5);
    step.params[ROI_ALIGN_SAMPLES] = (int64_t)random_choice(random, 2, 3);
    step.params[ROI_ALIGN_IS_CENTRED] = (int64_t)random_choice(random, 1, 2);
    step.params[ROI_ALIGN_TAKES_MAX] = (int64_t)random_choice(random, 0, 2);
    return step;
}

/* Some regions leave the image, and some end before they start. */
static void fill_regions(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    float *sides = (float *)step->views[ROI_ALIGN_REGIONS].data;
    for (size_t i = 0; i < step->views[ROI_ALIGN_IMAGES].shape[0]; i++) {
        ((int64_t *)step->views[ROI_ALIGN_IMAGES].data)[i] =
            (int64_t)random_below(random, step->views[LITE_INPUT].shape[0]);
        for (size_t side = 0; side < 4; side++)
            sides[4 * i + side] = 24 * sides[4 * i + side] + (side < 2 ? 2 : 14);
    }
}

typedef struct {
    double start, spacing;
    int count;
} samples;

static samples samples_of(const test_step *step, const place at, int axis) {
    const float shift = step->params[ROI_ALIGN_IS_CENTRED] ? 0.5f : 0;
    const float *sides = (const float *)step->views[ROI_ALIGN_REGIONS].data + 4 * at[0] + 3 - axis;
    const float start = sides[0] / 2 - shift, extent = sides[2] / 2 - shift - start;
    const double bin =
        (shift || extent > 1 ? extent : 1) / (double)length_of(step, LITE_RESULT, axis);
    const int count =
        step->params[ROI_ALIGN_SAMPLES] ? (int)step->params[ROI_ALIGN_SAMPLES] : (int)ceil(bin);
    return (samples){start + (double)at[axis] * bin, bin / count, count};
}

/* Tap i is the pixel before or after sample i / 2. */
static double tap_weight(samples s, int i, ptrdiff_t length, ptrdiff_t *pixel) {
    const double x = s.start + (i / 2 + 0.5) * s.spacing,
                 within = fmin(fmax(x, 0), (double)length - 1);
    *pixel = (ptrdiff_t)fmin(floor(within) + i % 2, (double)length - 1);
    if (x < -1 || x > (double)length) return 0;
    return i % 2 ? within - floor(within) : 1 - (within - floor(within));
}

static double roi_align(const test_step *step, const place at) {
    const samples down = samples_of(step, at, 2), across = samples_of(step, at, 3);
    if (down.count <= 0 || across.count <= 0) return 0;
    place source = {
        (ptrdiff_t)((const int64_t *)step->views[ROI_ALIGN_IMAGES].data)[at[0]], [4] = at[4]};
    double sum = 0, largest = -INFINITY;
    for (int i = 0; i < 2 * down.count; i++)
        for (int j = 0; j < 2 * across.count; j++) {
            const double weight = tap_weight(down, i, length_of(step, LITE_INPUT, 2), &source[2]) *
                                  tap_weight(across, j, length_of(step, LITE_INPUT, 3), &source[3]);
            sum += weight * float_at(step, LITE_INPUT, source);
            largest = larger(largest, weight * float_at(step, LITE_INPUT, source));
        }
    return step->params[ROI_ALIGN_TAKES_MAX] ? largest : sum / down.count / across.count;
}

const step_maker sampling_steps[] = {
    {"grid_taps", make_grid_taps, .whole = grid_taps, .fill = fill_points},
    {"roi_align", make_roi_align, roi_align, .fill = fill_regions},
    {0},
};
