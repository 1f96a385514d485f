/* Steps that slide a window over each channel by itself. Views: the result and the input, NDHWC
 * with dense channels. Parameters: the window.
 *
 * Depthwise convolution also has dense weights [1, 1, 1, taps, C] and a bias [1, 1, 1, 1, C].
 * Pooling has one more parameter, a lite_pooling. Padding is skipped, so it is never read. */
#include "kernels/gemm/epilogue.h"
#include "kernels/window/taps.h"
#include "kernels/window/window.h"

extern const lite_step_functions lite_pool_step;

enum { RESULT, INPUT, WEIGHTS, BIAS, RESIDUAL };

typedef struct {
    const lite_tap_functions *kernel;
    lite_window window;
    lite_tap_mode mode;
    bool counts_padding, has_epilogue;
    lite_epilogue epilogue;
    lite_range interior; /* of the windows along W, those that lie wholly on the image */
} sliding;

/* Lists the taps that fall on the image, for the window at `out` along D, H and W. */
static size_t list_taps(const lite_call *call, const ptrdiff_t out[3], lite_tap *taps) {
    const sliding *s = call->step->state;
    const lite_window_axis *axes = s->window.axes;
    const lite_view *input = &call->step->views[INPUT];
    const lite_range zs = lite_window_taps(&axes[0], out[0]),
                     ys = lite_window_taps(&axes[1], out[1]);
    const lite_range xs = lite_window_taps(&axes[2], out[2]);
    lite_tap *next = taps;
    for (ptrdiff_t z = zs.begin; z < zs.end; z++)
        for (ptrdiff_t y = ys.begin; y < ys.end; y++)
            for (ptrdiff_t x = xs.begin; x < xs.end; x++, next++) {
                next->offset = lite_window_position(&axes[0], out[0], z) * input->strides[LITE_D] +
                               lite_window_position(&axes[1], out[1], y) * input->strides[LITE_H] +
                               lite_window_position(&axes[2], out[2], x) * input->strides[LITE_W];
                const size_t tap = (size_t)((z * axes[1].size + y) * axes[2].size + x);
                if (s->mode == LITE_TAPS_WEIGHTED)
                    next->weights = (const float *)call->data[WEIGHTS] + tap * input->shape[LITE_C];
            }
    return (size_t)(next - taps);
}

/* A window may reach past the padding, if the result's size was rounded up. That never counts. */
static size_t padded_taps(const lite_window *window, const ptrdiff_t out[3]) {
    size_t count = 1;
    for (int i = 0; i < 3; i++) {
        const lite_window_axis *axis = &window->axes[i];
        count *=
            (size_t)lite_range_within(lite_window_position(axis, out[i], 0), axis->dilation,
                                      axis->size, -axis->pad_before, axis->in + axis->pad_after)
                .end;
    }
    return count;
}

static void slide_rows(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const sliding *s = call->step->state;
    const lite_view *result = &call->step->views[RESULT], *input = &call->step->views[INPUT];
    const size_t height = result->shape[LITE_H], depth = result->shape[LITE_D];
    lite_tap *taps = (lite_tap *)lite_worker_scratch(call, worker);
    lite_tap_run run = {s->mode,
                        taps,
                        .channels = result->shape[LITE_C],
                        .src_stride = s->window.axes[2].stride * input->strides[LITE_W],
                        .dst_stride = result->strides[LITE_W],
                        .bias = (const float *)call->data[BIAS],
                        .epilogue = s->has_epilogue ? &s->epilogue : NULL};
    const ptrdiff_t *other = call->step->views[RESIDUAL].strides;
    run.residual_stride = other[LITE_W];
    for (size_t row = begin; row < end; row++) {
        const size_t n = row / height / depth;
        ptrdiff_t out[3] = {(ptrdiff_t)(row / height % depth), (ptrdiff_t)(row % height), 0};
        run.src = call->data[INPUT] + lite_step(n, input->strides[LITE_N]);
        for (; out[2] < s->window.axes[2].out; out[2] += (ptrdiff_t)run.pixels) {
            run.pixels =
                out[2] == s->interior.begin ? lite_max((size_t)(s->interior.end - out[2]), 1) : 1;
            run.tap_count = list_taps(call, out, taps);
            run.divisor = (float)(s->counts_padding ? padded_taps(&s->window, out) : run.tap_count);
            run.dst = call->data[RESULT] + lite_step(n, result->strides[LITE_N]) +
                      out[0] * result->strides[LITE_D] + out[1] * result->strides[LITE_H] +
                      out[2] * result->strides[LITE_W];
            if (s->epilogue.residual)
                run.residual = call->data[RESIDUAL] + lite_step(n, other[LITE_N]) +
                               out[0] * other[LITE_D] + out[1] * other[LITE_H] +
                               out[2] * other[LITE_W];
            s->kernel->combine(&run);
        }
    }
}

