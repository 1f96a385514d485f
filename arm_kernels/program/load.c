/* Decodes a program and prepares its steps. */
#include "program/pipeline.h"
#include "program/release.h"
#include "program/words.h"
#include "runtime/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool lies_in_buffer(const lite_view *view, int walked_rank, int64_t buffer_bytes) {
    int64_t first = (ptrdiff_t)view->offset, last = first, reach;
    ptrdiff_t bytes = (ptrdiff_t)view->element_bytes;
    for (int i = 0; i < view->rank; i++)
        if (!view->shape[i]) return true;
    for (int i = 0; i < view->rank; i++) {
        int64_t *end = view->strides[i] < 0 ? &first : &last;
        if (__builtin_mul_overflow(view->shape[i] - 1, view->strides[i], &reach) ||
            __builtin_add_overflow(*end, reach, end) ||
            (i < walked_rank && __builtin_mul_overflow(bytes, view->shape[i], &bytes)))
            return false;
    }
    return first >= 0 && last < buffer_bytes && buffer_bytes - last >= (int64_t)view->element_bytes;
}

static void read_view(lite_reader *r, size_t buffer_count, lite_view *view) {
    view->buffer = (size_t)lite_read_word(r, "its buffer", -1, (int64_t)buffer_count - 1);
    view->offset = lite_read_size(r, "its offset", -PTRDIFF_MAX, PTRDIFF_MAX); /* if it is empty */
    view->dtype = (lite_dtype)lite_read_word(r, "its dtype", 0, INT32_MAX);
    view->element_bytes = lite_read_size(r, "its element's size", 1, INT32_MAX);
    view->rank = (int)lite_read_word(r, "its rank", 0, LITE_STEP_MAX_RANK);
    for (int i = 0; i < view->rank; i++) {
        view->shape[i] = lite_read_size(r, "a length", 0, PTRDIFF_MAX);
        view->strides[i] = (ptrdiff_t)lite_read_word(r, "a stride", -PTRDIFF_MAX, PTRDIFF_MAX);
    }
}

static const lite_step_kind *find_kind(const char name[LITE_STEP_NAME_BYTES]) {
    const lite_step_kind *kind;
    for (size_t i = 0; (kind = lite_step_kind_at(i)); i++) {
        char padded[LITE_STEP_NAME_BYTES + 1] = {0};
        strncpy(padded, kind->name, LITE_STEP_NAME_BYTES);
        if (!memcmp(padded, name, LITE_STEP_NAME_BYTES)) break;
    }
    return kind;
}

static lite_status refuse_kind(const char name[LITE_STEP_NAME_BYTES]) {
    char shown[LITE_STEP_NAME_BYTES + 1] = {0};
    for (int i = 0; i < LITE_STEP_NAME_BYTES && name[i]; i++)
        shown[i] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '?';
    return lite_fail(LITE_INVALID_ARGUMENT,
                     "malformed program, or one from a newer lite, or this lite was built for "
                     "other models: a step is of the unknown kind '%s'",
                     shown);
}

static bool has_open_word(const lite_program *program, const int64_t *words, size_t count) {
    return program->is_open && memchr(program->is_open + (words - program->words), true, count);
}

/* The words of a view, before a length and a stride for each axis. */
enum { VIEW_BUFFER, VIEW_OFFSET, VIEW_DTYPE, VIEW_AXES = 5 };

/* Whether it may show other elements in another run. Repeating a matrix more often does not. */
static bool is_open(const lite_program *program, const int64_t *words, const lite_view *view) {
    bool differs = has_open_word(program, words + VIEW_OFFSET, 1);
    for (int i = 0; i < view->rank; i++) {
        const int64_t *length = words + VIEW_AXES + 2 * i, *stride = length + 1;
        const bool only_repeats = !view->strides[i] && i < view->rank - 2;
        differs |= has_open_word(program, stride, 1);
        differs |= has_open_word(program, length, 1) && !only_repeats;
    }
    return differs;
}

