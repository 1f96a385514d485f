/* Prints how likely speech is in each 32 ms of 16-bit mono samples, with Silero VAD.
 *
 *   lite export silero_vad.onnx --input_shape=input:1,288..576/288 --carry=stateN:state \
 *       --output=vad.lite
 *   arecord -f S16_LE -r 16000 -t raw | hear_speech vad.lite 16000
 */
#include <lite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AUDIO, STATE, RATE, INPUT_COUNT };
enum { SPEECH, NEXT_STATE, OUTPUT_COUNT };
enum { CHUNK_MS = 32, LONGEST_CHUNK = 512 };

static void check(lite_status status) {
    if (status == LITE_OK) return;
    fprintf(stderr, "error: %s\n", lite_last_error());
    exit(2);
}

static void listen(lite_instance *instance, int64_t rate) {
    /* The model also hears the last eighth of the chunk before. */
    const size_t chunk = (size_t)rate * CHUNK_MS / 1000, overlap = chunk / 8;
    const int64_t audio_shape[] = {1, (int64_t)(overlap + chunk)};
    int16_t samples[LONGEST_CHUNK];
    float audio[LONGEST_CHUNK + LONGEST_CHUNK / 8] = {0}, speech;

    /* The state gets no shape and no memory, as the instance keeps it. The rate is a scalar. */
    const lite_shape shapes[INPUT_COUNT] = {[AUDIO] = {2, audio_shape}};
    const lite_input inputs[INPUT_COUNT] = {
        [AUDIO] = {audio, (overlap + chunk) * sizeof *audio}, [RATE] = {&rate, sizeof rate}};
    lite_output outputs[OUTPUT_COUNT] = {[SPEECH] = {.data = &speech, .bytes = sizeof speech}};
    check(lite_instance_set_shapes(instance, shapes, INPUT_COUNT, NULL));

    for (long ms = 0; fread(samples, sizeof *samples, chunk, stdin) == chunk; ms += CHUNK_MS) {
        memcpy(audio, audio + chunk, overlap * sizeof *audio);
        for (size_t i = 0; i < chunk; i++) audio[overlap + i] = samples[i] / 32768.0f;
        check(lite_instance_run(instance, 0, inputs, INPUT_COUNT, outputs, OUTPUT_COUNT));
        printf("%.3f %.6f\n", ms / 1000.0, speech);
    }
}

int main(int argc, char **argv) {
    const int rate = argc == 3 ? atoi(argv[2]) : 0;
    if (rate != 8000 && rate != 16000) {
        fputs("error: usage: hear_speech vad.lite 8000|16000 < samples\n", stderr);
        return 2;
    }
    lite_context *context;
    lite_model *model;
    check(lite_context_create(&context));
    check(lite_model_load(context, argv[1], NULL, &model));
    listen(lite_model_instance(model), rate);
    lite_model_free(model);
    lite_context_free(context);
    return 0;
}