static lite_status run(const lite_call *call) {
    const size_t *shape = call->step->views[RESULT].shape;
    lite_call_loop(call, shape[LITE_N] * shape[LITE_D] * shape[LITE_H], slide_rows);
    return LITE_OK;
}

static bool holds_per_channel(const lite_view *view, size_t rows, size_t channels) {
    return lite_view_is_dense(view) && view->shape[LITE_C] == channels &&
           lite_view_count(view) / channels == rows;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[RESULT], *input = &step->views[INPUT];
    const bool pools = step->functions == &lite_pool_step;
    const size_t channels = result->shape[LITE_C];
    sliding *s = lite_new_state(step, sizeof *s);
    if (!s) return lite_no_memory();
    const lite_epilogue *e = &s->epilogue;
    if (!pools && (step->param_count != (size_t)LITE_WINDOW_PARAMS + LITE_EPILOGUE_PARAMS ||
                   !lite_epilogue_init(&s->epilogue, step->params + LITE_WINDOW_PARAMS)))
        return lite_malformed("a depthwise step has a bad epilogue");
    s->has_epilogue = !pools && (e->activation || e->residual || e->gain != 1 || e->offset != 0);
    if (!lite_step_has(step,
                       pools         ? 2
                       : e->residual ? 5
                                     : 4,
                       5, (size_t)LITE_WINDOW_PARAMS + (pools ? 1 : LITE_EPILOGUE_PARAMS)) ||
        (e->residual && (!lite_same_shape(result, &step->views[RESIDUAL]) ||
                         !lite_has_dense_channels(&step->views[RESIDUAL]))) ||
        !lite_window_init(&s->window, step->params, input->shape + LITE_D,
                          result->shape + LITE_D) ||
        input->shape[LITE_N] != result->shape[LITE_N] || input->shape[LITE_C] != channels ||
        !lite_has_dense_channels(input) || !lite_has_dense_channels(result) ||
        (pools ? (uint64_t)step->params[LITE_WINDOW_PARAMS] >= LITE_POOL_COUNT
               : !holds_per_channel(&step->views[WEIGHTS], s->window.taps, channels) ||
                     !holds_per_channel(&step->views[BIAS], 1, channels)))
        return lite_malformed("a pooling or depthwise step has the wrong views or window");
    const int64_t pooling = pools ? step->params[LITE_WINDOW_PARAMS] : -1;
    s->mode = !pools                     ? LITE_TAPS_WEIGHTED
              : pooling == LITE_POOL_MAX ? LITE_TAPS_MAX
                                         : LITE_TAPS_MEAN;
    s->counts_padding = pooling == LITE_POOL_MEAN_WITH_PADDING;
    const lite_window_axis *w = &s->window.axes[2];
    s->interior = lite_range_within(-w->pad_before, w->stride, w->out, 0,
                                    w->in - (w->size - 1) * w->dilation);
    s->kernel = lite_choose_kernel(step, context, "window");
    step->worker_scratch = s->window.taps * sizeof(lite_tap);
    step->work = lite_work(lite_view_count(result), s->window.taps + sizeof(float));
    return LITE_OK;
}

const lite_step_functions lite_depthwise_step = {prepare, run}, lite_pool_step = {prepare, run};
