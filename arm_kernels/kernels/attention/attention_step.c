/* Attention. A *group* is one sequence's head of keys and values. Its *rows* are the queries of
 * all the heads that share it, in the order of their positions. */
#include "kernels/attention/attention.h"
#include "program/step.h"
#include "runtime/overflow.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH, HEAD, POSITION, DEPTH }; /* the axes of the views */
enum { PRODUCTS_PER_BYTE = 2 };        /* in the time that a copy writes it */

typedef struct {
    const lite_attention_tile_functions *tiles;
    const lite_attention_dot_functions *dots; /* one of the two is NULL */
    size_t groups, sharing_heads, rows;
    size_t pieces, piece_rows; /* of a group's rows, each for one call of the kernel */
    size_t chunks;             /* of the keys that a group sees, for dots */
    size_t tile_floats;        /* of a worker's scratch; any widened rows follow them */
} attention;

static uint8_t *element_of(const lite_call *call, int view, size_t batch, size_t head,
                           size_t position) {
    const ptrdiff_t *strides = call->step->views[view].strides;
    if (!call->data[view]) return NULL;
    return call->data[view] + lite_offset(batch, strides[BATCH]) +
           lite_offset(head, strides[HEAD]) + lite_offset(position, strides[POSITION]);
}

static lite_attended_head head_of(const lite_call *call, size_t group) {
    const lite_view *views = call->step->views;
    const size_t heads = views[ATTENTION_KEYS].shape[HEAD], batch = group / heads;
    return (lite_attended_head){.keys = element_of(call, ATTENTION_KEYS, batch, group % heads, 0),
                                .values =
                                    element_of(call, ATTENTION_VALUES, batch, group % heads, 0),
                                .key_stride = views[ATTENTION_KEYS].strides[POSITION],
                                .value_stride = views[ATTENTION_VALUES].strides[POSITION],
                                .bias_stride = views[ATTENTION_BIAS].strides[DEPTH],
                                .depth = views[ATTENTION_KEYS].shape[DEPTH],
                                .value_depth = views[ATTENTION_VALUES].shape[DEPTH],
                                .scale = lite_float_param(call->step->params[ATTENTION_SCALE]),
                                .cap = lite_float_param(call->step->params[ATTENTION_CAP])};
}

static int64_t key_count_of(const lite_call *call, size_t batch) {
    const int32_t *last_keys = (const int32_t *)call->data[ATTENTION_LAST_KEYS];
    if (last_keys) return (int64_t)last_keys[batch] + 1;
    return (int64_t)call->step->views[ATTENTION_KEYS].shape[POSITION];
}

/* Those of `count` rows from `first` on. */
static void list_queries(lite_query *queries, const lite_call *call, size_t group, size_t first,
                         size_t count) {
    const lite_program_step *step = call->step;
    const attention *a = step->state;
    const size_t key_heads = step->views[ATTENTION_KEYS].shape[HEAD], batch = group / key_heads;
    const size_t first_head = group % key_heads * a->sharing_heads;
    const size_t keys = (size_t)key_count_of(call, batch);
    const size_t past = keys - lite_min(keys, step->views[LITE_INPUT].shape[POSITION]);
    const size_t window = (size_t)step->params[ATTENTION_WINDOW];
    const float *sinks = (const float *)call->data[ATTENTION_SINKS];
    size_t head = first_head + first % a->sharing_heads, position = first / a->sharing_heads;
    for (size_t i = 0; i < count; i++) {
        const size_t end =
            step->params[ATTENTION_IS_CAUSAL] ? lite_min(past + position + 1, keys) : keys;
        queries[i] = (lite_query){
            .query = (const float *)element_of(call, LITE_INPUT, batch, head, position),
            .bias = element_of(call, ATTENTION_BIAS, batch, head, position),
            .first = window && end > window ? end - window : 0,
            .end = end,
            .sink = sinks ? sinks[head] : -INFINITY,
            .result = (float *)element_of(call, LITE_RESULT, batch, head, position),
            .probabilities =
                (float *)element_of(call, ATTENTION_PROBABILITIES, batch, head, position)};
        if (++head < first_head + a->sharing_heads) continue;
        head = first_head;
        position++;
    }
}

