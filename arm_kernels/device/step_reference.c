/* The naive twin of each kind of step: one element of the result at a time. */
#include "device/step_cases.h"

#include <math.h>
#include <string.h>

typedef ptrdiff_t place[TEST_RANK];

static uint8_t *element(const test_view *view, const ptrdiff_t *at) {
    uint8_t *pointer = view->data;
    for (int i = 0; i < view->rank; i++) pointer += at[i] * view->strides[i];
    return pointer;
}

static double value(const test_step *step, int view, const ptrdiff_t *at) {
    return *(const float *)element(&step->views[view], at);
}

static ptrdiff_t length(const test_step *step, int view, int axis) {
    return (ptrdiff_t)step->views[view].shape[axis];
}

static double larger(double a, double b) { return isnan(a) || a > b ? a : b; }

static double elementwise(const test_step *step, const place at) {
    const double a = value(step, 1, at), b = value(step, 2, at), c = value(step, 3, at);
    switch (step->params[0]) {
    case LITE_OP_NEGATIVE: return -a;
    case LITE_OP_ABS: return fabs(a);
    case LITE_OP_FLOOR: return floor(a);
    case LITE_OP_SQRT: return sqrt(a);
    case LITE_OP_EXP: return exp(a);
    case LITE_OP_LOG: return log(a);
    case LITE_OP_TANH: return tanh(a);
    case LITE_OP_SIGMOID: return 1 / (1 + exp(-a));
    case LITE_OP_ERF: return erf(a);
    case LITE_OP_ADD: return a + b;
    case LITE_OP_SUBTRACT: return a - b;
    case LITE_OP_MULTIPLY: return a * b;
    case LITE_OP_DIVIDE: return a / b;
    case LITE_OP_POWER: return pow(a, b);
    case LITE_OP_MAXIMUM: return larger(a, b);
    case LITE_OP_MINIMUM: return -larger(-a, -b);
    case LITE_OP_LESS: return a < b;
    case LITE_OP_LESS_EQUAL: return a <= b;
    case LITE_OP_EQUAL: return a == b;
    case LITE_OP_NOT_EQUAL: return a != b;
    case LITE_OP_MULTIPLY_ADD: return a * b + c;
    case LITE_OP_WHERE: return a != 0 ? b : c;
    default: return a;
    }
}

static double reduce(const test_step *step, const place at) {
    double total = value(step, 1, at);
    for (ptrdiff_t i = 1; i < length(step, 1, 1); i++) {
        const double x = value(step, 1, (place){at[0], i, at[2]});
        const int64_t fold = step->params[0];
        total = fold == LITE_FOLD_SUM    ? total + x
                : fold == LITE_FOLD_PROD ? total * x
                : fold == LITE_FOLD_MAX  ? larger(total, x)
                                         : -larger(-total, -x);
    }
    return total;
}

static double gather(const test_step *step, const place at) {
    const ptrdiff_t index = *(const int32_t *)element(&step->views[2], at);
    return value(step, 1, (place){at[0], at[1], index < 0 ? index + length(step, 1, 2) : index});
}

static double matmul(const test_step *step, const place at) {
    double sum = step->view_count == 4 ? value(step, 3, (place){at[0], at[1], 0}) : 0;
    for (ptrdiff_t k = 0; k < length(step, 1, 2); k++)
        sum += value(step, 1, (place){at[0], at[1], k}) * value(step, 2, (place){at[0], k, at[2]});
    return sum;
}

static ptrdiff_t count_taps(const test_step *step) {
    return (ptrdiff_t)(step->params[0] * step->params[5] * step->params[10]);
}

/* Where a tap of the window at `window` falls, along D, H and W. */
static void locate_tap(const test_step *step, const ptrdiff_t *window, ptrdiff_t tap,
                       ptrdiff_t *position) {
    for (int axis = 2; axis >= 0; axis--) {
        const int64_t *p = step->params + 5 * axis;
        position[axis] = (ptrdiff_t)(window[axis] * p[1] + tap % p[0] * p[2] - p[3]);
        tap /= (ptrdiff_t)p[0];
    }
}

