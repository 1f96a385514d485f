/* Turns a file of version 1 into one of version 2. Nothing else knows version 1.
 *
 * It had no metadata. A step had a count of views, without gaps, and wrote only the first. A view
 * had no dtype: that was among the parameters, or followed from the kind and the element's bytes.
 *
 * This trusts nothing, but checks only what it needs to move the words. The loader then checks the
 * new file like any other. */
#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(int64_t), NAME_WORDS = LITE_STEP_NAME_BYTES / WORD };
enum { OLD_MAX_VIEWS = 9, OLD_MAX_RANK = 12 };

/* In the order of version 1's numbers. */
static const lite_dtype OLD_DTYPES[] = {LITE_BOOL,   LITE_INT8,    LITE_UINT8,   LITE_INT16,
                                        LITE_UINT16, LITE_INT32,   LITE_UINT32,  LITE_INT64,
                                        LITE_UINT64, LITE_FLOAT16, LITE_FLOAT32, LITE_FLOAT64};

typedef struct {
    int64_t length, stride;
} axis;

/* One that is absent has no element bytes. */
typedef struct {
    int64_t buffer, offset, dtype, element_bytes, rank;
    axis axes[OLD_MAX_RANK];
} view;

typedef struct {
    char kind[LITE_STEP_NAME_BYTES + 1];
    int view_count;
    view views[OLD_MAX_VIEWS];
    int64_t new_param;  /* a parameter to put in front of the others, unless it is 0 */
    lite_reader params; /* those that are kept; fails if the step cannot be migrated */
} step;

/* ---- Changing a step. Its views start as fp32 ---- */

static void take_dtype(step *s, int v) {
    s->views[v].dtype =
        OLD_DTYPES[lite_read_word(&s->params, "a dtype", 0, LITE_COUNT(OLD_DTYPES) - 1)];
}

static void take_dtypes(step *s) {
    for (int v = 0; v < s->view_count; v++) take_dtype(s, v);
}

/* The value of a parameter that is kept. */
static int64_t peek(step *s, size_t param) {
    s->params.failed |= param >= (size_t)(s->params.end - s->params.next);
    return s->params.failed ? 0 : s->params.next[param];
}

/* `count` places of the first axis, from `first` on. Wrong numbers wrap round, and leave a view
 * that the loader refuses or that is as good as any other. */
static view part_of(view v, uint64_t first, uint64_t count) {
    v.offset = (int64_t)((uint64_t)v.offset + first * (uint64_t)v.axes[0].stride);
    v.axes[0].length = (int64_t)count;
    return v;
}

/* One place of the first axis, without that axis. */
static view place_of(view v, uint64_t place) {
    v = part_of(v, place, 1);
    v.rank -= v.rank > 0;
    memmove(v.axes, v.axes + 1, sizeof v.axes - sizeof *v.axes);
    return v;
}

static void keep(step *s) { (void)s; }

static void change_copy(step *s) {
    s->views[LITE_RESULT].dtype = s->views[LITE_INPUT].dtype = LITE_OPAQUE;
}

static void change_gather(step *s) {
    change_copy(s);
    view *index = &s->views[GATHER_INDEX];
    index->dtype = index->element_bytes == sizeof(int32_t) ? LITE_INT32 : LITE_INT64;
}

static void change_elementwise(step *s) {
    s->new_param = LITE_FLOAT32;
    for (int v = 0; v < s->view_count; v++)
        if (s->views[v].element_bytes == 1) s->views[v].dtype = LITE_BOOL;
}

/* Beside booleans, its views had one dtype. */
static void change_int_elementwise(step *s) {
    strncpy(s->kind, "elementwise", sizeof s->kind);
    take_dtypes(s);
    s->new_param = LITE_INT8;
    for (int v = 0; v < s->view_count; v++)
        if (s->views[v].dtype != LITE_BOOL) s->new_param = s->views[v].dtype;
}