static lite_query query_of(const lite_call *call, size_t group, size_t row) {
    lite_query query;
    list_queries(&query, call, group, row, 1);
    return query;
}

/* Returns how many queries it has. */
static size_t list_piece(lite_query *queries, const lite_call *call, size_t group, size_t piece) {
    const attention *a = call->step->state;
    const size_t first = piece * a->piece_rows, count = lite_min(a->piece_rows, a->rows - first);
    list_queries(queries, call, group, first, count);
    return count;
}

static void attend_tiles(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const attention *a = call->step->state;
    for (size_t item = begin; item < end; item++) {
        const lite_attended_head head = head_of(call, item / a->pieces);
        lite_query queries[LITE_MOST_QUERIES];
        const size_t count = list_piece(queries, call, item / a->pieces, item % a->pieces);
        a->tiles->attend(&head, queries, count, (float *)lite_worker_scratch(call, worker));
    }
}

/* The same on fp16. A head's keys and values are widened once, and a piece's queries in turn. */
static void attend_halves(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const attention *a = call->step->state;
    const size_t *shape = call->step->views[ATTENTION_VALUES].shape, count = shape[POSITION];
    const size_t depth = call->step->views[LITE_INPUT].shape[DEPTH], value_depth = shape[DEPTH];
    float *scratch = (float *)lite_worker_scratch(call, worker), *keys = scratch + a->tile_floats;
    float *values = keys + count * depth, *rows = values + count * value_depth;
    for (size_t item = begin; item < end; item++) {
        lite_attended_head head = head_of(call, item / a->pieces);
        if (item == begin || item % a->pieces == 0) {
            a->tiles->widen(keys, head.keys, head.key_stride, count, depth);
            a->tiles->widen(values, head.values, head.value_stride, count, value_depth);
        }
        head.keys = (const uint8_t *)keys;
        head.values = (const uint8_t *)values;
        head.key_stride = lite_offset(depth, sizeof(float));
        head.value_stride = lite_offset(value_depth, sizeof(float));
        lite_query given[LITE_MOST_QUERIES], wide[LITE_MOST_QUERIES];
        const size_t queries = list_piece(given, call, item / a->pieces, item % a->pieces);
        for (size_t i = 0; i < queries; i++) {
            float *row = rows + i * (depth + value_depth);
            a->tiles->widen(row, given[i].query, 0, 1, depth);
            wide[i] = given[i];
            wide[i].query = row;
            wide[i].result = row + depth;
        }
        a->tiles->attend(&head, wide, queries, scratch);
        for (size_t i = 0; i < queries; i++)
            a->tiles->narrow(given[i].result, wide[i].result, value_depth);
    }
    lite_exchange_overflow(false); /* a mask may have set it, but no mean of halves overflows */
}

static uint8_t *partial_of(const lite_call *call, size_t group, size_t row, size_t chunk) {
    const attention *a = call->step->state;
    const size_t bytes = lite_partial_attention_bytes(call->step->views[LITE_RESULT].shape[DEPTH]);
    return call->shared_scratch + ((group * a->rows + row) * a->chunks + chunk) * bytes;
}

static void attend_chunks(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const attention *a = call->step->state;
    for (size_t item = begin; item < end; item++) {
        const size_t group = item / a->chunks, chunk = item % a->chunks;
        const lite_attended_head head = head_of(call, group);
        const size_t end_key = query_of(call, group, a->rows - 1).end;
        const size_t first =
            lite_min(query_of(call, group, 0).first + chunk * LITE_KEY_CHUNK, end_key);
        for (size_t piece = 0; piece < a->pieces; piece++) {
            lite_query queries[LITE_MOST_DOTTED];
            const size_t count = list_piece(queries, call, group, piece);
            for (size_t i = 0; i < count; i++)
                queries[i].result =
                    (float *)partial_of(call, group, piece * a->piece_rows + i, chunk);
            a->dots->attend(&head, queries, count, first,
                            lite_min(first + LITE_KEY_CHUNK, end_key));
        }
    }
}

static void merge_chunks(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const lite_call *call = argument;
    const attention *a = call->step->state;
    for (size_t item = begin; item < end; item++) {
        const lite_query query = query_of(call, item / a->rows, item % a->rows);
        a->dots->merge(&query, partial_of(call, item / a->rows, item % a->rows, 0), a->chunks,
                       call->step->views[LITE_RESULT].shape[DEPTH]);
    }
}

