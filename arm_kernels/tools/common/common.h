/* What the tools share. Their functions exit on any error. */
#pragma once

#include "runtime/common.h"

/* ---- common.c ---- */

enum { EXIT_MISMATCH = 1, EXIT_USAGE = 2 };

_Noreturn void fail_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Exits unless standard output has taken all that was printed. */
void require_printed(void);
/* Exits with the cause of any status but LITE_OK. A failed bind is only a warning. */
void require_ok(lite_status status);

/* A new array is zeroed, and never NULL. */
void *new_array(size_t count, size_t bytes);
void *grown_array(void *array, size_t count, size_t bytes);

typedef struct {
    size_t count;
    char **values;
} text_list;

void append_text(text_list *list, char *text);
/* Like sprintf. The text lives as long as the process. */
char *new_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints a key and its value, and a comma. */
void print_json_text(const char *key, const char *text);

/* Replaces a leading ~, which shells leave in --flag=~/file. */
const char *with_home(const char *path);
/* The same for a file that the tool reads, and so must not write. */
const char *input_path(const char *path);
/* Exits if the file is such an input, by any name or link. */
void refuse_overwriting(const char *path);

/* ---- flags.c: flags and flagfiles, in absl's syntax ---- */

typedef struct {
    int count;
    int64_t values[LITE_MAX_THREADS];
} number_list;

/* `value` points at a bool, an int64_t for the next two, a number_list, a const char * or, for a
 * flag that may be repeated, a text_list. Texts live as long as the process. */
typedef enum { FLAG_BOOL, FLAG_NUMBER, FLAG_MODE, FLAG_LIST, FLAG_TEXT, FLAG_TEXTS } flag_kind;

typedef struct {
    const char *name;
    flag_kind kind;
    void *value;
    const char *help;
    int64_t least, most; /* of numbers; a `most` of 0 is no limit */
} flag;

/* `flags` ends in an entry without a name. Exits on bad usage and after --help. */
void parse_flags(const flag *flags, int argc, char **argv);
/* The place of `value` among `choices`, a list of words that are each followed by a space. */
int choice_of(const char *name, const char *value, const char *choices);
