/* usage: overflow MODEL FITS LARGE
 *
 * Runs an fp16 model of one input and output on two inputs, of which the second overflows, and
 * prints the error. Fails unless each run leaves the caller's overflow flag as it was. */
#include "lite_internal.h"

#include <fenv.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

static float values[1 << 16], results[1 << 16];

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s: %s\n", what, lite_last_error());
    exit(1);
}

static void run(lite_model *model, const char *path, int is_set, lite_status expected) {
    FILE *file = fopen(path, "rb");
    const lite_input input = {values, fread(values, 1, sizeof values, file)};
    fclose(file);
    lite_output output = {results, sizeof results};
    feclearexcept(FE_OVERFLOW);
    volatile float x = is_set ? FLT_MAX : 1;
    x *= 2;
    require(lite_model_run(model, 0, &input, 1, &output, 1) == expected, path);
    require(!!fetestexcept(FE_OVERFLOW) == is_set, "the flag changed");
}

int main(int count, char **paths) {
    require(count == 4, "usage");
    for (int threads = 1; threads <= 3; threads += 2) {
        lite_context *context;
        lite_model *model;
        require(!lite_context_create(&context), "context");
        require(!lite_context_set_run_mode(context, LITE_POWER_NO_BIND, threads), "threads");
        lite_context_tuning(context)->parallel_floor = 0;
        require(!lite_model_load(context, paths[1], NULL, &model), "load");
        for (int turn = 0; turn < 8; turn++)
            run(model, paths[2 + turn % 2], turn / 2 % 2, turn % 2 ? LITE_OVERFLOW : LITE_OK);
        puts(lite_last_error());
        lite_model_free(model);
        lite_context_free(context);
    }
    return 0;
}