static lite_status check_key_counts(const lite_call *call) {
    const size_t *shape = call->step->views[LITE_INPUT].shape;
    const size_t keys = call->step->views[ATTENTION_KEYS].shape[POSITION];
    const bool needs_all = call->step->params[ATTENTION_IS_APPENDED] && keys > shape[POSITION];
    for (size_t batch = 0; batch < shape[BATCH]; batch++) {
        const int64_t count = key_count_of(call, batch);
        if (count < (needs_all ? (int64_t)keys : 1) || count > (int64_t)keys)
            return lite_fail(LITE_INVALID_ARGUMENT,
                             "attention has %zu positions, past and new, but its mask or length "
                             "counts %" PRId64,
                             keys, count);
    }
    return LITE_OK;
}

static lite_status run(const lite_call *call) {
    const attention *a = call->step->state;
    const lite_status status = check_key_counts(call);
    if (status) return status;
    if (a->tiles) {
        lite_call_loop(call, a->groups * a->pieces,
                       lite_checks_overflow(call->step) ? attend_halves : attend_tiles);
    } else {
        lite_call_loop(call, a->groups * a->chunks, attend_chunks);
        lite_job_loop(call->job, a->groups * a->rows, call->step->shared_scratch, merge_chunks,
                      call);
    }
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const size_t *shape = step->views[LITE_INPUT].shape;
    const size_t *value_shape = step->views[ATTENTION_VALUES].shape;
    if (shape[HEAD] % value_shape[HEAD])
        return lite_refuse_view(step, ATTENTION_KEYS, "has %zu heads, which do not divide %zu",
                                value_shape[HEAD], shape[HEAD]);
    const bool has_probabilities = lite_has_view(step, ATTENTION_PROBABILITIES);
    if (has_probabilities && (step->params[ATTENTION_IS_CAUSAL] || step->params[ATTENTION_WINDOW] ||
                              lite_has_view(step, ATTENTION_LAST_KEYS)))
        return lite_refuse_view(step, ATTENTION_PROBABILITIES, "needs all keys to be seen");
    attention *a = lite_new_state(step, sizeof *a);
    if (!a) return lite_no_memory();
    a->groups = shape[BATCH] * value_shape[HEAD];
    a->sharing_heads = shape[HEAD] / value_shape[HEAD];
    a->rows = a->sharing_heads * shape[POSITION];
    const size_t window = (size_t)step->params[ATTENTION_WINDOW], keys = value_shape[POSITION];
    const size_t seen = window ? lite_min(window + shape[POSITION] - 1, keys) : keys;
    const size_t depths = shape[DEPTH] + value_shape[DEPTH], all_rows = a->groups * a->rows;
    const bool has_halves = lite_checks_overflow(step);
    if (!has_halves && (shape[POSITION] == 1 || a->rows <= LITE_MOST_DOTTED / 2)) {
        a->dots = lite_choose_kernel(step, context, "attention_dots");
        a->piece_rows = LITE_MOST_DOTTED;
        a->chunks = lite_divide_up(seen, LITE_KEY_CHUNK);
        step->shared_scratch =
            lite_capped_product(lite_capped_product(all_rows, a->chunks),
                                lite_partial_attention_bytes(value_shape[DEPTH]));
    } else {
        a->tiles = lite_choose_kernel_for(step, context, "attention_tiles", a->rows);
        a->piece_rows = a->tiles->most_queries;
        a->tile_floats = lite_capped_product(
            lite_attention_scratch_lines(depths, has_probabilities ? keys : 0), a->piece_rows);
        const size_t widened = has_halves ? lite_capped_product(keys + a->piece_rows, depths) : 0;
        step->worker_scratch =
            lite_capped_product(lite_capped_sum(a->tile_floats, widened), sizeof(float));
    }
    a->pieces = lite_divide_up(a->rows, a->piece_rows);
    /* Each key and value is read once, and then multiplied for each row. */
    step->work = lite_capped_product(lite_capped_product(seen, depths),
                                     a->groups * sizeof(float) + all_rows / PRODUCTS_PER_BYTE);
    return LITE_OK;
}

const lite_step_functions lite_attention_step = {prepare, run};
