#include "tools/common/common.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static text_list texts, inputs;

void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(stdout);
    _Exit(EXIT_USAGE);
}

void require_printed(void) {
    if (fflush(stdout) || ferror(stdout))
        fail_usage("cannot write to standard output: %s", strerror(errno));
}

void require_ok(lite_status status) {
    if (status == LITE_BIND_FAILED)
        fprintf(stderr, "warning: %s\n", lite_last_error());
    else if (status)
        fail_usage("%s", lite_last_error());
}

static void *require_allocated(void *array) {
    if (!array) fail_usage("out of memory");
    return array;
}

void *new_array(size_t count, size_t bytes) {
    return require_allocated(calloc(lite_max(count, 1), bytes));
}

void *grown_array(void *array, size_t count, size_t bytes) {
    return require_allocated(realloc(array, count * bytes));
}

void append_text(text_list *list, char *text) {
    list->values = grown_array(list->values, list->count + 1, sizeof *list->values);
    list->values[list->count++] = text;
}

char *new_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    append_text(&texts, require_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text));
    va_end(arguments);
    return text;
}

void print_json_text(const char *key, const char *text) {
    printf("\"%s\": \"", key);
    for (; *text; text++)
        printf((unsigned char)*text < ' ' || strchr("\"\\\x7f", *text) ? "\\u%04x" : "%c", *text);
    printf("\", ");
}

const char *with_home(const char *path) {
    const char *home = getenv("HOME");
    if (!home || path[0] != '~' || (path[1] && path[1] != '/')) return path;
    return new_text("%s%s", home, path + 1);
}

const char *input_path(const char *path) {
    append_text(&inputs, new_text("%s", with_home(path)));
    return inputs.values[inputs.count - 1];
}

void refuse_overwriting(const char *path) {
    struct stat input, output;
    for (size_t i = 0; i < inputs.count; i++)
        if (!stat(path, &output) && !stat(inputs.values[i], &input) &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            fail_usage("the output %s would replace an input file", path);
}
