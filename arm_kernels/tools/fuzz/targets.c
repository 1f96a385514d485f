/* What a program does with a file that it was given. */
#include "model/model.h"
#include "tools/fuzz/fuzz.h"
#include "tools/lite_run/npy.h"

#include <string.h>

static const lite_limits LIMITS = {.memory_bytes = 16 << 20, .work = 1 << 25};

static void require(bool is_so) {
    if (!is_so) abort();
}

static _Atomic bool has_allocated;

/* AddressSanitizer calls this on every allocation. It must not abort, since the sanitizers
 * allocate too before they report a finding. */
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *block,
                                                                    size_t bytes) {
    (void)block;
    (void)bytes;
    has_allocated = true;
}

/* A spoiled file may understate what a run needs, unless that is one program with no open words. */
static bool is_one_fixed_program(const lite_model *model, size_t number) {
    const lite_loaded_variant *v = &model->variants[number];
    if (model->carry_count || v->stage_count != 2 || v->stages->route_count != 1) return false;
    const lite_model_part *part = v->parts[v->stages->routes->part];
    for (size_t i = 0; i < part->output_count; i++)
        if (part->ports[part->input_count + i].extended_input >= 0) return false;
    return v->stages->routes->next_stage == 1 && !part->patch_count &&
           !part->formulas.symbol_count && part->output_count == v->info.output_count;
}

/* Axes often have to agree, so most take the same place in their ranges. */
static int64_t random_length(const lite_length_range *range, size_t position, uint64_t *random) {
    const uint64_t last = (uint64_t)((range->most - range->least) / range->step);
    if (one_in(random, 4)) position = one_in(random, 4) ? SIZE_MAX : random_below(random, 40);
    const int64_t length =
        range->least + range->step * (int64_t)(position < last ? position : last);
    return one_in(random, 40) ? spoiled_number(length, random) : length;
}

/* NULL if they are refused. */
static const lite_variant *set_random_shapes(lite_instance *instance, const lite_variant *v,
                                             bool has_own_state, uint64_t *random) {
    lite_shape *shapes = calloc(v->input_count + 1, sizeof *shapes);
    int64_t(*lengths)[LITE_FILE_MAX_RANK] = calloc(v->input_count + 1, sizeof *lengths);
    const size_t position = random_below(random, 12);
    for (size_t i = 0; i < v->input_count; i++) {
        const lite_port *port = &v->inputs[i];
        for (int axis = 0; axis < port->rank; axis++)
            lengths[i][axis] = random_length(&port->ranges[axis], position, random);
        if (port->carried < 0 || has_own_state) shapes[i] = (lite_shape){port->rank, lengths[i]};
    }
    const lite_variant *shaped;
    const lite_status status = lite_instance_set_shapes(instance, shapes, v->input_count, &shaped);
    require(status ? !shaped : !!shaped);
    free(shapes);
    free(lengths);
    return shaped;
}

static bool are_bearable(const lite_port *ports, size_t count) {
    size_t left = (size_t)LIMITS.memory_bytes;
    for (size_t i = 0; i < count; left -= ports[i++].bytes)
        if (ports[i].bytes > left) return false;
    return true;
}

/* A caller believes what it is told of an output. */
static void check_result(const lite_port *port, const lite_output *output) {
    size_t bytes = port->element_bytes;
    for (int i = 0; i < port->rank; i++) bytes *= (size_t)port->shape[i];
    require(bytes == port->bytes &&
            (bytes <= output->bytes || (!output->data && port->carried >= 0)));
}

