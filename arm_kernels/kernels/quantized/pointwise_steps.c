/* The quantised steps whose result comes from the same place in each source, with any strides. */
#include "kernels/quantized/rows.h"

#include <float.h>
#include <string.h>

enum { STRIP_BYTES = 4096, LONG_COPY = 8 /* bytes, which repay a call */ };

typedef struct {
    lite_loops loops;
    const lite_qrow_functions *kernel;
    lite_qrow_settings settings;
    int operands;
    bool converts; /* so the scale and the zero point are views */
    size_t strip, strips, rows, row_blocks;
} pointwise;

static void copy_strided(uint8_t *dst, ptrdiff_t dst_stride, const uint8_t *src,
                         ptrdiff_t src_stride, size_t count, size_t width) {
    if (width == 1 && !src_stride && dst_stride == 1)
        memset(dst, *src, count);
    else if (count * width >= LONG_COPY && dst_stride == src_stride &&
             dst_stride == (ptrdiff_t)width)
        memcpy(dst, src, count * width);
    else if (width == 1)
        for (size_t i = 0; i < count; i++)
            dst[lite_offset(i, dst_stride)] = src[lite_offset(i, src_stride)];
    else
        for (size_t i = 0; i < count; i++)
            memcpy(dst + lite_offset(i, dst_stride), src + lite_offset(i, src_stride),
                   sizeof(float));
}

/* Short rows are taken several at a time. */
typedef struct {
    size_t rows, length;
} strip_shape;

/* Where a view that is not dense over the strip is gathered. */
typedef struct {
    uint8_t elements[STRIP_BYTES];
    const uint8_t *source; /* of the `count` elements that it holds, if every row repeats them */
    size_t count;
} strip_buffer;

static bool is_dense_over(strip_shape strip, const ptrdiff_t *strides, size_t width) {
    return strides[0] == (ptrdiff_t)width &&
           (strip.rows == 1 || strides[1] == lite_offset(strip.length, strides[0]));
}

static void gather(strip_buffer *buffer, const uint8_t *src, strip_shape strip,
                   const ptrdiff_t *strides, size_t width) {
    const size_t count = strip.rows * strip.length;
    if (buffer->source == src && buffer->count >= count) return;
    for (size_t row = 0; row < strip.rows; row++)
        copy_strided(buffer->elements + row * strip.length * width, (ptrdiff_t)width,
                     src + lite_offset(row, strides[1]), strides[0], strip.length, width);
    buffer->source = strides[1] ? NULL : src;
    buffer->count = count;
}

static void run_strip(const lite_program_step *step, uint8_t *const *at, strip_shape strip,
                      strip_buffer *buffers) {
    const pointwise *p = step->state;
    uint8_t *dense[3] = {NULL};
    for (int v = 0; v <= p->operands; v++) {
        const size_t width = step->views[v].element_bytes;
        dense[v] = is_dense_over(strip, p->loops.strides[v], width) ? at[v] : buffers[v].elements;
        if (v != LITE_RESULT && dense[v] != at[v])
            gather(&buffers[v], at[v], strip, p->loops.strides[v], width);
    }
    lite_qrow_settings settings = p->settings;
    if (p->converts) {
        const int bytes = settings.op == LITE_QROW_QUANTIZE ? LITE_RESULT : LITE_INPUT;
        settings.scale = lite_load_float(at[CONVERSION_SCALE]);
        settings.a_levels = lite_levels_of(step, bytes, *at[CONVERSION_ZERO]);
        settings.result_levels = settings.a_levels; /* only the view of bytes has any */
    }
    settings.table = at[LOOKUP_TABLE];
    p->kernel->row(dense[LITE_RESULT], dense[LITE_INPUT], dense[QARITHMETIC_OTHER],
                   strip.rows * strip.length, &settings);
    const size_t width = step->views[LITE_RESULT].element_bytes;
    const ptrdiff_t *strides = p->loops.strides[LITE_RESULT];
    for (size_t row = 0; dense[LITE_RESULT] != at[LITE_RESULT] && row < strip.rows; row++)
        copy_strided(at[LITE_RESULT] + lite_offset(row, strides[1]), strides[0],
                     dense[LITE_RESULT] + row * strip.length * width, (ptrdiff_t)width,
                     strip.length, width);
}

static void run_blocks(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const pointwise *p = call->step->state;
    const lite_loops *loops = &p->loops;
    strip_buffer buffers[3];
    for (int v = 0; v < 3; v++) buffers[v].source = NULL;
    for (size_t item = begin; item < end; item++) {
        const size_t first = item % p->strips * p->strip, block = item / p->strips;
        const size_t first_row = block % p->row_blocks * p->rows;
        uint8_t *at[CONVERSION_ZERO + 1] = {[LOOKUP_TABLE] = call->data[LOOKUP_TABLE]};
        lite_loops_seek(loops, 2, block / p->row_blocks, call->data, at);
        for (int v = 0; v < loops->views; v++)
            at[v] += lite_offset(first, loops->strides[v][0]) +
                     lite_offset(first_row, loops->strides[v][1]);
        const strip_shape strip = {lite_min(p->rows, loops->shape[1] - first_row),
                                   lite_min(p->strip, loops->shape[0] - first)};
        run_strip(call->step, at, strip, buffers);
    }
}

