#include "kernels/common/packing.h"

#include "kernels/layout/plan.h"
#include "kernels/numbers/casts.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uintptr_t elements, dtype;
    ptrdiff_t strides[LITE_STEP_MAX_RANK]; /* from the last axis, so that the rank is left out */
} view_key;

static view_key key_of(const lite_view *view) {
    view_key key = {.elements = (uintptr_t)view->constant, .dtype = view->dtype};
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1) key.strides[view->rank - 1 - axis] = view->strides[axis];
    return key;
}

/* Floats for all the halves that the view spans, or NULL. The caller frees them. */
static uint8_t *widened(const lite_view *view, uint8_t **first_element) {
    const lite_extent extent =
        lite_view_extent(view->rank, view->shape, view->strides, view->element_bytes);
    const size_t count = (size_t)(extent.end - extent.begin) / view->element_bytes;
    uint8_t *floats = lite_allocate(count * sizeof(float));
    if (!floats) return NULL;
    const lite_cast_functions *casts =
        lite_kernel_next(&(lite_kernel_cursor){0}, "cast")->functions;
    casts->cast(LITE_FLOAT32, LITE_FLOAT16, floats, view->constant + extent.begin, count);
    *first_element = floats - 2 * extent.begin;
    return floats;
}

static lite_status pack_constants(const lite_packing *p, const lite_program_step *step,
                                  uint8_t *whole) {
    uint8_t *data[LITE_STEP_MAX_VIEWS] = {0}, *floats = NULL;
    data[p->weights] = (uint8_t *)step->views[p->weights].constant;
    data[p->companion] = (uint8_t *)step->views[p->companion].constant;
    if (lite_widens_weights(step, p->weights) &&
        !(floats = widened(&step->views[p->weights], &data[p->weights])))
        return lite_no_memory();
    for (size_t part = 0; part < p->parts; part++) p->pack(step, data, part, whole);
    free(floats);
    return LITE_OK;
}

lite_status lite_packing_prepare(lite_packing *p, lite_program_step *step, const void *form,
                                 size_t form_bytes) {
    if (p->bytes > PTRDIFF_MAX / 2) return lite_no_memory();
    if (!lite_is_constant(step, p->weights, p->companion)) {
        if (lite_widens_weights(step, p->weights)) return lite_refuse_widening(step, p->weights);
        step->shared_scratch = p->bytes;
        return LITE_OK;
    }
    const lite_view *weights = &step->views[p->weights], *companion = &step->views[p->companion];
    struct {
        view_key weights, companion;
        uintptr_t pack, form[16];
    } key = {key_of(weights), key_of(companion), (uintptr_t)p->pack};
    assert(form_bytes <= sizeof key.form);
    memcpy(key.form, form, form_bytes);
    bool is_new;
    uint8_t *whole = lite_packed_weights(step, &key, sizeof key, p->bytes, &is_new);
    if (!whole) return lite_no_memory();
    p->constant = whole;
    step->packed_views = 1u << p->weights | 1u << p->companion;
    return is_new ? pack_constants(p, step, whole) : LITE_OK;
}

typedef struct {
    const lite_packing *packing;
    const lite_call *call;
} packing_loop;

static void pack_parts(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const packing_loop *loop = argument;
    for (size_t part = begin; part < end; part++)
        loop->packing->pack(loop->call->step, loop->call->data, part, loop->call->shared_scratch);
}

void lite_pack_unless_constant(const lite_packing *p, const lite_call *call) {
    if (p->constant) return;
    lite_job_loop(call->job, p->parts, p->bytes, pack_parts, &(packing_loop){p, call});
}