static void change_search(step *s) {
    s->views[LITE_RESULT].dtype = LITE_INT64;
    take_dtype(s, LITE_INPUT);
}

static void change_col2im(step *s) {
    for (int v = 0; v < s->view_count; v++)
        if (s->views[v].element_bytes == sizeof(double)) s->views[v].dtype = LITE_FLOAT64;
}

/* It had no epilogue, and no views between the weights and any bias of its rows. */
static void change_matmul(step *s) {
    static const int64_t none[LITE_EPILOGUE_PARAMS] = {[LITE_EPILOGUE_GAIN] = 0x3ffLL
                                                                              << 52}; /* 1.0 */
    const bool is_sound = s->view_count <= GEMM_BIAS + 1 && s->params.next == s->params.end;
    s->params = (lite_reader){none, none + LITE_EPILOGUE_PARAMS, !is_sound};
    s->views[GEMM_ROW_BIAS] = s->views[GEMM_BIAS];
    s->views[GEMM_BIAS] = (view){0};
}

/* Without a residual, any scales took its place. */
static void change_conv(step *s) {
    if (peek(s, CONV_EPILOGUE + LITE_EPILOGUE_RESIDUAL) != LITE_RESIDUAL_NONE) return;
    s->params.failed |= s->view_count > GEMM_SCALES;
    s->views[GEMM_SCALES] = s->views[GEMM_RESIDUAL];
    s->views[GEMM_RESIDUAL] = (view){0};
}

/* The result's first row started with the count. */
static void change_nms(step *s) {
    view *result = &s->views[LITE_RESULT];
    s->params.failed |= s->view_count != NMS_COUNT;
    result->dtype = LITE_INT64;
    s->views[NMS_COUNT] = place_of(place_of(*result, 0), 0);
    *result = part_of(*result, 1, (uint64_t)result->axes[0].length - 1);
}

/* The result ended in the last states. Every cell had a memory, and every view three axes. */
static void change_recurrence(step *s) {
    view *views = s->views;
    const view whole = views[LITE_RESULT];
    const uint64_t times = (uint64_t)views[LITE_INPUT].axes[0].length;
    const bool remembers = peek(s, 0) == LITE_CELL_LSTM;
    memcpy(&s->new_param, &(double){INFINITY}, WORD); /* the memory had no limit */
    s->params.failed |= s->view_count != RECURRENCE_LAST_HIDDEN ||
                        (uint64_t)whole.axes[0].length != times + 1 + remembers;
    views[LITE_RESULT] = part_of(whole, 0, times);
    views[RECURRENCE_HIDDEN] = place_of(views[RECURRENCE_HIDDEN], 0);
    views[RECURRENCE_MEMORY] = remembers ? place_of(views[RECURRENCE_MEMORY], 0) : (view){0};
    views[RECURRENCE_LENGTHS] = place_of(place_of(views[RECURRENCE_LENGTHS], 0), 0);
    views[RECURRENCE_LAST_HIDDEN] = place_of(whole, times);
    if (remembers) views[RECURRENCE_LAST_MEMORY] = place_of(whole, times + 1);
}

static const struct {
    const char *kind;
    void (*change)(step *s);
} CHANGES[] = {
    {"copy", change_copy},
    {"gather", change_gather},
    {"cast", take_dtypes},
    {"elementwise", change_elementwise},
    {"int_elementwise", change_int_elementwise},
    {"reduce", keep},
    {"arg_reduce", change_search},
    {"top_k", change_search},
    {"softmax", keep},
    {"layer_norm", keep},
    {"matmul", change_matmul},
    {"conv", change_conv},
    {"depthwise", keep},
    {"pool", keep},
    {"col2im", change_col2im},
    {"recurrence", change_recurrence},
    {"nms", change_nms},
    {"quantize", take_dtypes},
    {"dequantize", take_dtypes},
    {"lookup", take_dtypes},
    {"qadd", take_dtypes},
    {"qmultiply", take_dtypes},
    {"qconv", take_dtypes},
    {"qpool", take_dtypes},
};