/* What a caller's buffer held before must not come back as a result. */
static void check_all_is_written(lite_instance *instance, const lite_variant *v,
                                 const lite_input *inputs, lite_output *outputs) {
    enum { FIRST_MARK = 0xa5, SECOND_MARK = 0x5a };
    lite_output *others = calloc(v->output_count, sizeof *others);
    for (size_t i = 0; i < v->output_count; i++) {
        const size_t bytes = outputs[i].bytes;
        others[i] = (lite_output){memset(malloc(bytes + 1), SECOND_MARK, bytes), bytes};
        if (bytes) memset(outputs[i].data, FIRST_MARK, bytes);
    }
    bool have_run = true;
    for (int turn = 0; turn < 2; turn++) {
        lite_instance_seed(instance, 0);
        have_run &= !lite_instance_run(instance, v->number, inputs, v->input_count,
                                       turn ? others : outputs, v->output_count);
    }
    for (size_t i = 0; i < v->output_count; i++) {
        const uint8_t *first = outputs[i].data, *second = others[i].data;
        for (size_t j = 0; have_run && j < lite_instance_output(instance, i)->bytes; j++)
            require(first[j] != FIRST_MARK || second[j] != SECOND_MARK);
        free(others[i].data);
    }
    free(others);
}

/* Returns whether the run has allocated. */
static bool run_once(lite_instance *instance, const lite_variant *v, bool has_own_state,
                     uint64_t *random) {
    if (!are_bearable(v->inputs, v->input_count) || !are_bearable(v->outputs, v->output_count))
        return false;
    lite_input *inputs = calloc(v->input_count + 1, sizeof *inputs);
    lite_output *outputs = calloc(v->output_count, sizeof *outputs);
    uint64_t *times = one_in(random, 8) ? malloc(v->step_count * sizeof *times) : NULL;
    for (size_t i = 0; i < v->input_count; i++) {
        if (v->inputs[i].carried >= 0 && !has_own_state) continue;
        uint8_t *data = malloc(v->inputs[i].bytes + !v->inputs[i].bytes);
        fill_with_anything(data, v->inputs[i].bytes, random);
        inputs[i] = (lite_input){data, v->inputs[i].bytes};
    }
    for (size_t i = 0; i < v->output_count; i++) {
        const size_t bytes = v->outputs[i].bytes;
        const bool may_be_null = v->outputs[i].carried >= 0 || !bytes;
        if (!may_be_null || one_in(random, 2)) outputs[i] = (lite_output){malloc(bytes), bytes};
    }
    has_allocated = false;
    const lite_status status = lite_instance_profile(instance, v->number, inputs, v->input_count,
                                                     outputs, v->output_count, times);
    const bool allocates = has_allocated;
    for (size_t i = 0; !status && i < v->output_count; i++)
        check_result(lite_instance_output(instance, i), &outputs[i]);
    /* With an arena, a spoiled file may read what the run before has left there. */
    if (!status && !v->arena_bytes && is_one_fixed_program(instance->model, v->number) &&
        one_in(random, 4))
        check_all_is_written(instance, v, inputs, outputs);
    for (size_t i = 0; i < v->output_count; i++) free(outputs[i].data);
    for (size_t i = 0; i < v->input_count; i++) free((void *)inputs[i].data);
    free(inputs);
    free(outputs);
    free(times);
    return allocates;
}

/* First at the shapes that it starts with. The instance goes on after whatever fails. */
static void run_variant(lite_model *model, size_t number, uint64_t *random) {
    enum { RESHAPED_RUNS = 6 };
    const lite_variant *v = lite_model_variant(model, number);
    lite_instance *instance = lite_model_instance(model);
    for (size_t i = 0; i < v->step_count; i++)
        require(strlen(v->steps[i].layers) + strlen(v->steps[i].operators) < LIMITS.memory_bytes &&
                *v->steps[i].kernel);
    lite_instance_seed(instance, next_random(random));
    const bool allocates = run_once(instance, v, one_in(random, 2), random);
    if (is_one_fixed_program(model, number)) {
        require(!allocates);
        return;
    }
    for (int i = 0; i < RESHAPED_RUNS; i++) {
        if (one_in(random, 5)) lite_instance_reset(instance);
        const bool has_own_state = one_in(random, 5);
        const lite_variant *shaped = set_random_shapes(instance, v, has_own_state, random);
        run_once(instance, shaped ? shaped : v, has_own_state, random);
    }
}