static double slide(const test_step *step, const place at) {
    const bool pools = step->kind == LITE_STEP_POOL,
               takes_max = pools && step->params[15] == LITE_POOL_MAX;
    double total = takes_max ? -INFINITY
                   : pools   ? 0
                             : value(step, 3, (place){0, 0, 0, 0, at[4]}),
           on_image = 0;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        place from = {at[0], 0, 0, 0, at[4]};
        locate_tap(step, at + 1, tap, from + 1);
        bool inside = true;
        for (int axis = 1; axis < 4; axis++)
            inside &= from[axis] >= 0 && from[axis] < length(step, 1, axis);
        if (!inside) continue;
        on_image++;
        if (step->kind == LITE_STEP_CONV) {
            const ptrdiff_t inputs = length(step, 2, 3), outputs = length(step, 2, 4),
                            group = at[4] / outputs;
            for (ptrdiff_t i = 0; i < inputs; i++) {
                from[4] = group * inputs + i;
                total += value(step, 1, from) *
                         value(step, 2, (place){0, group, tap, i, at[4] % outputs});
            }
        } else if (takes_max) {
            total = larger(total, value(step, 1, from));
        } else {
            total +=
                value(step, 1, from) * (pools ? 1 : value(step, 2, (place){0, 0, 0, tap, at[4]}));
        }
    }
    if (!pools || takes_max) return total;
    return total / (step->params[15] == LITE_POOL_MEAN ? on_image : (double)count_taps(step));
}

static double col2im(const test_step *step, const place at) {
    double sum = 0;
    for (ptrdiff_t tap = 0; tap < count_taps(step); tap++) {
        place column = {at[0], tap}, first;
        locate_tap(step, (place){0}, tap, first);
        bool lands = true;
        for (int axis = 0; axis < 3; axis++) {
            const ptrdiff_t distance = at[1 + axis] - first[axis],
                            stride = (ptrdiff_t)step->params[5 * axis + 1];
            column[2 + axis] = distance / stride;
            lands &= distance >= 0 && distance % stride == 0 &&
                     column[2 + axis] < length(step, 1, 2 + axis);
        }
        if (lands) sum += value(step, 1, column);
    }
    return sum;
}

static void normalize_row(const test_step *step, ptrdiff_t row) {
    const ptrdiff_t count = length(step, 0, 1);
    const bool is_softmax = step->kind == LITE_STEP_SOFTMAX;
    double mean = 0, total = 0, epsilon;
    memcpy(&epsilon, step->params, sizeof epsilon);
    for (ptrdiff_t i = 0; i < count; i++) mean += value(step, 1, (place){row, i}) / (double)count;
    for (ptrdiff_t i = 0; i < count; i++) {
        const double x = value(step, 1, (place){row, i}) - mean;
        total += is_softmax ? exp(x) : x * x / (double)count;
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        const double x = value(step, 1, (place){row, i}) - mean;
        *(float *)element(step->views, (place){row, i}) =
            (float)(is_softmax ? exp(x) / total
                               : x / sqrt(total + epsilon) * value(step, 2, (place){0, i}) +
                                     value(step, 3, (place){0, i}));
    }
}

void reference_step(const test_step *step) {
    static double (*const one_element[LITE_STEP_COUNT])(const test_step *, const place) = {
        [LITE_STEP_ELEMENTWISE] = elementwise,
        [LITE_STEP_REDUCE] = reduce,
        [LITE_STEP_GATHER] = gather,
        [LITE_STEP_MATMUL] = matmul,
        [LITE_STEP_CONV] = slide,
        [LITE_STEP_DEPTHWISE] = slide,
        [LITE_STEP_POOL] = slide,
        [LITE_STEP_COL2IM] = col2im,
    };
    if (!one_element[step->kind]) {
        for (ptrdiff_t row = 0; row < length(step, 0, 0); row++) normalize_row(step, row);
        return;
    }
    place at = {0};
    for (int axis = 0; axis >= 0;) {
        *(float *)element(step->views, at) = (float)one_element[step->kind](step, at);
        for (axis = step->views->rank - 1; axis >= 0 && ++at[axis] == length(step, 0, axis); axis--)
            at[axis] = 0;
    }
}