static bool change_step(step *s) {
    for (size_t i = 0; i < LITE_COUNT(CHANGES); i++) {
        if (strcmp(s->kind, CHANGES[i].kind)) continue;
        CHANGES[i].change(s);
        return !s->params.failed;
    }
    return false;
}

/* ---- Moving the words ---- */

/* Without `words`, it only counts them. */
typedef struct {
    int64_t *words;
    size_t count;
} writer;

static void put_words(writer *w, const void *words, size_t count) {
    if (w->words && count) memcpy(w->words + w->count, words, count * WORD);
    w->count += count;
}

static void put(writer *w, int64_t word) { put_words(w, &word, 1); }

static void move_words(lite_reader *r, writer *w, const char *what, size_t count) {
    const int64_t *words = lite_read_words(r, what, count);
    if (!r->failed) put_words(w, words, count);
}

static size_t move_count(lite_reader *r, writer *w, const char *what) {
    const size_t count = lite_read_count(r, what);
    put(w, (int64_t)count);
    return count;
}

static void move_lists(lite_reader *r, writer *w, const char *what, size_t lists) {
    while (!r->failed && lists--) move_words(r, w, what, move_count(r, w, what));
}

static void read_view(lite_reader *r, view *v) {
    v->buffer = lite_read_word(r, "a view's buffer", 0, INT32_MAX);
    v->offset = lite_read_word(r, "a view's offset", 0, INT64_MAX);
    v->dtype = LITE_FLOAT32;
    v->element_bytes = lite_read_word(r, "the size of a view's elements", 1, INT32_MAX);
    v->rank = lite_read_word(r, "a view's rank", 0, OLD_MAX_RANK);
    for (axis *a = v->axes; a < v->axes + v->rank; a++) {
        a->length = lite_read_word(r, "a view's length", 0, INT64_MAX);
        a->stride = lite_read_word(r, "a view's stride", INT64_MIN, INT64_MAX);
    }
}

static void put_view(writer *w, const view *v) {
    const int64_t words[] = {v->buffer, v->offset, v->dtype, v->element_bytes, v->rank};
    put_words(w, words, LITE_COUNT(words));
    put_words(w, v->axes, (size_t)v->rank * sizeof *v->axes / WORD);
}

static void put_step(writer *w, const step *s) {
    int64_t present = 0;
    for (int v = 0; v < OLD_MAX_VIEWS; v++) present |= (s->views[v].element_bytes != 0) << v;
    put_words(w, s->kind, NAME_WORDS);
    put(w, present);
    for (int v = 0; v < OLD_MAX_VIEWS; v++)
        if (present >> v & 1) put_view(w, &s->views[v]);
    const size_t kept = (size_t)(s->params.end - s->params.next);
    put(w, (int64_t)kept + (s->new_param != 0));
    if (s->new_param) put(w, s->new_param);
    put_words(w, s->params.next, kept);
}

/* A variant has one program. An output's count is in its arena. */
typedef struct {
    int64_t dtype, counted_axis, count_offset;
    size_t rank;
    const int64_t *shape;
} port;

typedef struct {
    size_t inputs, outputs, counts;
    port *ports;
} variant;

#define PUT(w, ...)                                                                                \
    put_words(w, (const int64_t[]){__VA_ARGS__}, sizeof(const int64_t[]){__VA_ARGS__} / WORD)

static void put_empty_texts(writer *w, size_t count) {
    while (count--) PUT(w, 1, 0);
}

