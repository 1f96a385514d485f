/* The places of the k largest or smallest elements of each row, best first. Of equals the earlier
 * wins, and NaN is larger than every number. The best so far wait in a heap, worst on top.
 *
 * Views, both dense: the int64 result [rows, k] and the input [rows, length]. Parameters: the
 * input's lite_number_type, and LITE_FOLD_MAX or LITE_FOLD_MIN. */
#include "kernels/numbers/numbers.h"
#include "kernels/ranking/ranking.h"

#include <stdlib.h>

enum { RESULT, INPUT };
enum { TYPE, FOLD, PARAM_COUNT };
enum { FIRST_SIEVE = 32, COST = 16 };

typedef struct {
    lite_heap_entry *heap;
    size_t k;
    int64_t flip; /* has all bits set if smaller is better */
} leaders;

/* Elements must be offered in order, and the first k all of them. */
LITE_INLINE void offer(const leaders *best, size_t place, int64_t rank) {
    const lite_heap_entry entry = {rank ^ best->flip, -(int64_t)place};
    if (place < best->k) {
        best->heap[place] = entry;
        if (place == best->k - 1) lite_heap_make(best->heap, best->k);
    } else if (entry.key > best->heap->key) {
        lite_heap_replace(best->heap, best->k, 0, entry);
    }
}

/* The bar rises fast at first, so the first stretches that are sieved are short. */
static void offer_floats(const leaders *best, const lite_ranking_functions *kernel, const float *x,
                         size_t length) {
    const float sign = best->flip ? -1 : 1;
    for (size_t first = 0, count; first < length; first += count) {
        count = lite_min(lite_min(first + FIRST_SIEVE, SIEVE_LENGTH), length - first);
        const float bar = first < best->k ? -INFINITY : sign * x[-best->heap->tie];
        uint8_t places[SIEVE_LENGTH];
        const size_t passed = kernel->sieve(x + first, count, sign, bar, places);
        for (size_t i = 0; i < passed; i++)
            offer(best, first + places[i], lite_float_rank(x[first + places[i]]));
    }
}

static void offer_numbers(const leaders *best, lite_number_type type, const uint8_t *x,
                          size_t width, size_t length) {
    lite_numbers strip;
    for (size_t first = 0; first < length; first += LITE_NUMBER_STRIP) {
        const size_t count = lite_min(LITE_NUMBER_STRIP, length - first);
        lite_read_numbers(&strip, type, x + first * width, (ptrdiff_t)width, count);
        for (size_t i = 0; i < count; i++) offer(best, first + i, lite_merit(&strip, i, type, 0));
    }
}

static void write_places(const leaders *best, int64_t *places) {
    for (size_t left = best->k; left; left--)
        places[left - 1] = -lite_heap_pop(best->heap, left).tie;
}

static void rank_rows(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const lite_program_step *step = call->step;
    const size_t length = step->views[INPUT].shape[1], width = step->views[INPUT].element_bytes;
    const leaders best = {(lite_heap_entry *)lite_worker_scratch(call, worker),
                          step->views[RESULT].shape[1], -(step->params[FOLD] == LITE_FOLD_MIN)};
    for (size_t row = begin; row < end; row++) {
        const uint8_t *x = call->data[INPUT] + row * length * width;
        if (step->params[TYPE] == LITE_NUMBER_FLOAT32)
            offer_floats(&best, *(const lite_ranking_functions **)step->state, (const float *)x,
                         length);
        else
            offer_numbers(&best, (lite_number_type)step->params[TYPE], x, width, length);
        write_places(&best, (int64_t *)call->data[RESULT] + row * best.k);
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, call->step->views[RESULT].shape[0], rank_rows);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *result = &step->views[RESULT], *input = &step->views[INPUT];
    if (step->view_count != 2 || step->param_count != PARAM_COUNT || result->rank != 2 ||
        input->rank != 2 || result->shape[0] != input->shape[0] ||
        result->shape[1] > input->shape[1] || result->element_bytes != sizeof(int64_t) ||
        !lite_view_is_dense(result) || !lite_view_is_dense(input) ||
        !lite_view_has_type(input, step->params[TYPE]) ||
        (step->params[FOLD] != LITE_FOLD_MAX && step->params[FOLD] != LITE_FOLD_MIN))
        return lite_malformed("a TopK has the wrong views or parameters");
    const void **kernel = lite_new_state(step, sizeof *kernel);
    if (!kernel) return lite_no_memory();
    *kernel = lite_choose_kernel(step, context, "ranking");
    step->worker_scratch = result->shape[1] * sizeof(lite_heap_entry);
    step->work = lite_work(lite_view_count(input), COST);
    return LITE_OK;
}

const lite_step_functions lite_top_k_step = {prepare, run};

lite_status lite_top_k(const lite_context *context, const float *values, size_t count, size_t k,
                       int64_t *places) {
    if (!context || (k && !(values && places)))
        return lite_fail(LITE_INVALID_ARGUMENT, "lite_top_k was given NULL");
    if (k > count)
        return lite_fail(LITE_INVALID_ARGUMENT, "k is %zu, but there are %zu values", k, count);
    if (!k) return LITE_OK;
    const leaders best = {calloc(k, sizeof *best.heap), k};
    if (!best.heap) return lite_fail(LITE_OUT_OF_MEMORY, "no memory to rank %zu values", k);
    lite_kernel_cursor cursor = {.isa = context->isa};
    offer_floats(&best, lite_kernel_next(&cursor, "ranking")->functions, values, count);
    write_places(&best, places);
    free(best.heap);
    return LITE_OK;
}
