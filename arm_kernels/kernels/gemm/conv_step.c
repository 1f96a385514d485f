/* Convolution as an indirect GEMM, with one problem for each group.
 *
 * Views: the result and the input, NDHWC with dense channels; weights [1, groups, taps, inputs,
 * outputs] with any strides; and a dense bias of one value for each output. Parameters: the window.
 */
#include "kernels/gemm/activations.h"
#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/gemm.h"
#include "kernels/window/window.h"
#include "simd/partial.h"

enum { RESULT, INPUT, WEIGHTS, BIAS, RESIDUAL };
enum { GROUPS = 1, TAPS, INPUTS, OUTPUTS };

typedef struct {
    lite_gemm gemm;
    lite_window window;
    lite_epilogue epilogue;
    bool has_scales, is_staged;
    lite_view input; /* with dense channels */
    size_t staging_offset;
    float zeros[]; /* what taps in the padding read */
} conv;

static void point_at_taps(const conv *c, const lite_view *input, const uint8_t *image,
                          const ptrdiff_t out[3], const float **pointers) {
    const lite_window_axis *d = &c->window.axes[0], *h = d + 1, *w = d + 2;
    const size_t step = c->gemm.kernel->tile_rows;
    for (ptrdiff_t i = 0; i < d->size; i++)
        for (ptrdiff_t j = 0; j < h->size; j++) {
            const ptrdiff_t z = lite_window_position(d, out[0], i),
                            y = lite_window_position(h, out[1], j);
            const bool on_image = (size_t)z < (size_t)d->in && (size_t)y < (size_t)h->in;
            const ptrdiff_t row =
                on_image ? z * input->strides[LITE_D] + y * input->strides[LITE_H] : 0;
            ptrdiff_t x = lite_window_position(w, out[2], 0);
            for (ptrdiff_t k = 0; k < w->size; k++, x += w->dilation, pointers += step)
                *pointers = on_image && (size_t)x < (size_t)w->in
                                ? (const float *)(image + row + x * input->strides[LITE_W])
                                : c->zeros;
        }
}

static void locate_rows(const lite_call *call, const lite_gemm_rows *rows) {
    const conv *c = call->step->state;
    const lite_view *result = &call->step->views[RESULT], *input = &c->input;
    const uint8_t *src = call->data[INPUT] + rows->problem * c->gemm.depth * sizeof(float);
    uint8_t *dst = call->data[RESULT] + rows->problem * c->gemm.n * sizeof(float);
    ptrdiff_t at[4]; /* N, D, H, W */
    for (size_t axis = 4, rest = rows->first; axis--; rest /= result->shape[axis])
        at[axis] = (ptrdiff_t)(rest % result->shape[axis]);
    const float **pointers = rows->a;
    const size_t height = c->gemm.kernel->tile_rows;
    for (size_t i = 0, in_tile = 0; i < rows->count; i++) {
        point_at_taps(c, input, src + at[LITE_N] * input->strides[LITE_N], at + LITE_D,
                      pointers + in_tile);
        rows->c[i] = dst;
        for (int axis = 0; axis < 4; axis++) rows->c[i] += at[axis] * result->strides[axis];
        for (int axis = LITE_W; ++at[axis] == (ptrdiff_t)result->shape[axis] && axis; axis--)
            at[axis] = 0;
        if (++in_tile == height) in_tile = 0, pointers += height * c->gemm.taps;
    }
}

static lite_gemm_weights locate_weights(const lite_call *call, size_t group) {
    const lite_view *weights = &call->step->views[WEIGHTS];
    return (lite_gemm_weights){call->data[WEIGHTS] + lite_step(group, weights->strides[GROUPS])};
}

static float *pixel_of(const lite_call *call, int view, size_t pixel) {
    const lite_view *image = &call->step->views[view];
    uint8_t *at = call->data[view];
    for (int axis = LITE_W; axis >= 0; pixel /= image->shape[axis--])
        at += lite_step(pixel % image->shape[axis], image->strides[axis]);
    return (float *)at;
}

