/* Each view gets an array that just holds it, so that a sanitizer sees any stray access. */
#include "tools/fuzz/fuzz.h"

#include <string.h>

enum { MAX_SPAN = 1 << 20, TABLE_WORDS = 96 + 32 * TEST_VIEWS + TEST_PROGRAM_WORDS };

static size_t spoiled_size(size_t size, uint64_t *random) {
    return (size_t)spoiled_number((int64_t)size, random);
}

static void make_dense(test_view *view) {
    size_t stride = view->element_bytes;
    for (int i = view->rank; i--; stride *= view->shape[i]) view->strides[i] = (ptrdiff_t)stride;
}

/* Changing a length in every view at once gets past the checks that they agree. */
static void replace_length(test_step *step, size_t old, uint64_t *random) {
    const size_t length = spoiled_size(old, random);
    const bool restride = one_in(random, 2), spare_some = one_in(random, 2);
    for (test_view *view = step->views; view < step->views + TEST_VIEWS; view++)
        for (int i = 0; i < view->rank; i++) {
            if (view->shape[i] != old || (spare_some && one_in(random, 4))) continue;
            view->shape[i] = length;
            if (restride) make_dense(view);
        }
}

void change_dtype(test_view *view, lite_dtype dtype, size_t element_bytes) {
    for (int i = 0; i < view->rank; i++) {
        const ptrdiff_t elements = view->strides[i] / (ptrdiff_t)view->element_bytes;
        view->strides[i] = (ptrdiff_t)((size_t)elements * element_bytes);
    }
    view->dtype = dtype;
    view->element_bytes = element_bytes;
}

static void replace_dtype(test_step *step, const test_view *chosen, uint64_t *random) {
    const lite_dtype old = chosen->dtype,
                     dtype = (lite_dtype)random_below(random, LITE_BFLOAT16 + 2);
    const bool has_own_width = dtype == LITE_OPAQUE || one_in(random, 4),
               in_all = one_in(random, 2);
    const size_t width = has_own_width ? 1 + random_below(random, 8) : lite_width_of(dtype);
    for (test_view *view = step->views; view < step->views + TEST_VIEWS; view++)
        if (view == chosen || (in_all && view->element_bytes && view->dtype == old))
            change_dtype(view, dtype, width);
}

/* The result is never taken away. */
static test_view *present_view(test_step *step, uint64_t *random) {
    for (;;) {
        const int v = (int)random_below(random, TEST_VIEWS);
        if (has_view(step, v)) return &step->views[v];
    }
}

static void spoil_step(test_step *step, uint64_t *random) {
    test_view *view = present_view(step, random);
    const test_view other = *present_view(step, random);
    const size_t axis = random_below(random, lite_max((size_t)view->rank, 1));
    int64_t *param = &step->params[random_below(random, lite_max((size_t)step->param_count, 1))];
    switch (random_below(random, 18)) {
    case 0: view->shape[axis] = spoiled_size(view->shape[axis], random); break;
    case 1:
        view->shape[axis] = spoiled_size(view->shape[axis], random);
        make_dense(view);
        break;
    case 2:
    case 3: replace_length(step, view->shape[axis], random); break;
    case 4: view->strides[axis] = (ptrdiff_t)spoiled_number(view->strides[axis], random); break;
    case 5: view->strides[axis] = (ptrdiff_t)(0 - (size_t)view->strides[axis]); break;
    case 6: view->strides[axis] = 0; break;
    case 7: *view = swapped(*view, (int)axis, (int)random_below(random, axis + 1)); break;
    case 8: replace_dtype(step, view, random); break;
    case 9: view->rank = (int)random_below(random, TEST_RANK + 1); break;
    case 10: *view = other; break;
    case 11: view->is_constant = !view->is_constant; break;
    case 12: step->views[random_below(random, TEST_VIEWS)] = other; break;
    case 13:
        if (view != &step->views[LITE_RESULT]) *view = (test_view){0};
        break;
    case 14:
        step->param_count = (int)random_below(random, TEST_PARAMS + 1) / (1 + (int)axis);
        break;
    default: *param = spoiled_number(*param, random);
    }
}

typedef struct {
    int64_t offset, bytes, element_bytes; /* the first is that of its view */
} array;

/* A view that is too large gets too small an array, which the loader must notice. */
static array measure(const test_view *view) {
    const size_t width = view->element_bytes;
    size_t offset = 0, span = width;
    bool is_empty = false;
    for (int i = 0; i < view->rank; i++) {
        const size_t reach = (view->shape[i] - 1) * lite_abs(view->strides[i]) % MAX_SPAN;
        span += reach;
        offset += view->strides[i] < 0 ? reach : 0;
        is_empty |= !view->shape[i];
    }
    const bool is_number = (width == 2 || width == 4 || width == 8) && span % width == 0;
    return (array){(int64_t)offset, is_empty ? 0 : (int64_t)span, is_number ? (int64_t)width : 1};
}

typedef struct {
    int64_t words[TABLE_WORDS];
    size_t count, input_count, port_count, constant_bytes;
    view_home homes[TEST_VIEWS];
    array ports[TEST_VIEWS];
} table;

static void put(table *t, int64_t word) { t->words[t->count++] = word; }

static void put_empty_text(table *t) {
    put(t, 1);
    put(t, 0);
}

static void add_port(table *t, const test_step *step, int v) {
    const array own = measure(&step->views[v]);
    t->homes[v] = (view_home){(int64_t)t->port_count, own.offset};
    t->ports[t->port_count++] = own;
}