static bool grid_varies(const pointwise *p, int axis) {
    return p->converts &&
           (p->loops.strides[CONVERSION_SCALE][axis] || p->loops.strides[CONVERSION_ZERO][axis]);
}

static lite_status run(const lite_call *call) {
    const pointwise *p = call->step->state;
    lite_call_loop(call, lite_loops_count(&p->loops, 2) * p->row_blocks * p->strips, run_blocks);
    return LITE_OK;
}

static lite_status plan(lite_program_step *step, const lite_context *context,
                        lite_qrow_settings settings) {
    pointwise *p = lite_new_state(step, sizeof *p);
    if (!p) return lite_no_memory();
    const bool suits_widest = settings.op != LITE_QROW_LOOK_UP || lite_cpu_has("avx512vbmi");
    p->kernel = lite_choose_kernel_for(step, context, "qrows", suits_widest ? SIZE_MAX : 0);
    p->settings = settings;
    p->converts = settings.op == LITE_QROW_QUANTIZE || settings.op == LITE_QROW_DEQUANTIZE;
    p->operands = p->converts || settings.op == LITE_QROW_LOOK_UP ? 1 : 2;
    lite_loops_init(&p->loops, step->views, p->converts ? step->view_count : 1 + p->operands);
    p->strip = grid_varies(p, 0) ? 1 : STRIP_BYTES / (p->converts ? sizeof(float) : 1);
    p->strips = lite_divide_up(p->loops.shape[0], p->strip);
    p->rows = grid_varies(p, 1) ? 1 : lite_max(p->strip / p->loops.shape[0], 1);
    p->row_blocks = lite_divide_up(p->loops.shape[1], p->rows);
    step->work = lite_capped_product(lite_element_count(step->views), sizeof(float));
    return LITE_OK;
}

/* Whether one known scale takes every subnormal to the zero point, as flushing would. */
static bool rounds_subnormals_away(const lite_view *scale) {
    for (int i = 0; i < scale->rank; i++)
        if (scale->shape[i] > 1 && scale->strides[i]) return false;
    return scale->constant && lite_load_float(scale->constant) >= 2 * FLT_MIN;
}

static lite_status prepare_quantize(lite_program_step *step, const lite_context *context) {
    if (rounds_subnormals_away(&step->views[CONVERSION_SCALE]))
        step->float_mode = LITE_FLUSH_SUBNORMALS;
    return plan(step, context, (lite_qrow_settings){.op = LITE_QROW_QUANTIZE});
}

static lite_status prepare_dequantize(lite_program_step *step, const lite_context *context) {
    return plan(step, context, (lite_qrow_settings){.op = LITE_QROW_DEQUANTIZE});
}

static lite_status prepare_lookup(lite_program_step *step, const lite_context *context) {
    const lite_status status = lite_require_length(step, LOOKUP_TABLE, 0, UINT8_MAX + 1);
    return status ? status : plan(step, context, (lite_qrow_settings){.op = LITE_QROW_LOOK_UP});
}

static float multiplier_in(const lite_program_step *step, int param) {
    return lite_finite_multiplier(lite_float_param(step->params[param]));
}

static lite_status prepare_arithmetic(lite_program_step *step, const lite_context *context) {
    const bool adds = step->kind->functions == &lite_qadd_step;
    lite_qrow_settings s = {
        .op = adds ? LITE_QROW_ADD : LITE_QROW_MULTIPLY,
        .result_levels = lite_levels_of(step, LITE_RESULT, step->params[QARITHMETIC_RESULT_ZERO]),
        .a_levels = lite_levels_of(step, LITE_INPUT, step->params[QARITHMETIC_INPUT_ZERO]),
        .b_levels = lite_levels_of(step, QARITHMETIC_OTHER, step->params[QARITHMETIC_OTHER_ZERO]),
        .scale = multiplier_in(step, QARITHMETIC_MULTIPLIER),
        .b_scale = adds ? multiplier_in(step, QADD_OTHER_MULTIPLIER) : 0};
    const lite_status status =
        lite_limit_levels(&s.result_levels, step, QARITHMETIC_LOW, QARITHMETIC_HIGH);
    return status ? status : plan(step, context, s);
}

const lite_step_functions lite_quantize_step = {prepare_quantize, run};
const lite_step_functions lite_dequantize_step = {prepare_dequantize, run};
const lite_step_functions lite_lookup_step = {prepare_lookup, run};
const lite_step_functions lite_qadd_step = {prepare_arithmetic, run};
const lite_step_functions lite_qmultiply_step = {prepare_arithmetic, run};