static lite_status decode_view(lite_reader *r, const lite_program *program, lite_program_step *step,
                               int v) {
    lite_view *view = &step->views[v];
    const int64_t *words = r->next;
    read_view(r, program->buffer_count, view);
    if (r->failed) return lite_refuse_view(step, v, "is wrong: %s", r->problem);
    if (has_open_word(program, words + VIEW_BUFFER, 1) ||
        has_open_word(program, words + VIEW_DTYPE, VIEW_AXES - VIEW_DTYPE))
        return lite_refuse_view(step, v, "has an open word that is no length");
    if (v == LITE_RESULT) step->is_empty = program->is_open && !lite_element_count(view);
    const bool is_piped = lite_is_piped(step, v);
    if (is_piped && (v > LITE_INPUT || !(step->kind->traits & LITE_KIND_PIPES)))
        return lite_refuse_view(step, v, "cannot be piped");
    const int64_t buffer_bytes = is_piped ? PTRDIFF_MAX / 4 : program->buffer_bytes[view->buffer];
    if (!step->is_empty && !lies_in_buffer(view, lite_walked_rank(step, v), buffer_bytes))
        return lite_refuse_view(step, v, "at offset %zu leaves its buffer of %" PRId64 " bytes",
                                view->offset, buffer_bytes);
    if (step->is_empty || !lite_element_count(view)) view->offset = 0;
    if (is_piped || view->buffer < program->first_constant) return LITE_OK;
    if (lite_writes_view(step, v)) return lite_refuse_view(step, v, "writes a constant");
    const uint8_t *start = program->constants[view->buffer - program->first_constant];
    view->constant = is_open(program, words, view) ? NULL : start + view->offset;
    return LITE_OK;
}

static lite_status decode_step(lite_reader *r, const lite_program *program,
                               lite_program_step *step) {
    enum { NAME_WORDS = LITE_STEP_NAME_BYTES / sizeof(int64_t) };
    const int64_t *words = lite_read_words(r, "its kind", NAME_WORDS);
    const int64_t present = lite_read_word(r, "its set of views", INT64_MIN, INT64_MAX);
    if (r->failed) return lite_malformed("step %zu: %s", step->number, r->problem);
    if (!step->kind) step->kind = find_kind((const char *)words);
    const lite_step_kind *kind = step->kind;
    if (!kind) return refuse_kind((const char *)words);
    assert(kind->view_count <= LITE_STEP_MAX_VIEWS);
    if (present >> kind->view_count)
        return lite_malformed("step %zu (%s) has the views %#" PRIx64 ", but its kind has only %d",
                              step->number, kind->name, present, kind->view_count);
    step->view_count = 0;
    for (int v = 0; present >> v; v++) {
        const lite_status status = present >> v & 1 ? decode_view(r, program, step, v) : LITE_OK;
        if (status) return status;
        step->view_count++;
    }
    step->params = lite_read_list(r, "its count of parameters", &step->param_count);
    if (r->failed) return lite_malformed("step %zu (%s): %s", step->number, kind->name, r->problem);
    if (has_open_word(program, words, NAME_WORDS + 1) ||
        has_open_word(program, step->params - 1, 1))
        return lite_malformed("step %zu (%s) has an open word that is no length", step->number,
                              kind->name);
    step->first_word = (size_t)(words - program->words);
    step->end_word = (size_t)(r->next - program->words);
    step->has_open_words = has_open_word(program, words, (size_t)(r->next - words));
    step->has_open_params = has_open_word(program, step->params, step->param_count);
    return step->is_empty ? LITE_OK : lite_check_contract(step);
}