/* The counts become outputs, which come before the arena. */
static void move_step(lite_reader *r, writer *w, const variant *v) {
    step s = {0};
    const int64_t *name = lite_read_words(r, "a step's kind", NAME_WORDS);
    s.view_count = (int)lite_read_word(r, "a step's count of views", 2, OLD_MAX_VIEWS);
    for (view *each = s.views; each < s.views + s.view_count; each++) {
        read_view(r, each);
        if (each->buffer >= (int64_t)(v->inputs + v->outputs)) each->buffer += (int64_t)v->counts;
    }
    size_t param_count;
    s.params.next = lite_read_list(r, "a step's count of parameters", &param_count);
    s.params.end = r->next;
    if (r->failed) return;
    memcpy(s.kind, name, LITE_STEP_NAME_BYTES);
    const int letters = (int)strspn(s.kind, "abcdefghijklmnopqrstuvwxyz_2");
    lite_reader_require(r, change_step(&s),
                        "format version 1 has no '%.*s' of %d views and %zu parameters", letters,
                        s.kind, s.view_count, param_count);
    put_step(w, &s);
}

static void put_byte_copy(writer *w, int64_t to, int64_t from, int64_t offset, int64_t bytes) {
    const view result = {to, 0, LITE_UINT8, 1, 1, {{bytes, 1}}};
    const view input = {from, offset, LITE_UINT8, 1, 1, {{bytes, 1}}};
    put_step(w, &(step){.kind = "copy", .views = {result, input}});
}

static void end_list(writer *w, size_t start) {
    if (w->words) w->words[start] = (int64_t)(w->count - start - 1);
}

/* With its constants and the names of its steps. */
static void move_program(lite_reader *r, writer *w, const variant *v) {
    const size_t old_length = lite_read_count(r, "a program's length"), start = w->count;
    const int64_t *old_start = r->next, ports = (int64_t)(v->inputs + v->outputs);
    const int64_t arena = ports + (int64_t)v->counts;
    put(w, 0); /* for the new length */
    move_words(r, w, "a program", 1);
    lite_read_word(r, "a program's count of buffers", ports + 2, ports + 2);
    put(w, arena + 2);
    move_words(r, w, "a program's buffers", (size_t)ports);
    for (size_t i = 0; i < v->counts; i++) put(w, WORD);
    move_words(r, w, "a program's buffers", 2);
    const size_t steps = lite_read_count(r, "a program's count of steps");
    put(w, (int64_t)(steps + v->counts));
    for (size_t i = 0; !r->failed && i < steps; i++) move_step(r, w, v);
    int64_t count = ports;
    for (const port *p = v->ports + v->inputs; p < v->ports + ports; p++)
        if (p->counted_axis >= 0) put_byte_copy(w, count++, arena, p->count_offset, WORD);
    end_list(w, start);
    lite_reader_require(r, r->next == old_start + old_length, "a program's length is %zu, not %td",
                        old_length, r->next - old_start);
    PUT(w, 0, 1, 0); /* no open words, and one constant, which is all of them */
    move_lists(r, w, "a step's layers or operators", 2 * steps);
    put_empty_texts(w, 2 * v->counts);
}

static int64_t width_of(const port *p) { return (int64_t)lite_width_of((lite_dtype)p->dtype); }

/* Formulas without symbols: a constant for each length of each output. */
static void put_output_lengths(writer *w, const variant *v) {
    const port *outputs = v->ports + v->inputs;
    put(w, 0);
    size_t count = 0;
    for (size_t i = 0; i < v->outputs; i++) count += outputs[i].rank;
    put(w, (int64_t)count);
    for (const port *p = outputs; p < outputs + v->outputs; p++)
        for (size_t i = 0; i < p->rank; i++) PUT(w, LITE_LENGTH_CONSTANT, p->shape[i], 0);
}

/* A list of numbers that count up from `*next`. */
static void put_numbers(writer *w, size_t count, int64_t *next) {
    put(w, (int64_t)count);
    while (count--) put(w, (*next)++);
}