static void finish_pixels(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const conv *c = call->step->state;
    const lite_epilogue *e = &c->epilogue;
    const size_t channels = call->step->views[RESULT].shape[LITE_C];
    const float *bias = (const float *)call->data[BIAS],
                *scales = (const float *)call->data[call->step->view_count - 1];
    for (size_t pixel = begin; pixel < end; pixel++) {
        float *dst = pixel_of(call, RESULT, pixel);
        const float *other = e->residual ? pixel_of(call, RESIDUAL, pixel) : dst;
        for (size_t i = 0; i < channels; i += VF32_COUNT) {
            const vf32 added = vf32_load_first(other + i, channels - i, 0);
            vf32 x = vf32_load_first(dst + i, channels - i, 0);
            if (c->has_scales) x *= vf32_load_first(scales + i, channels - i, 0);
            x += vf32_load_first(bias + i, channels - i, 0);
            if (e->residual == LITE_RESIDUAL_BEFORE) x += added;
            x = vf32_activate(x, e->activation, vf32_splat(e->a), vf32_splat(e->b));
            x = x * e->gain + e->offset;
            if (e->residual == LITE_RESIDUAL_AFTER) x += added;
            vf32_store_first(dst + i, x, channels - i);
        }
    }
}

static lite_status run(const lite_call *call) {
    const conv *c = call->step->state;
    const lite_view *input = &call->step->views[INPUT];
    lite_call staged = *call;
    if (c->is_staged) {
        float *dst = (float *)(staged.data[INPUT] = call->shared_scratch + c->staging_offset);
        for (size_t pixel = 0; pixel < lite_view_count(input) / input->shape[LITE_C]; pixel++) {
            const uint8_t *src = (const uint8_t *)pixel_of(call, INPUT, pixel);
            for (size_t i = 0; i < input->shape[LITE_C]; i++)
                *dst++ = *(const float *)(src + lite_step(i, input->strides[LITE_C]));
        }
    }
    lite_gemm_run(&staged);
    lite_call_loop(call, c->gemm.m, finish_pixels);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[RESULT], *input = &step->views[INPUT];
    const lite_view *weights = &step->views[WEIGHTS], *bias = &step->views[BIAS];
    const size_t groups = weights->shape[GROUPS], channels = result->shape[LITE_C];
    lite_window window;
    lite_epilogue e;
    if (step->param_count != (size_t)LITE_WINDOW_PARAMS + LITE_EPILOGUE_PARAMS ||
        !lite_epilogue_init(&e, step->params + LITE_WINDOW_PARAMS))
        return lite_malformed("a convolution has a bad epilogue");
    const int required = e.residual ? 5 : 4;
    const bool has_scales = step->view_count > required;
    const lite_view *scales = &step->views[required], *residual = &step->views[RESIDUAL];
    if (!lite_step_has(step, required + has_scales, 5, step->param_count) ||
        (has_scales && (!lite_view_is_dense(scales) || lite_view_count(scales) != channels)) ||
        (e.residual &&
         (!lite_same_shape(result, residual) || !lite_has_dense_channels(residual))) ||
        !lite_view_count(weights) || !lite_view_count(input) ||
        !lite_window_init(&window, step->params, input->shape + LITE_D, result->shape + LITE_D) ||
        input->shape[LITE_N] != result->shape[LITE_N] || !lite_has_dense_channels(result) ||
        weights->shape[TAPS] != window.taps ||
        groups * weights->shape[INPUTS] != input->shape[LITE_C] ||
        groups * weights->shape[OUTPUTS] != channels || !lite_view_is_dense(bias) ||
        lite_view_count(bias) != channels)
        return lite_malformed("a convolution has the wrong views or window");
    conv *c = lite_new_state(step, sizeof *c + weights->shape[INPUTS] * sizeof(float));
    if (!c) return lite_no_memory();
    c->window = window, c->epilogue = e, c->has_scales = has_scales, c->input = *input;
    c->is_staged = !lite_has_dense_channels(input);
    size_t bytes = sizeof(float);
    for (int axis = LITE_C; c->is_staged && axis >= 0; bytes *= input->shape[axis--])
        c->input.strides[axis] = (ptrdiff_t)bytes;
    c->gemm =
        (lite_gemm){groups,
                    lite_view_count(result) / channels,
                    weights->shape[OUTPUTS],
                    window.taps,
                    weights->shape[INPUTS],
                    {weights->strides[TAPS], weights->strides[INPUTS], weights->strides[OUTPUTS]},
                    locate_rows,
                    locate_weights};
    const lite_status status = lite_gemm_prepare(step, context);
    c->staging_offset = step->shared_scratch;
    step->shared_scratch += bytes;
    return status;
}

const lite_step_functions lite_conv_step = {prepare, run};