/* It has room for its words, and none of its steps yet. */
static lite_program *new_program(size_t word_count, const void *const *constants,
                                 size_t constant_count, lite_budget *budget) {
    lite_program *program = calloc(1, sizeof *program);
    if (!program) return NULL;
    program->word_count = word_count;
    if (lite_spend(budget, word_count + constant_count, sizeof(int64_t)) &&
        (program->words = malloc(word_count * sizeof *program->words)) &&
        (program->constants = calloc(constant_count + 1, sizeof *constants))) {
        for (size_t i = 0; i < constant_count; i++) program->constants[i] = constants[i];
        return program;
    }
    lite_program_free(program);
    return NULL;
}

static bool allocate_steps(lite_program *program, size_t count, lite_budget *budget) {
    return lite_spend(budget, count, sizeof *program->steps + sizeof *program->searches) &&
           (program->searches = calloc(count + 1, sizeof *program->searches)) &&
           (program->steps = calloc(count + 1, sizeof *program->steps));
}

lite_status lite_program_decode(const void *bytes, size_t size, const bool *is_open_word,
                                const lite_constants *constants, lite_budget *budget,
                                lite_program **result) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "programs are little-endian");
    *result = NULL;
    if (!size || size % sizeof(int64_t)) return lite_malformed("it is not made of 64-bit words");
    lite_program *program = *result =
        new_program(size / sizeof(int64_t), constants->data, constants->count, budget);
    if (!program) return lite_no_memory();
    program->is_open = is_open_word;
    lite_reader r = {memcpy(program->words, bytes, size), program->words + program->word_count};
    lite_read_word(&r, "its magic number", LITE_PROGRAM_MAGIC, LITE_PROGRAM_MAGIC);
    program->buffer_bytes = lite_read_list(&r, "its count of buffers", &program->buffer_count);
    for (size_t i = 0; !r.failed && i < program->buffer_count; i++)
        lite_reader_require(&r, program->buffer_bytes[i] >= 0, "buffer %zu has a negative size", i);
    const size_t step_count = lite_read_count(&r, "its count of steps");
    lite_reader_require(&r, constants->count <= program->buffer_count,
                        "it has fewer buffers than its %zu constants", constants->count);
    if (r.failed) return lite_malformed("%s", r.problem);
    program->first_constant = program->buffer_count - constants->count;
    if (!allocate_steps(program, step_count, budget)) return lite_no_memory();
    while (program->step_count < step_count) {
        lite_program_step *step = &program->steps[program->step_count];
        step->number = program->step_count++;
        step->layers = "";
        step->weights = constants->weights;
        step->budget = budget;
        const lite_status status = decode_step(&r, program, step);
        if (status) return status;
    }
    return r.next == r.end ? LITE_OK : lite_malformed("it goes on after its last step");
}

lite_status lite_prepare_step(lite_program_step *step, const lite_context *context) {
    step->kernel = "none";
    step->state = NULL;
    memset(step->alternatives, 0, sizeof step->alternatives);
    step->work = step->shared_scratch = step->worker_scratch = step->packed_views = 0;
    if (step->is_empty) return LITE_OK;
    if (!lite_has_half_kernels && lite_uses_halves(step))
        return lite_fail(LITE_INVALID_ARGUMENT,
                         "step %zu (%s) uses fp16, but this lite was built for other models",
                         step->number, step->kind->name);
    step->float_mode =
        step->kind->traits & LITE_KIND_FLUSHES ? LITE_FLUSH_SUBNORMALS : LITE_KEEP_SUBNORMALS;
    const lite_float_state caller_floats = lite_floats_enter(step->float_mode);
    const lite_status status = step->kind->functions->prepare(step, context);
    lite_floats_restore(caller_floats);
    lite_publish_weights(step, !status);
    if (status) return status;
    if (step->released_views & ~step->packed_views)
        return lite_malformed("step %zu (%s) no longer packs its weights", step->number,
                              step->kind->name);
    if (lite_max(step->shared_scratch, step->worker_scratch) > PTRDIFF_MAX / 2)
        return lite_no_memory();
    step->shared_scratch = lite_round_up(step->shared_scratch, LITE_CACHE_LINE);
    step->worker_scratch = lite_round_up(step->worker_scratch, LITE_CACHE_LINE);
    return LITE_OK;
}

