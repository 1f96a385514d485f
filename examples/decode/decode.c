/* Continues a list of token ids with a language model's likeliest ones, and prints those.
 *
 *     lite export smol_int4 --output=smol.lite
 *     decode smol.lite THREADS MAX_TOKENS ID...
 *
 * The first input takes new ids, and the first output has the logits of the next token. All other
 * ports are the cache, which the instance keeps. */
#include <lite.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    lite_instance *instance;
    const lite_variant *variant;
    lite_shape *shapes;
    lite_input *inputs;
    lite_output *outputs;
} decoder;

static void require(bool holds, const char *problem) {
    if (holds) return;
    fprintf(stderr, "decode: %s\n", problem);
    exit(2);
}

static void check(lite_status status) { require(status == LITE_OK, lite_last_error()); }

static void *zeros(size_t count, size_t bytes) {
    void *memory = calloc(count, bytes);
    require(memory, "there is not enough memory");
    return memory;
}

static int64_t number(const char *text) {
    char *end;
    const long long value = strtoll(text, &end, 10);
    require(*text && !*end && value >= 0 && value <= INT32_MAX, "give whole numbers from 0 up");
    return value;
}

static const char *metadata(const lite_model *model, const char *key) {
    const lite_metadata_entry *entry;
    for (size_t i = 0; (entry = lite_model_metadata(model, i)); i++)
        if (!strcmp(entry->key, key)) return entry->value;
    return NULL;
}

/* The list has spaces between its numbers. */
static bool is_listed(int64_t token, const char *list) {
    for (char *end;; list = end) {
        const long long listed = strtoll(list, &end, 10);
        if (end == list) return false;
        if (listed == token) return true;
    }
}

/* The cache's shapes, inputs and outputs stay all zeros, which stands for the state. */
static decoder decoder_of(lite_model *model) {
    const lite_variant *variant = lite_model_variant(model, 0);
    require(variant->input_count && variant->inputs->dtype == LITE_INT64 &&
                variant->inputs->rank == 2 && variant->outputs->dtype == LITE_FLOAT32,
            "the model must take int64 ids and give float32 logits");
    const decoder d = {.instance = lite_model_instance(model),
                       .variant = variant,
                       .shapes = zeros(variant->input_count, sizeof *d.shapes),
                       .inputs = zeros(variant->input_count, sizeof *d.inputs),
                       .outputs = zeros(variant->output_count, sizeof *d.outputs)};
    d.outputs->bytes = variant->outputs->bytes;
    d.outputs->data = zeros(1, d.outputs->bytes);
    return d;
}

/* Adds tokens to the cache, as many at a time as the file takes, and returns the likeliest next. */
static int64_t next_token(const decoder *d, const int64_t *ids, int64_t count) {
    const int64_t most = d->variant->inputs->ranges[1].most;
    for (int64_t done = 0; done < count; done += most) {
        const int64_t shape[] = {1, count - done < most ? count - done : most};
        d->shapes[0] = (lite_shape){2, shape};
        d->inputs[0] = (lite_input){ids + done, (size_t)shape[1] * sizeof *ids};
        check(lite_instance_set_shapes(d->instance, d->shapes, d->variant->input_count, NULL));
        check(lite_instance_run(d->instance, 0, d->inputs, d->variant->input_count, d->outputs,
                                d->variant->output_count));
    }
    const float *logits = d->outputs->data;
    size_t best = 0;
    for (size_t i = 1; i < d->outputs->bytes / sizeof *logits; i++)
        if (logits[i] > logits[best]) best = i;
    return (int64_t)best;
}

int main(int argc, char **argv) {
    require(argc > 4, "give MODEL.lite THREADS MAX_TOKENS ID...");
    lite_context *context;
    lite_model *model;
    check(lite_context_create(&context));
    check(lite_context_set_run_mode(context, LITE_POWER_NO_BIND, (int)number(argv[2])));
    check(lite_model_load(context, argv[1], NULL, &model));
    const char *end_tokens = metadata(model, "end_tokens");
    const char *context_length = metadata(model, "context_length");
    require(end_tokens && context_length, "the model was not exported from a decoder's folder");
    const decoder d = decoder_of(model);

    int64_t count = argc - 4, *ids = zeros((size_t)count, sizeof *ids);
    for (int i = 0; i < count; i++) ids[i] = number(argv[4 + i]);
    int64_t room = number(context_length) - count;
    require(room >= 0, "the prompt is longer than the context that was exported");
    for (int64_t left = number(argv[3]); left && room >= 0; left--, room--) {
        ids[0] = next_token(&d, ids, count);
        count = 1;
        if (is_listed(ids[0], end_tokens)) break;
        printf("%" PRId64 "\n", ids[0]);
        fflush(stdout);
    }

    free(ids);
    free(d.outputs->data);
    free(d.outputs);
    free(d.inputs);
    free(d.shapes);
    lite_model_free(model);
    lite_context_free(context);
    return 0;
}