static void move_main_part(lite_reader *r, writer *w, const variant *v) {
    put_output_lengths(w, v);
    PUT(w, 0, (int64_t)v->inputs, (int64_t)(v->outputs + v->counts)); /* no checks */
    int64_t next_length = 0;
    for (const port *p = v->ports; p < v->ports + v->inputs + v->outputs; p++) {
        PUT(w, p->dtype, width_of(p));
        if (p < v->ports + v->inputs) {
            put(w, (int64_t)p->rank);
            continue;
        }
        put_numbers(w, p->rank, &next_length);
        put(w, -1); /* it extends no input */
    }
    for (size_t i = 0; i < v->counts; i++) PUT(w, LITE_INT64, WORD, 0, -1);
    move_program(r, w, v);
}

/* A part that takes an output at its capacity, and its count, and gives the rows in use. */
static void put_trimming_part(writer *w, const port *p) {
    enum { COUNT, ROW_BYTES, BYTES, FIRST_LENGTH };
    enum { WHOLE, COUNTER, TRIMMED };
    /* In its program: the size of TRIMMED, and the lengths of the copy's two views. */
    enum { SIZE_WORD = 4, RESULT_WORD = 15, INPUT_WORD = 22 };
    uint64_t row_bytes = (uint64_t)width_of(p);
    for (size_t i = 0; i < p->rank; i++)
        if ((int64_t)i != p->counted_axis) row_bytes *= (uint64_t)p->shape[i];
    const int64_t bytes = (int64_t)(row_bytes * (uint64_t)p->shape[p->counted_axis]);
    PUT(w, 1, LITE_SYMBOL_ELEMENT, COUNTER, 0, (int64_t)p->rank + 2);
    PUT(w, LITE_LENGTH_CONSTANT, (int64_t)row_bytes, 0, LITE_LENGTH_PRODUCT, COUNT, ROW_BYTES);
    for (size_t i = 0; i < p->rank; i++) PUT(w, LITE_LENGTH_CONSTANT, p->shape[i], 0);
    PUT(w, 0, 2, 1); /* no checks, but the copy's own */
    PUT(w, p->dtype, width_of(p), (int64_t)p->rank, LITE_INT64, WORD, 0);
    PUT(w, p->dtype, width_of(p), (int64_t)p->rank);
    for (int64_t i = 0; i < (int64_t)p->rank; i++)
        put(w, i == p->counted_axis ? COUNT : FIRST_LENGTH + i);
    put(w, -1);
    const size_t start = w->count;
    PUT(w, 0, LITE_PROGRAM_MAGIC, 4, bytes, WORD, bytes, 0, 1);
    put_byte_copy(w, TRIMMED, WHOLE, 0, bytes);
    end_list(w, start);
    PUT(w, 3, SIZE_WORD, BYTES, RESULT_WORD, BYTES, INPUT_WORD, BYTES, 0); /* and no constants */
    put_empty_texts(w, 2);
}

/* Between the parts, the feeds are the outputs and then the counts. */
static void put_stages(writer *w, const variant *v) {
    const int64_t feeds = (int64_t)(v->outputs + v->counts), counts = (int64_t)v->counts;
    put(w, counts + 2);
    for (int64_t i = 0; i < counts; i++) put(w, feeds);
    PUT(w, 1, 0, 1);
    for (int64_t i = 0; i < (int64_t)v->inputs + feeds; i++) put(w, i);
    int64_t part = 0;
    for (int64_t output = 0; output < (int64_t)v->outputs; output++) {
        if (v->ports[v->inputs + (size_t)output].counted_axis < 0) continue;
        part++;
        PUT(w, 1, part, part + 1, output, (int64_t)v->outputs + part - 1);
        for (int64_t i = 0; i < (part < counts ? feeds : (int64_t)v->outputs); i++)
            put(w, i == output ? feeds : i);
    }
}

