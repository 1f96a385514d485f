/* Where the results of a resized axis lie in the input, and what each of them blends. */
#include "kernels/numbers/numbers.h"

#include <math.h>

/* ONNX Runtime takes a float32 place that is this close to a half for that half. */
static const double TIE_WIDTH = 1e-6;
enum { WORK_PER_TAP = 64 };

typedef struct {
    lite_resize_rule rule;
    lite_resize_filter filter;
    lite_resize_arithmetic arithmetic;
    double length, size;
    double grown, given; /* the scale is their ratio */
    double start, end;   /* of the crop */
    double cubic_a, squeeze;
    bool excludes_outside;
} axis;

/* Each is one division of whole numbers, so whole places and halves come out exact. */
static double exact_place(const axis *a, double x) {
    const double centre = (2 * x + 1) * a->given, last = a->size - 1;
    switch (a->rule) {
    case LITE_RESIZE_HALF_PIXEL: return (centre - a->grown) / (2 * a->grown);
    case LITE_RESIZE_SYMMETRIC:
        return ((a->length - 1) * a->grown - a->size * a->given + centre) / (2 * a->grown);
    case LITE_RESIZE_CENTRE: return centre / (2 * a->grown);
    case LITE_RESIZE_ASYMMETRIC: return x * a->given / a->grown;
    default:
        if (!last) return (a->start + a->end) * (a->length - 1) / 2;
        return (a->start * (last - x) + a->end * x) * (a->length - 1) / last;
    }
}

/* In the order of ONNX Runtime, which widens only the symmetric rule. */
static float divided_place(const axis *a, float x) {
    const float scale = (float)(a->grown / a->given), last = (float)(a->length - 1);
    const float start = (float)a->start, end = (float)a->end;
    switch (a->rule) {
    case LITE_RESIZE_HALF_PIXEL: return (x + 0.5f) / scale - 0.5f;
    case LITE_RESIZE_SYMMETRIC: {
        const float covered = (float)a->size / (scale * (float)a->length);
        const float offset = (float)(a->length / 2) * (1 - covered);
        return (float)(offset + (x + 0.5) / scale - 0.5);
    }
    case LITE_RESIZE_CENTRE: return (x + 0.5f) / scale;
    case LITE_RESIZE_ASYMMETRIC: return x / scale;
    default:
        if (a->size == 1) return 0.5f * (start + end) * last;
        return start * last + x * (end - start) * last / (float)(a->size - 1);
    }
}

static float multiplied_place(const axis *a, float x) {
    const float spacing = (float)(a->given / a->grown);
    switch (a->rule) {
    case LITE_RESIZE_HALF_PIXEL: return (x + 0.5f) * spacing - 0.5f;
    case LITE_RESIZE_CENTRE: return (x + 0.5f) * spacing;
    case LITE_RESIZE_ASYMMETRIC: return x * spacing;
    case LITE_RESIZE_ALIGN_CORNERS: return x * (float)((a->length - 1) / (a->size - 1));
    default: return divided_place(a, x);
    }
}

static double place_of(const axis *a, size_t result) {
    switch (a->arithmetic) {
    case LITE_RESIZE_EXACT: return exact_place(a, (double)result);
    case LITE_RESIZE_DIVIDED: return divided_place(a, (float)result);
    default: return multiplied_place(a, (float)result);
    }
}

static double nearest(const axis *a, double place) {
    const double half = floor(place) + 0.5;
    if (a->arithmetic == LITE_RESIZE_DIVIDED && fabs(place - half) <= TIE_WIDTH) place = half;
    switch (a->filter) {
    case LITE_RESIZE_PREFER_FLOOR: return ceil(place - 0.5);
    case LITE_RESIZE_PREFER_CEIL: return floor(place + 0.5);
    case LITE_RESIZE_FLOOR: return floor(place);
    default: return ceil(place);
    }
}

/* NaN gives 0. */
static int32_t index_within(const axis *a, double index) {
    return (int32_t)(index >= a->length ? a->length - 1 : index > 0 ? index : 0);
}

static double weight_of(const axis *a, double index, double place) {
    const double d = fabs(index - place) * a->squeeze, c = a->cubic_a;
    if (a->excludes_outside && (index < 0 || index >= a->length)) return 0;
    if (a->filter == LITE_RESIZE_LINEAR) return d < 1 ? 1 - d : 0;
    if (d <= 1) return ((c + 2) * d - (c + 3)) * d * d + 1;
    return d < 2 ? c * (d - 1) * (d - 2) * (d - 2) : 0;
}