lite_status lite_program_prepare(lite_program *program, const lite_context *context) {
    for (size_t i = 0; i < program->step_count; i++) {
        const lite_status status = lite_prepare_step(&program->steps[i], context);
        if (status) return status;
        lite_release_packed_views(program, &program->steps[i]);
    }
    return lite_program_finish(program, context);
}

lite_status lite_program_finish(lite_program *program, const lite_context *context) {
    const lite_status status = lite_plan_pipelines(program->steps, program->step_count, context);
    memset(program->searches, 0, (program->step_count + 1) * sizeof *program->searches);
    size_t total = 0, largest = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        const lite_program_step *step = &program->steps[i];
        total = lite_capped_sum(total, step->work);
        largest = lite_max(largest, lite_max(step->work, step->pipeline.work));
    }
    /* It has no use for workers unless they would share a step. */
    program->work = lite_min(total, lite_capped_product(largest, LITE_STEPS_PER_FLOOR));
    return status;
}

/* ---- Other lengths ---- */

lite_program *lite_program_copy(const lite_program *example, lite_budget *budget) {
    lite_program *copy = new_program(example->word_count, example->constants,
                                     example->buffer_count - example->first_constant, budget);
    bool is_whole = copy && allocate_steps(copy, example->step_count, budget);
    for (size_t i = 0; is_whole && i < example->step_count; i++) {
        const lite_program_step *original = &example->steps[i];
        lite_program_step *step = &copy->steps[copy->step_count++];
        *step = *original;
        step->example = original->is_empty ? NULL : original;
        step->budget = budget;
        step->own_state = NULL;
        step->own_state_bytes = 0;
        /* Now, since a step whose lengths depend on data is prepared during a run. */
        if (step->has_open_words && original->own_state)
            is_whole = lite_new_state(step, original->own_state_bytes);
        step->state = original->state;
    }
    if (!is_whole) {
        lite_program_free(copy);
        return NULL;
    }
    memcpy(copy->words, example->words, example->word_count * sizeof *copy->words);
    copy->is_open = example->is_open;
    copy->buffer_count = example->buffer_count;
    copy->first_constant = example->first_constant;
    copy->buffer_bytes = copy->words + (example->buffer_bytes - example->words);
    copy->work = example->work;
    return copy;
}

lite_status lite_redecode_step(const lite_program *program, lite_program_step *step,
                               bool *needs_preparing) {
    lite_view before[LITE_STEP_MAX_VIEWS];
    memcpy(before, step->views, (size_t)step->view_count * sizeof *before);
    lite_reader r = {program->words + step->first_word, program->words + step->end_word};
    const lite_status status = decode_step(&r, program, step);
    *needs_preparing = step->has_open_params || !step->kernel;
    for (int v = 0; v < step->view_count; v++) {
        const lite_view *view = &step->views[v];
        *needs_preparing |= memcmp(view->shape, before[v].shape, sizeof view->shape) ||
                            memcmp(view->strides, before[v].strides, sizeof view->strides);
    }
    return status;
}

lite_status lite_program_load(const lite_context *context, const void *bytes, size_t size,
                              const lite_constants *constants, lite_program **program) {
    lite_status status = lite_program_decode(bytes, size, NULL, constants, NULL, program);
    if (!status) status = lite_program_prepare(*program, context);
    if (!status) return LITE_OK;
    lite_program_free(*program);
    *program = NULL;
    return status;
}

void lite_program_free(lite_program *program) {
    if (!program) return;
    for (size_t i = 0; i < program->step_count; i++) free(program->steps[i].own_state);
    free(program->steps);
    free(program->searches);
    free(program->constants);
    free(program->words);
    free(program);
}
