/* Checks a copy's views, and makes its plan. */
#include "kernels/layout/plan.h"

#include <stdlib.h>

lite_extent lite_view_extent(int rank, const size_t *shape, const ptrdiff_t *strides,
                             size_t element_bytes) {
    lite_extent extent = {0, (ptrdiff_t)element_bytes};
    for (int i = 0; i < rank; i++) {
        const ptrdiff_t reach = lite_offset(shape[i] - 1, strides[i]);
        *(reach < 0 ? &extent.begin : &extent.end) += reach;
    }
    return extent;
}

lite_status lite_check_disjoint(const void *src, lite_extent src_extent, const void *dst,
                                lite_extent dst_extent) {
    const uintptr_t from = (uintptr_t)src, to = (uintptr_t)dst;
    if (from + (uintptr_t)src_extent.begin < to + (uintptr_t)dst_extent.end &&
        to + (uintptr_t)dst_extent.begin < from + (uintptr_t)src_extent.end)
        return lite_fail(LITE_OVERLAP, "the source and the destination overlap");
    return LITE_OK;
}

static lite_status measure(lite_copy_plan *plan, const lite_copy_desc *desc) {
    if (desc->rank < 0 || desc->rank > LITE_MAX_RANK)
        return lite_fail(LITE_INVALID_ARGUMENT, "rank must be 0 to %d, not %d", LITE_MAX_RANK,
                         desc->rank);
    if (desc->padding && (!desc->rank || !desc->shape[desc->rank - 1]))
        return lite_fail(LITE_INVALID_ARGUMENT, "padding needs a last axis that is not empty");
    size_t written[LITE_MAX_RANK], bytes = desc->element_bytes;
    bool overflows = false, empty = !bytes;
    for (int i = 0; i < desc->rank; i++) {
        written[i] = desc->shape[i] + (i == desc->rank - 1 ? desc->padding : 0);
        overflows |= __builtin_mul_overflow(bytes, written[i], &bytes);
        empty |= !written[i];
    }
    plan->bytes = empty ? 0 : bytes;
    if (empty) return LITE_OK;
    if (overflows || bytes > PTRDIFF_MAX)
        return lite_fail(LITE_INVALID_ARGUMENT, "the view is larger than the address space");
    for (int i = 0; i < desc->rank; i++)
        if (written[i] > 1 && !desc->dst_strides[i])
            return lite_fail(LITE_INVALID_ARGUMENT,
                             "the destination is broadcast: its axis %d has stride 0", i);
    const size_t width = desc->element_bytes;
    plan->src_extent = lite_view_extent(desc->rank, desc->shape, desc->src_strides, width);
    plan->dst_extent = lite_view_extent(desc->rank, written, desc->dst_strides, width);
    return LITE_OK;
}

lite_copy_rules lite_copy_rules_of(const lite_context *context) {
    const lite_tuning *tuning = &context->tuning;
    return (lite_copy_rules){context->isa,     tuning->stream_floor, tuning->search_floor,
                             tuning->searches, tuning->kernel,       lite_context_caches(context)};
}

/* The plan has its rules and its family already. */
static lite_status make_plan(lite_copy_plan *plan, const lite_copy_desc *desc) {
    const lite_status status = measure(plan, desc);
    if (status || !plan->bytes) return status;
    lite_route *routes = plan->family ? plan->family->routes : &plan->route;
    const int count = lite_list_routes(desc, plan->bytes, &plan->rules, routes,
                                       plan->family ? LITE_SEARCH_VARIANTS : 1, &plan->tables);
    if (!count)
        return lite_fail(LITE_INVALID_ARGUMENT, "kernel %s cannot move this view",
                         plan->rules.only_kernel->name);
    lite_kernel_cursor cursor = {.isa = plan->rules.isa};
    do plan->run_mover = lite_kernel_next(&cursor, "permute")->functions;
    while (plan->run_mover->kind != LITE_MOVES_RUNS);
    lite_list_candidates(plan, count);
    return LITE_OK;
}

lite_status lite_copy_plan_fixed(lite_copy_plan *plan, const lite_context *context,
                                 const lite_copy_desc *desc, size_t stream_floor) {
    plan->rules =
        (lite_copy_rules){context->isa, stream_floor, .caches = lite_context_caches(context)};
    plan->family = NULL;
    return make_plan(plan, desc);
}

size_t lite_copy_family_bytes(const lite_context *context, const lite_copy_desc *desc) {
    size_t bytes = desc->element_bytes;
    for (int i = 0; i < desc->rank && i < LITE_MAX_RANK; i++) bytes *= desc->shape[i];
    return bytes && bytes >= context->tuning.search_floor ? sizeof(lite_family) : 0;
}

lite_status lite_copy_plan_init(lite_copy_plan *plan, const lite_context *context,
                                const lite_copy_desc *desc) {
    plan->rules = lite_copy_rules_of(context);
    plan->family = lite_copy_family_bytes(context, desc) ? (lite_family *)(plan + 1) : NULL;
    return make_plan(plan, desc);
}

lite_status lite_copy_plan_create(const lite_context *context, const lite_copy_desc *desc,
                                  lite_copy_plan **plan) {
    if (!context || !desc || !plan) return lite_refuse_null();
    *plan = calloc(1, sizeof **plan + lite_copy_family_bytes(context, desc));
    if (!*plan) return lite_fail(LITE_OUT_OF_MEMORY, "no memory for a copy plan");
    const lite_status status = lite_copy_plan_init(*plan, context, desc);
    if (status) {
        free(*plan);
        *plan = NULL;
    }
    return status;
}

void lite_copy_plan_free(lite_copy_plan *plan) { free(plan); }