/* The last constant ends where the file does, and views like the result may be the result. */
static void place_views(table *t, const lite_step_kind *kind, const test_step *step,
                        uint64_t *random) {
    const bool in_place = one_in(random, 8);
    enum { ABSENT, IN_INPUT, IN_OUTPUT, IN_RESULT, IN_CONSTANTS } places[TEST_VIEWS] = {ABSENT};
    const int64_t result_bytes = measure(&step->views[LITE_RESULT]).bytes;
    for (int v = 0; v < TEST_VIEWS; v++) {
        if (!has_view(step, v)) continue;
        const bool fits_result = in_place && measure(&step->views[v]).bytes <= result_bytes;
        places[v] = v == LITE_RESULT             ? IN_OUTPUT
                    : step->views[v].is_constant ? IN_CONSTANTS
                    : fits_result                ? IN_RESULT
                    : is_written(kind, step, v)  ? IN_OUTPUT
                                                 : IN_INPUT;
        if (places[v] == IN_INPUT) add_port(t, step, v);
    }
    t->input_count = t->port_count;
    for (int v = 0; v < TEST_VIEWS; v++)
        if (places[v] == IN_OUTPUT) add_port(t, step, v);
    for (int v = 0; v < TEST_VIEWS; v++) {
        if (places[v] != IN_RESULT && places[v] != IN_CONSTANTS) continue;
        const array own = measure(&step->views[v]);
        t->homes[v] = (view_home){t->homes[LITE_RESULT].buffer, own.offset};
        if (places[v] == IN_RESULT) continue;
        t->constant_bytes =
            lite_round_up(t->constant_bytes + (size_t)own.bytes, LITE_FILE_ALIGNMENT);
        t->homes[v].buffer = (int64_t)t->port_count + 1;
        t->homes[v].offset += (int64_t)t->constant_bytes - own.bytes;
    }
}

static void put_program(table *t, const lite_step_kind *kind, const test_step *step) {
    size_t bytes[TEST_VIEWS + 2] = {0}; /* the ports, an empty arena and the constants */
    for (size_t i = 0; i < t->port_count; i++) bytes[i] = (size_t)t->ports[i].bytes;
    bytes[t->port_count + 1] = t->constant_bytes;
    const size_t length =
        encode_program(t->words + t->count + 1, bytes, t->port_count + 2, kind, step, t->homes);
    put(t, (int64_t)length);
    t->count += length;
}

static void put_all(table *t, const int64_t *words, size_t count) {
    while (count--) put(t, *words++);
}

#define PUT(t, ...) put_all(t, (int64_t[]){__VA_ARGS__}, LITE_COUNT(((int64_t[]){__VA_ARGS__})))

static int64_t dtype_of(const array *port) {
    static const lite_dtype DTYPES[] = {
        [1] = LITE_UINT8, LITE_UINT16, [4] = LITE_UINT32, [8] = LITE_UINT64};
    return DTYPES[port->element_bytes];
}

static int64_t elements_in(const array *port) { return port->bytes / port->element_bytes; }

/* Each port has one axis, whose length is the formula with the port's number. */
static void put_formulas(table *t) {
    PUT(t, 0, (int64_t)t->port_count);
    for (size_t i = 0; i < t->port_count; i++)
        PUT(t, LITE_LENGTH_CONSTANT, elements_in(&t->ports[i]), 0);
}

static void put_part(table *t, const lite_step_kind *kind, const test_step *step) {
    put_formulas(t);
    PUT(t, 0, (int64_t)t->input_count, (int64_t)(t->port_count - t->input_count)); /* no checks */
    for (size_t i = 0; i < t->port_count; i++) {
        PUT(t, dtype_of(&t->ports[i]), t->ports[i].element_bytes, 1);
        if (i >= t->input_count) PUT(t, (int64_t)i, -1);
    }
    put_program(t, kind, step);
    PUT(t, 0, 1, 0); /* no open words, and one constant */
    put_empty_text(t);
    put_empty_text(t);
}

static void put_table(table *t, const lite_step_kind *kind, const test_step *step) {
    const size_t start = t->count++;
    PUT(t, (int64_t)t->input_count, (int64_t)(t->port_count - t->input_count), 1); /* one variant */
    for (size_t i = 0; i < t->port_count; i++) {
        put_empty_text(t);
        PUT(t, dtype_of(&t->ports[i]), 0, 0); /* not quantised */
    }
    put(t, 1); /* entry of metadata */
    put_empty_text(t);
    put_empty_text(t);
    put(t, 0); /* are carried */
    for (size_t i = 0; i < t->input_count; i++) {
        const int64_t length = elements_in(&t->ports[i]);
        PUT(t, 1, length, length, length, 1);
    }
    put_formulas(t);
    for (size_t i = t->input_count; i < t->port_count; i++) PUT(t, 1, (int64_t)i, -1, 0);
    put(t, 1); /* part */
    put_part(t, kind, step);
    PUT(t, 2, 1, 0, 1); /* two stages, and one route between them */
    for (size_t i = 0; i < t->port_count; i++) put(t, (int64_t)i);
    t->count = lite_round_up(t->count, LITE_FILE_ALIGNMENT / sizeof *t->words);
    t->words[start] = (int64_t)(t->count * sizeof *t->words);
}

byte_string spoiled_step_file(const step_maker *maker, uint64_t *random) {
    test_step step = make_step(maker, random);
    while (!one_in(random, 3)) spoil_step(&step, random);
    table t = {.count = 4}; /* after the header */
    place_views(&t, kind_of(maker), &step, random);
    put_table(&t, kind_of(maker), &step);
    const size_t table_bytes = t.count * sizeof *t.words, bytes = table_bytes + t.constant_bytes;
    uint8_t *data = memcpy(malloc(bytes), t.words, table_bytes);
    fill_with_anything(data + table_bytes, t.constant_bytes, random);
    lite_file_seal(data, bytes);
    return (byte_string){data, bytes};
}