static void write_blend(const lite_call *call, const axis *a, size_t result, double place) {
    const lite_view *weights = &call->step->views[RESIZE_TAPS_WEIGHTS];
    const size_t taps = weights->shape[0], size = weights->shape[1];
    const double first = floor(place) + 1 - (double)(taps / 2);
    double total = 0;
    for (size_t tap = 0; tap < taps; tap++) total += weight_of(a, first + (double)tap, place);
    for (size_t tap = 0; tap < taps; tap++) {
        const double index = first + (double)tap;
        ((int32_t *)call->data[LITE_RESULT])[tap * size + result] = index_within(a, index);
        lite_set_real(call->data[RESIZE_TAPS_WEIGHTS], tap * size + result, weights->dtype,
                      weight_of(a, index, place) / (total ? total : 1));
    }
}

static void write_taps(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    axis a = *(const axis *)call->step->state;
    if (a.rule == LITE_RESIZE_CROP) {
        a.start = lite_real_at(call->data[LITE_INPUT], 0, LITE_FLOAT64);
        a.end = lite_real_at(call->data[LITE_INPUT], 1, LITE_FLOAT64);
    }
    uint8_t *is_inside = call->data[RESIZE_TAPS_IS_INSIDE];
    for (size_t result = begin; result < end; result++) {
        const double place = place_of(&a, result);
        if (is_inside) is_inside[result] = place >= 0 && place <= a.length - 1;
        if (call->data[RESIZE_TAPS_WEIGHTS])
            write_blend(call, &a, result, place);
        else
            ((int32_t *)call->data[LITE_RESULT])[result] = index_within(&a, nearest(&a, place));
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, call->step->views[LITE_RESULT].shape[1], write_taps);
    return LITE_OK;
}

/* Some rules are others, or leave each result where it is, as the asymmetric one then does. */
static lite_resize_rule plain_rule(const axis *a) {
    switch (a->rule) {
    case LITE_RESIZE_PYTORCH: return a->size > 1 ? LITE_RESIZE_HALF_PIXEL : LITE_RESIZE_ASYMMETRIC;
    case LITE_RESIZE_ALIGN_CORNERS: return a->size > 1 ? a->rule : LITE_RESIZE_ASYMMETRIC;
    case LITE_RESIZE_CENTRE: return a->grown != a->given ? a->rule : LITE_RESIZE_ASYMMETRIC;
    default: return a->rule;
    }
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    const int64_t *params = step->params;
    const lite_view *result = &step->views[LITE_RESULT];
    const bool blends = params[RESIZE_TAPS_FILTER] >= LITE_RESIZE_LINEAR;
    lite_status status =
        lite_require_presence(step, RESIZE_TAPS_WEIGHTS, blends, RESIZE_TAPS_FILTER);
    if (!status && !blends) status = lite_require_length(step, LITE_RESULT, 0, 1);
    if (status) return status;
    axis *a = lite_new_state(step, sizeof *a);
    if (!a) return lite_no_memory();
    *a = (axis){.rule = (lite_resize_rule)params[RESIZE_TAPS_RULE],
                .filter = (lite_resize_filter)params[RESIZE_TAPS_FILTER],
                .arithmetic = (lite_resize_arithmetic)params[RESIZE_TAPS_ARITHMETIC],
                .length = (double)params[RESIZE_TAPS_LENGTH],
                .size = (double)result->shape[1],
                .grown = lite_double_param(params[RESIZE_TAPS_FACTOR]) *
                         (double)params[RESIZE_TAPS_NUMERATOR],
                .given = (double)params[RESIZE_TAPS_DENOMINATOR],
                .end = 1,
                .cubic_a = lite_double_param(params[RESIZE_TAPS_CUBIC_A]),
                .excludes_outside = params[RESIZE_TAPS_EXCLUDES_OUTSIDE]};
    a->rule = plain_rule(a);
    a->squeeze = params[RESIZE_TAPS_ANTIALIAS] ? fmin(a->grown / a->given, 1) : 1;
    step->kernel = "resize_taps";
    step->work = lite_capped_product(lite_element_count(result), WORK_PER_TAP);
    return LITE_OK;
}

const lite_step_functions lite_resize_taps_step = {prepare, run};
