/* Decodes a program and prepares its steps. */
#include "program/program.h"

#include <stdlib.h>
#include <string.h>

const char *lite_step_kind_at(size_t index) {
    const lite_step_kind *kind = lite_step_kinds;
    while (kind->functions && index--) kind++;
    return kind->functions ? kind->name : NULL;
}

/* Once anything is missing or out of range, `failed` stays set and reads give the least value. */
typedef struct {
    const int64_t *next, *end, *buffer_bytes;
    int64_t buffer_count;
    lite_constants constants;
    bool failed;
} reader;

static int64_t read_word(reader *r, int64_t least, int64_t most) {
    r->failed |= r->next == r->end || *r->next < least || *r->next > most;
    return r->failed ? least : *r->next++;
}

/* A count, and then as many words, which are left where they are. */
static const int64_t *read_list(reader *r, int64_t *count) {
    *count = read_word(r, 0, r->end - r->next - 1);
    return (r->next += *count) - *count;
}

static bool lies_in_buffer(const lite_view *view, int64_t buffer_bytes) {
    int64_t first = (int64_t)view->offset, last = first, reach;
    ptrdiff_t bytes = (ptrdiff_t)view->element_bytes;
    for (int i = 0; i < view->rank; i++)
        if (!view->shape[i]) return true;
    for (int i = 0; i < view->rank; i++) {
        int64_t *end = view->strides[i] < 0 ? &first : &last;
        if (__builtin_mul_overflow(view->shape[i] - 1, view->strides[i], &reach) ||
            __builtin_add_overflow(*end, reach, end) ||
            __builtin_mul_overflow(bytes, view->shape[i], &bytes))
            return false;
    }
    return first >= 0 && last < buffer_bytes && buffer_bytes - last >= (int64_t)view->element_bytes;
}

static void read_view(reader *r, lite_view *view) {
    view->buffer = (size_t)read_word(r, 0, r->buffer_count - 1);
    view->offset = (size_t)read_word(r, 0, PTRDIFF_MAX);
    view->element_bytes = (size_t)read_word(r, 1, INT32_MAX);
    view->rank = (int)read_word(r, 0, LITE_STEP_MAX_RANK);
    for (int i = 0; i < view->rank; i++) {
        view->shape[i] = (size_t)read_word(r, 0, PTRDIFF_MAX);
        view->strides[i] = (ptrdiff_t)read_word(r, -PTRDIFF_MAX, PTRDIFF_MAX);
    }
}

static const lite_step_functions *read_kind(reader *r) {
    int64_t name[LITE_STEP_NAME_BYTES / sizeof(int64_t)];
    for (size_t i = 0; i < LITE_COUNT(name); i++) name[i] = read_word(r, 0, INT64_MAX);
    const lite_step_kind *kind = lite_step_kinds;
    while (kind->functions && memcmp(kind->name, name, sizeof name)) kind++;
    return kind->functions;
}

static void bind_constant(const reader *r, lite_view *view) {
    const size_t first = (size_t)r->buffer_count - r->constants.count;
    if (view->buffer >= first)
        view->constant = (const uint8_t *)r->constants.data[view->buffer - first] + view->offset;
}

static lite_status load_step(reader *r, const lite_context *context, lite_program_step *step) {
    step->functions = read_kind(r);
    step->weights = r->constants.weights;
    step->view_count = (int)read_word(r, 2, LITE_STEP_MAX_VIEWS);
    for (int i = 0; i < step->view_count; i++) read_view(r, &step->views[i]);
    int64_t param_count;
    step->params = read_list(r, &param_count);
    step->param_count = (size_t)param_count;
    if (r->failed) return lite_malformed("a step is cut short or has a number out of range");
    if (!step->functions) return lite_malformed("a step is of an unknown kind");
    for (int i = 0; i < step->view_count; i++) {
        if (!lies_in_buffer(&step->views[i], r->buffer_bytes[step->views[i].buffer]))
            return lite_malformed("a view leaves its buffer");
        bind_constant(r, &step->views[i]);
    }
    if (step->views->constant) return lite_malformed("a step writes a constant");
    if (!lite_view_count(step->views)) return lite_malformed("a step writes nothing");
    const lite_status status = step->functions->prepare(step, context);
    step->shared_scratch = lite_round_up(step->shared_scratch, LITE_CACHE_LINE);
    step->worker_scratch = lite_round_up(step->worker_scratch, LITE_CACHE_LINE);
    return status;
}

static lite_status load(lite_program *program, const lite_context *context, size_t word_count,
                        const lite_constants *constants) {
    reader r = {program->words, program->words + word_count};
    if (constants) r.constants = *constants;
    read_word(&r, LITE_PROGRAM_MAGIC, LITE_PROGRAM_MAGIC);
    r.buffer_bytes = read_list(&r, &r.buffer_count);
    const size_t step_count = (size_t)read_word(&r, 0, (r.end - r.next) / 8);
    if (r.failed || r.constants.count > (size_t)r.buffer_count)
        return lite_malformed("its header is wrong");
    if (!(program->steps = calloc(step_count + 1, sizeof *program->steps))) return lite_no_memory();
    while (program->step_count < step_count) {
        lite_program_step *step = &program->steps[program->step_count++];
        const lite_status status = load_step(&r, context, step);
        if (status) return status;
        program->largest_work = lite_max(program->largest_work, step->work);
    }
    return r.next == r.end ? LITE_OK : lite_malformed("it goes on after its last step");
}

lite_status lite_program_load(const lite_context *context, const void *bytes, size_t size,
                              const lite_constants *constants, lite_program **result) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "programs are little-endian");
    *result = NULL;
    if (!size || size % sizeof(int64_t)) return lite_malformed("it is not made of 64-bit words");
    lite_program *program = calloc(1, sizeof *program);
    if (!program || !(program->words = malloc(size))) {
        free(program);
        return lite_no_memory();
    }
    memcpy(program->words, bytes, size);
    const lite_status status = load(program, context, size / sizeof(int64_t), constants);
    if (status)
        lite_program_free(program);
    else
        *result = program;
    return status;
}

void lite_program_free(lite_program *program) {
    if (!program) return;
    for (size_t i = 0; i < program->step_count; i++) free(program->steps[i].state);
    free(program->steps);
    free(program->words);
    free(program);
}
