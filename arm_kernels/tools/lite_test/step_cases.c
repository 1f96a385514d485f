/* What the cases and twins of all families share. */
#include "tools/lite_test/twins/values.h"

size_t random_size(uint64_t *random, size_t typical, size_t most) {
    return random ? 1 + random_below(random, random_below(random, 4) ? most : (most + 7) / 8)
                  : typical;
}

size_t random_choice(uint64_t *random, size_t typical, size_t count) {
    return random ? random_below(random, count) : typical;
}

test_view opaque_view(size_t element_bytes, int rank, const size_t *shape, size_t gap) {
    test_view view = {.dtype = LITE_OPAQUE, .rank = rank, .element_bytes = element_bytes};
    size_t stride = element_bytes;
    for (int i = rank - 1; i >= 0; i--) {
        view.shape[i] = shape[i];
        view.strides[i] = (ptrdiff_t)stride;
        stride *= shape[i] + (i == rank - 1 ? gap : 0);
    }
    return view;
}

test_view typed_view(lite_dtype dtype, int rank, const size_t *shape, size_t gap) {
    test_view view = opaque_view(lite_width_of(dtype), rank, shape, gap);
    view.dtype = dtype;
    return view;
}

test_view view_of(int rank, const size_t *shape, size_t gap) {
    return typed_view(LITE_FLOAT32, rank, shape, gap);
}

test_view swapped(test_view view, int a, int b) {
    const test_view old = view;
    view.shape[a] = old.shape[b];
    view.shape[b] = old.shape[a];
    view.strides[a] = old.strides[b];
    view.strides[b] = old.strides[a];
    return view;
}

test_view repeated(test_view view, int axis, size_t length) {
    view.shape[axis] = length;
    view.strides[axis] = 0;
    return view;
}

test_view often_constant(uint64_t *random, test_view view) {
    view.is_constant = random_choice(random, 1, 2);
    return view;
}

test_step like_views(uint64_t *random, int count, const lite_dtype *dtypes) {
    test_step step = {0};
    size_t shape[3] = {random_size(random, 1, 3)};
    shape[1] = random_size(random, 256, 40);
    shape[2] = random_size(random, 768, 260);
    for (int v = 0; v < count; v++) {
        size_t own[3];
        for (int i = 0; i < 3; i++) own[i] = v && random_choice(random, 1, 4) == 0 ? 1 : shape[i];
        test_view view = typed_view(dtypes[v], 3, own, random_choice(random, 0, 4) / 3);
        for (int i = 0; i < 3; i++)
            if (own[i] != shape[i]) view = repeated(view, i, shape[i]);
        step.views[v] = view;
    }
    return step;
}

void set_float_param(test_step *step, int param, double x) {
    memcpy(&step->params[param], &x, sizeof x);
}

void add_instruction(test_step *step, lite_opcode opcode, int64_t a, int64_t b, int64_t c) {
    const int64_t words[] = {opcode, a, b, c};
    if (!step->param_count) step->param_count = ELEMENTWISE_INSTRUCTIONS;
    memcpy(step->params + step->param_count, words, sizeof words);
    step->param_count += LITE_COUNT(words);
}

const lite_step_kind *kind_of(const step_maker *maker) {
    const lite_step_kind *kind;
    for (size_t i = 0; (kind = lite_step_kind_at(i)); i++)
        if (!strcmp(kind->name, maker->kind ? maker->kind : maker->name)) break;
    assert(kind);
    return kind;
}

test_step make_step(const step_maker *maker, uint64_t *random) {
    test_step step = maker->make(random);
    if (!step.param_count) step.param_count = kind_of(maker)->param_count;
    return step;
}

void run_twin(const step_maker *maker, const test_step *step) {
    if (maker->whole) {
        maker->whole(step);
        return;
    }
    const test_view *view = &step->views[LITE_RESULT];
    place at = {0};
    do write_value(view->dtype, element_at(view, at), real_value(maker->element(step, at)));
    while (next_place(view, at));
}

bool is_written(const lite_step_kind *kind, const test_step *step, int view) {
    return view < kind->view_count && has_view(step, view) &&
           kind->views[view].flags & LITE_VIEW_WRITTEN;
}

size_t encode_program(int64_t *words, const size_t *buffer_bytes, size_t buffer_count,
                      const lite_step_kind *kind, const test_step *step, const view_home *homes) {
    int64_t *next = words;
    *next++ = LITE_PROGRAM_MAGIC;
    *next++ = (int64_t)buffer_count;
    for (size_t i = 0; i < buffer_count; i++) *next++ = (int64_t)buffer_bytes[i];
    *next++ = 1; /* step */
    strcpy(memset(next, 0, LITE_STEP_NAME_BYTES), kind->name);
    next += LITE_STEP_NAME_BYTES / sizeof *next;
    int64_t *present = next++;
    *present = 0;
    for (int v = 0; v < TEST_VIEWS; v++) {
        const test_view *view = &step->views[v];
        if (!has_view(step, v)) continue;
        *present |= 1 << v;
        *next++ = homes[v].buffer;
        *next++ = homes[v].offset;
        *next++ = view->dtype;
        *next++ = (int64_t)view->element_bytes;
        *next++ = view->rank;
        for (int i = 0; i < view->rank; i++) {
            *next++ = (int64_t)view->shape[i];
            *next++ = view->strides[i];
        }
    }
    *next++ = step->param_count;
    for (int i = 0; i < step->param_count; i++) *next++ = step->params[i];
    return (size_t)(next - words);
}

bool has_view(const test_step *step, int view) { return step->views[view].element_bytes != 0; }

size_t span_of(const test_view *view) {
    size_t bytes = view->element_bytes;
    for (int i = 0; i < view->rank; i++) bytes += (view->shape[i] - 1) * (size_t)view->strides[i];
    return bytes;
}

void *element_at(const test_view *view, const ptrdiff_t *at) {
    uint8_t *pointer = view->data;
    for (int i = 0; i < view->rank; i++) pointer += at[i] * view->strides[i];
    return pointer;
}

double float_at(const test_step *step, int view, const ptrdiff_t *at) {
    if (step->views[view].dtype == LITE_FLOAT16) return value_at(step, view, at).real;
    return *(const float *)element_at(&step->views[view], at);
}

ptrdiff_t length_of(const test_step *step, int view, int axis) {
    return (ptrdiff_t)step->views[view].shape[axis];
}

double float_param(const test_step *step, int index) {
    double x;
    memcpy(&x, &step->params[index], sizeof x);
    return x;
}

bool next_place(const test_view *view, place at) {
    int axis = view->rank - 1;
    for (; axis >= 0 && ++at[axis] == (ptrdiff_t)view->shape[axis]; axis--) at[axis] = 0;
    return axis >= 0;
}

double larger(double a, double b) { return isnan(a) || a > b ? a : b; }