bool fuzz_loader(lite_context *context, byte_string file, uint64_t *random) {
    lite_model *model;
    const lite_status status =
        lite_model_load_memory(context, file.data, file.bytes, &LIMITS, &model);
    require(status ? !model && (status == LITE_BAD_FILE || status == LITE_OUT_OF_MEMORY) : !!model);
    for (size_t i = 0; lite_model_variant(model, i); i++) run_variant(model, i, random);
    lite_model_free(model);
    return !status;
}

/* Mostly from the words of headers, as random bytes would seldom parse. */
static const char *random_word(uint64_t *random) {
    static const char *const WORDS[] = {
        "{",
        "}",
        "(",
        ")",
        ",",
        ":",
        "'",
        "\"",
        " ",
        "\n",
        "L",
        "-",
        "0",
        "1",
        "2",
        "4",
        "8",
        "0,",
        "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,",
        "4294967296,",
        "9223372036854775807,",
        "99999999999999999999",
        "'shape': (",
        "'shape': (3,),",
        "'descr': '<f8',",
        "'descr': '>f2',",
        "'descr': [('a', '<f4')],",
        "'fortran_order': True,",
        "True",
        "\x93",
        "\xff",
    };
    return WORDS[random_below(random, LITE_COUNT(WORDS))];
}

static size_t write_npy(char *file, uint64_t *random) {
    char *text = file + (one_in(random, 2) ? 10 : 12), *end = text;
    end += sprintf(end, "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                   "<>|="[random_below(random, 4)], "fiufiub"[random_below(random, 7)],
                   1 << random_below(random, 4), one_in(random, 2) ? "True" : "False");
    for (size_t rank = random_below(random, 5); rank--;)
        end += sprintf(end, "%zu, ", random_below(random, 5));
    end += sprintf(end, "), }\n");
    for (int turn = 0; turn < 8 && !one_in(random, 3); turn++) {
        const char *word = one_in(random, 4) ? "" : random_word(random);
        char *at = text + random_below(random, (size_t)(end - text) + 1);
        const size_t length = strlen(word), rest = (size_t)(end - at),
                     cut = lite_min(random_below(random, 3), rest);
        memmove(at + length, at + cut, rest - cut);
        memcpy(at, word, length);
        end = at + length + (rest - cut);
    }
    const int64_t length = one_in(random, 20) ? spoiled_number(end - text, random) : end - text;
    memcpy(file, text == file + 10 ? "\x93NUMPY\1" : "\x93NUMPY\2", 8);
    memcpy(file + 8, &length, (size_t)(text - file - 8));
    return (size_t)(end - file);
}

static bool read_npy(FILE *stream, lite_context *context, uint64_t *random) {
    npy_header header;
    if (npy_read_header(stream, &header) || header.count > LIMITS.memory_bytes) return false;
    static const lite_dtype OTHERS[] = {LITE_FLOAT32, LITE_FLOAT64, LITE_FLOAT16, LITE_INT64,
                                        LITE_UINT8};
    const lite_dtype dtype =
        one_in(random, 2) ? OTHERS[random_below(random, LITE_COUNT(OTHERS))] : header.dtype;
    lite_port port = {"x", dtype, header.rank, header.shape, lite_width_of(dtype)};
    port.bytes = header.count * port.element_bytes;
    void *array;
    const lite_status status = npy_read_elements(stream, &header, &port, context, &array);
    free(array);
    return !status;
}

bool fuzz_npy(lite_context *context, uint64_t *random) {
    _Alignas(8) char file[3000];
    fill_with_anything((uint8_t *)file, sizeof file, random);
    const size_t header_bytes = write_npy(file, random);
    if (one_in(random, 4)) file[random_below(random, header_bytes)] = (char)next_random(random);
    FILE *stream =
        fmemopen(file, one_in(random, 4) ? 1 + random_below(random, 200) : sizeof file, "rb");
    const bool is_accepted = read_npy(stream, context, random);
    fclose(stream);
    return is_accepted;
}