static void move_variant(lite_reader *r, writer *w, variant *v) {
    port *outputs = v->ports + v->inputs, *end = outputs + v->outputs;
    lite_read_words(r, "the size of an arena", 1);
    for (port *p = v->ports; p < end; p++) p->shape = lite_read_list(r, "a port's rank", &p->rank);
    v->counts = 0;
    for (port *p = outputs; p < end; p++) {
        p->counted_axis = lite_read_word(r, "a counted axis", -1, (int64_t)p->rank - 1);
        p->count_offset = lite_read_word(r, "the offset of a count", -1, INT64_MAX);
        v->counts += p->counted_axis >= 0;
    }
    if (r->failed) return;
    for (const port *p = v->ports; p < outputs; p++) {
        put(w, (int64_t)p->rank);
        put_words(w, p->shape, p->rank);
        for (size_t i = 0; i < p->rank; i++) PUT(w, p->shape[i], p->shape[i], 1);
    }
    put_output_lengths(w, v);
    int64_t next_length = 0;
    for (const port *p = outputs; p < end; p++) {
        put_numbers(w, p->rank, &next_length);
        PUT(w, p->counted_axis, p->counted_axis < 0 ? 0 : INT64_C(1) << p->counted_axis % 32);
    }
    put(w, (int64_t)v->counts + 1);
    move_main_part(r, w, v);
    for (const port *p = outputs; p < end; p++)
        if (p->counted_axis >= 0) put_trimming_part(w, p);
    put_stages(w, v);
}

static lite_status move_table(lite_reader r, writer *w) {
    variant v = {.inputs = lite_read_size(&r, "the count of inputs", 0, LITE_FILE_MAX_PORTS)};
    v.outputs = lite_read_size(&r, "the count of outputs", 1, LITE_FILE_MAX_PORTS);
    PUT(w, (int64_t)v.inputs, (int64_t)v.outputs);
    const size_t variants = move_count(&r, w, "the count of variants");
    if (!(v.ports = calloc(v.inputs + v.outputs, sizeof *v.ports))) return lite_no_memory();
    for (size_t i = 0; !r.failed && i < v.inputs + v.outputs; i++) {
        move_lists(&r, w, "a port's name", 1);
        v.ports[i].dtype = lite_read_word(&r, "a port's dtype", LITE_FLOAT32, LITE_UINT64);
        PUT(w, v.ports[i].dtype, 0, 0); /* no scale or zero point */
    }
    PUT(w, 0, 0); /* no metadata, and nothing is carried */
    for (size_t i = 0; !r.failed && i < variants; i++) move_variant(&r, w, &v);
    free(v.ports);
    return lite_close_table(&r);
}

lite_status lite_migrate_version_1(lite_model *model) {
    const size_t header_words = sizeof(lite_file_header) / WORD;
    size_t old_start;
    const lite_reader table = lite_open_table(model, &old_start);
    writer counter = {.count = header_words + 1};
    const lite_status status = move_table(table, &counter);
    if (status) return status;

    const size_t constant_bytes = model->file_bytes - old_start;
    const size_t start = lite_round_up(counter.count * WORD, LITE_FILE_ALIGNMENT);
    const bool is_affordable = start <= PTRDIFF_MAX - constant_bytes &&
                               lite_spend(&model->budget, 1, start + constant_bytes);
    uint8_t *file = is_affordable ? lite_allocate(start + constant_bytes) : NULL;
    if (!file) return lite_fail(LITE_OUT_OF_MEMORY, "there is no memory to bring it up to date");
    writer w = {memset(file, 0, start), header_words};
    put(&w, (int64_t)start);
    if (move_table(table, &w)) {
        free(file);
        return lite_no_memory();
    }
    assert(w.count == counter.count);
    memcpy(file + start, model->file + old_start, constant_bytes);
    lite_file_seal(file, start + constant_bytes);

    free(model->file);
    model->budget.left += model->file_bytes;
    model->file = file;
    model->file_bytes = start + constant_bytes;
    return LITE_OK;
}
