/* Pools evenly spaced samples in the bins of regions. Rows and columns get their taps apart. */
#include "kernels/sampling/sampling.h"

#include <inttypes.h>
#include <math.h>

enum { IMAGE, HEIGHT = 2, WIDTH, CHANNELS }; /* the axes of the input and the result */
enum { LEFT, TOP, RIGHT, BOTTOM, SIDES };

/* One axis of one region. */
typedef struct {
    double start, bin_extent, samples; /* the last are per bin */
    size_t length, most_samples;
    ptrdiff_t stride;
    bool takes_max;
} region_axis;

/* Where their number is left open, several samples in a bin lie over half a pixel apart. */
static size_t most_samples_inside(const lite_program_step *step, int axis) {
    const size_t given = (size_t)step->params[ROI_ALIGN_SAMPLES];
    return given ? given : 2 * step->views[LITE_INPUT].shape[axis] + 8;
}

/* Two for a sample, and one that stands for all that lie outside. */
static size_t most_taps(const lite_program_step *step, int axis) {
    return 2 * most_samples_inside(step, axis) + 1;
}

static region_axis axis_of(const lite_program_step *step, const float *region, int axis) {
    const bool is_centred = step->params[ROI_ALIGN_IS_CENTRED];
    const float scale = lite_float_param(step->params[ROI_ALIGN_SCALE]),
                shift = is_centred ? 0.5f : 0;
    const float start = region[axis == HEIGHT ? TOP : LEFT] * scale - shift;
    const float end = region[axis == HEIGHT ? BOTTOM : RIGHT] * scale - shift;
    const float extent = is_centred ? end - start : fmaxf(end - start, 1);
    const float bins = (float)step->views[LITE_RESULT].shape[axis];
    const int64_t given = step->params[ROI_ALIGN_SAMPLES];
    return (region_axis){.start = start,
                         .bin_extent = (double)extent / bins,
                         .samples = given ? (double)given : ceilf(extent / bins),
                         .length = step->views[LITE_INPUT].shape[axis],
                         .most_samples = most_samples_inside(step, axis),
                         .stride = step->views[LITE_INPUT].strides[axis],
                         .takes_max = step->params[ROI_ALIGN_TAKES_MAX]};
}

/* In a mean, neighbouring samples share their pixels. Returns the new count. */
static size_t add_tap(const region_axis *a, lite_tap *taps, size_t count, size_t pixel,
                      double weight) {
    const lite_tap tap = {lite_offset(pixel, a->stride),
                          (float)(a->takes_max ? weight : weight / a->samples)};
    for (size_t i = count - lite_min(count, 2); i < count && !a->takes_max; i++) {
        if (taps[i].offset != tap.offset) continue;
        taps[i].weight += tap.weight;
        return count;
    }
    taps[count] = tap;
    return count + 1;
}

/* A region may be far larger than the image, so the samples well before it are skipped. */
static size_t find_taps(const region_axis *a, size_t bin, lite_tap *taps) {
    const double spacing = a->bin_extent / a->samples, last = (double)(a->length - 1);
    const double origin = a->start + (double)bin * a->bin_extent;
    const double first =
        a->samples > (double)a->most_samples ? fmax(floor((-1 - origin) / spacing) - 1, 0) : 0;
    size_t count = 0, inside = 0;
    for (size_t i = 0; i < a->most_samples && first + (double)i < a->samples; i++) {
        const double place = origin + (first + (double)i + 0.5) * spacing;
        if (!(place >= -1 && place <= last + 1)) continue;
        const double within = place < 0 ? 0 : place < last ? place : last;
        const size_t below = (size_t)within;
        count = add_tap(a, taps, count, below, 1 - (within - (double)below));
        count = add_tap(a, taps, count, lite_min(below + 1, a->length - 1), within - (double)below);
        inside++;
    }
    return a->takes_max && (double)inside < a->samples ? add_tap(a, taps, count, 0, 0) : count;
}

/* An item is one row of bins of one region. */
static void pool_rows(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const lite_program_step *step = call->step;
    const lite_sampling_functions *kernel = *(const lite_sampling_functions **)step->state;
    const size_t *shape = step->views[LITE_RESULT].shape;
    lite_tap *rows = (lite_tap *)lite_worker_scratch(call, worker),
             *columns = rows + most_taps(step, HEIGHT);
    for (size_t item = begin; item < end; item++) {
        const size_t number = item / shape[HEIGHT];
        const float *region = (const float *)call->data[ROI_ALIGN_REGIONS] + number * SIDES;
        const size_t image = (size_t)((const int64_t *)call->data[ROI_ALIGN_IMAGES])[number];
        const uint8_t *pixels =
            call->data[LITE_INPUT] + lite_offset(image, step->views[LITE_INPUT].strides[IMAGE]);
        const region_axis down = axis_of(step, region, HEIGHT),
                          across = axis_of(step, region, WIDTH);
        lite_bin bin = {rows, columns, .row_count = find_taps(&down, item % shape[HEIGHT], rows)};
        for (size_t x = 0; x < shape[WIDTH]; x++) {
            bin.column_count = find_taps(&across, x, columns);
            kernel->pool_bin(&bin, pixels, down.takes_max, shape[CHANNELS],
                             (float *)call->data[LITE_RESULT] +
                                 (item * shape[WIDTH] + x) * shape[CHANNELS]);
        }
    }
}

static lite_status check_region(const lite_call *call, size_t number) {
    const size_t images = call->step->views[LITE_INPUT].shape[IMAGE];
    const int64_t image = ((const int64_t *)call->data[ROI_ALIGN_IMAGES])[number];
    if ((uint64_t)image >= images)
        return lite_fail(LITE_INVALID_ARGUMENT,
                         "batch index %" PRId64 " is out of range for %zu images", image, images);
    const float *region = (const float *)call->data[ROI_ALIGN_REGIONS] + number * SIDES;
    for (int side = 0; side < SIDES; side++)
        if (!isfinite(region[side]))
            return lite_fail(LITE_INVALID_ARGUMENT, "region %zu has a corner at %g", number,
                             region[side]);
    return LITE_OK;
}

static lite_status run(const lite_call *call) {
    const size_t *shape = call->step->views[LITE_RESULT].shape;
    lite_status status = LITE_OK;
    for (size_t number = 0; !status && number < shape[IMAGE]; number++)
        status = check_region(call, number);
    if (!status) lite_call_loop(call, shape[IMAGE] * shape[HEIGHT], pool_rows);
    return status;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[LITE_RESULT], *input = &step->views[LITE_INPUT];
    const void **kernel = lite_new_state(step, sizeof *kernel);
    if (!kernel) return lite_no_memory();
    *kernel = lite_choose_kernel(step, context, "sampling");
    size_t taps = 1;
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        if (input->shape[axis] > LITE_WINDOW_MAX_TAPS)
            return lite_refuse_view(step, LITE_INPUT, "has length %zu on axis %d, over %d",
                                    input->shape[axis], axis, LITE_WINDOW_MAX_TAPS);
        /* At worst, a region covers the image. */
        const size_t samples = (size_t)step->params[ROI_ALIGN_SAMPLES];
        taps = lite_capped_product(
            taps, 1 + (samples ? samples : input->shape[axis] / result->shape[axis]));
    }
    step->worker_scratch =
        lite_capped_product(most_taps(step, HEIGHT) + most_taps(step, WIDTH), sizeof(lite_tap));
    step->work = lite_capped_product(lite_element_count(result), taps);
    return LITE_OK;
}

const lite_step_functions lite_roi_align_step = {prepare, run};
