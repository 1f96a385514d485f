/* Views: the result and the input, of one shape. Parameters: their lite_number_types. */
#include "kernels/numbers/dense_casts.h"
#include "kernels/numbers/numbers.h"

enum { RESULT, INPUT };
enum { PIECE = 8192 };

typedef struct {
    lite_loops loops;
    lite_number_type to, from, other;
    size_t (*dense)(lite_number_type other, void *dst, const void *src, size_t count); /* or NULL */
} cast;

static void cast_pieces(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const cast *c = call->step->state;
    const ptrdiff_t dst_stride = c->loops.strides[RESULT][0],
                    src_stride = c->loops.strides[INPUT][0];
    lite_numbers strip;
    for (size_t piece = begin; piece < end; piece++) {
        uint8_t *at[2];
        const size_t count = lite_seek_piece(call, PIECE, piece, at);
        size_t i = c->dense ? c->dense(c->other, at[RESULT], at[INPUT], count) : 0;
        for (; i < count; i += LITE_NUMBER_STRIP) {
            const size_t length = lite_min(count - i, LITE_NUMBER_STRIP);
            lite_read_numbers(&strip, c->from, at[INPUT] + lite_step(i, src_stride), src_stride,
                              length);
            lite_convert_numbers(&strip, c->from, c->to, length);
            lite_write_numbers(&strip, c->to, at[RESULT] + lite_step(i, dst_stride), dst_stride,
                               length);
        }
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, lite_piece_count(call->step->state, PIECE), cast_pieces);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *views = step->views;
    if (step->view_count != 2 || step->param_count != 2 || !lite_same_shape(views, &views[INPUT]) ||
        !lite_view_has_type(views, step->params[RESULT]) ||
        !lite_view_has_type(&views[INPUT], step->params[INPUT]))
        return lite_malformed("a cast has the wrong views or types");
    cast *c = lite_new_state(step, sizeof *c);
    if (!c) return lite_no_memory();
    lite_loops_init(&c->loops, views, 2);
    c->to = (lite_number_type)step->params[RESULT], c->from = (lite_number_type)step->params[INPUT];
    c->other = c->to == LITE_NUMBER_FLOAT32 ? c->from : c->to;
    const lite_cast_functions *kernel = lite_choose_kernel(step, context, "cast");
    bool is_usual = c->other == LITE_NUMBER_UINT8 || c->other == LITE_NUMBER_INT32 ||
                    c->other == LITE_NUMBER_INT64;
    for (int v = 0; v < 2; v++)
        is_usual &= c->loops.strides[v][0] == (ptrdiff_t)views[v].element_bytes;
    if (is_usual && c->to == LITE_NUMBER_FLOAT32) c->dense = kernel->to_floats;
    if (is_usual && c->from == LITE_NUMBER_FLOAT32) c->dense = kernel->from_floats;
    step->work = lite_work(lite_view_count(views), c->dense ? sizeof(float) : 8 * sizeof(float));
    return LITE_OK;
}

const lite_step_functions lite_cast_step = {prepare, run};
