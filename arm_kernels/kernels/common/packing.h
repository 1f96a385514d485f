/* Weights in a kernel's own form. Constant ones are packed at load, once for all the steps that
 * want them alike. Others are packed into the shared scratch at the start of each run. */
#pragma once

#include "program/step.h"

typedef struct {
    int weights, companion; /* views: the second, such as scales, is packed in and may be absent */
    size_t bytes, parts;
    /* Packs one part into its place in the whole. `data` has each view's first element. */
    void (*pack)(const lite_program_step *step, uint8_t *const *data, size_t part, uint8_t *whole);
    const uint8_t *constant; /* set by lite_packing_prepare(), or left NULL */
} lite_packing;

static inline bool lite_is_constant(const lite_program_step *step, int weights, int companion) {
    return step->views[weights].constant &&
           (step->views[companion].constant || !lite_has_view(step, companion));
}

/* Constant weights of an fp32 step may be held as halves. `pack` then gets a widened copy. */
static inline bool lite_widens_weights(const lite_program_step *step, int weights) {
    return step->views[weights].dtype == LITE_FLOAT16 &&
           step->views[LITE_RESULT].dtype == LITE_FLOAT32;
}

static inline lite_status lite_refuse_widening(const lite_program_step *step, int weights) {
    return lite_refuse_view(step, weights, "is float16, but is not packed at load");
}

/* The stride that `pack` sees along an axis. */
static inline ptrdiff_t lite_packed_stride(const lite_program_step *step, int weights, int axis) {
    const lite_view *view = &step->views[weights];
    if (!lite_widens_weights(step, weights)) return view->strides[axis];
    return view->shape[axis] > 1 ? 2 * view->strides[axis] : 0;
}

/* `form` has no padding, and holds all that the result depends on, lengths included, other than
 * `pack` and the views' elements, dtypes and strides. */
lite_status lite_packing_prepare(lite_packing *packing, lite_program_step *step, const void *form,
                                 size_t form_bytes);
void lite_pack_unless_constant(const lite_packing *packing, const lite_call *call);

static inline const uint8_t *lite_packed(const lite_packing *packing, const lite_call *call) {
    return packing->constant ? packing->constant : call->shared_scratch;
}
