#include "tools/common/common.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_FLAGFILE_DEPTH = 16 };

static bool is_one_of(const char *text, const char *a, const char *b, const char *c) {
    return !strcasecmp(text, a) || !strcasecmp(text, b) || !strcasecmp(text, c);
}

/* Reads a number that ends at the end of the text or, in a list, at a comma. */
static int64_t parse_number(const flag *f, const char *text, const char **rest) {
    char *end;
    errno = 0;
    const int64_t number = strtoll(text, &end, 10);
    *rest = end + strspn(end, " \t");
    if (end == text || (**rest && (f->kind != FLAG_LIST || **rest != ',' || !(*rest)[1])))
        fail_usage("--%s needs whole numbers, not '%s'", f->name, text);
    if (number < 0 && f->least >= 0) fail_usage("--%s: %" PRId64 " is negative", f->name, number);
    if (errno || number < f->least || (f->most && number > f->most))
        fail_usage("--%s: %s is out of range", f->name, text);
    return number;
}

static void set_value(const flag *f, const char *text) {
    if (f->kind == FLAG_BOOL) {
        const bool yes = is_one_of(text, "true", "t", "1");
        if (!yes && !is_one_of(text, "false", "f", "0"))
            fail_usage("--%s must be true or false, not '%s'", f->name, text);
        *(bool *)f->value = yes;
    } else if (f->kind == FLAG_NUMBER) {
        *(int64_t *)f->value = parse_number(f, text, &text);
    } else if (f->kind == FLAG_MODE) {
        const char *modes = "0 1 2 3 4 5 HIGH LOW FULL NO_BIND RAND_HIGH RAND_LOW ";
        *(int64_t *)f->value = choice_of("power mode", text, modes) % (LITE_POWER_RAND_LOW + 1);
    } else if (f->kind == FLAG_LIST) {
        number_list *list = f->value;
        for (list->count = 0; *text; text += *text == ',') {
            if (list->count == LITE_MAX_THREADS) fail_usage("--%s lists too many numbers", f->name);
            list->values[list->count++] = parse_number(f, text, &text);
        }
    } else if (f->kind == FLAG_TEXTS) {
        append_text(f->value, (char *)text);
    } else {
        *(const char **)f->value = text;
    }
}

static const flag *find_flag(const flag *flags, const char *name) {
    while (flags->name && strcmp(flags->name, name)) flags++;
    return flags->name ? flags : NULL;
}

static _Noreturn void show_help(const flag *flags) {
    for (; flags->name; flags++) printf("  --%-15s%s\n", flags->name, flags->help);
    printf("  --%-15s%s\n", "flagfile", "Read more flags from this file.");
    require_printed();
    exit(0);
}

static char *trimmed(char *line) {
    if (!strncmp(line, "\xef\xbb\xbf", 3)) line += 3;
    while (isspace((unsigned char)*line)) line++;
    for (size_t end = strlen(line); end && isspace((unsigned char)line[end - 1]);)
        line[--end] = '\0';
    return line;
}

static void parse_arguments(const flag *flags, char **arguments, size_t count, int depth);

static void parse_flagfile(const flag *flags, const char *name, int depth) {
    const char *path = input_path(name);
    if (depth > MAX_FLAGFILE_DEPTH) fail_usage("flagfile %s includes itself", path);
    FILE *file = fopen(path, "r");
    char *text = NULL, *rest;
    const ssize_t length = file ? getdelim(&text, &(size_t){0}, '\0', file) : 0;
    if (!file || ferror(file)) fail_usage("cannot read flagfile %s: %s", path, strerror(errno));
    fclose(file);
    static text_list contents; /* the values of flags point into them */
    append_text(&contents, text);
    if (length <= 0) return;
    if (!text[length - 1]) fail_usage("flagfile %s is not UTF-8 text", path);
    text_list lines = {0};
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        line = trimmed(line);
        if (*line && *line != '#' && strncmp(line, "//", 2)) append_text(&lines, line);
    }
    parse_arguments(flags, lines.values, lines.count, depth);
    free(lines.values);
}

static void parse_arguments(const flag *flags, char **arguments, size_t count, int depth) {
    for (size_t i = 0; i < count; i++) {
        if (arguments[i][0] != '-')
            fail_usage("unexpected argument '%s'; flags look like --name=value", arguments[i]);
        char *name = arguments[i] + (arguments[i][1] == '-' ? 2 : 1), *value = strchr(name, '=');
        if (value) *value++ = '\0';
        if (!strcmp(name, "help") || !strcmp(name, "h")) show_help(flags);
        const flag *f = find_flag(flags, name);
        const flag *negated = strncmp(name, "no", 2) ? NULL : find_flag(flags, name + 2);
        if (!value && f && f->kind == FLAG_BOOL) {
            set_value(f, "true");
        } else if (!value && negated && negated->kind == FLAG_BOOL) {
            set_value(negated, "false");
        } else {
            if (!f && strcmp(name, "flagfile")) fail_usage("unknown flag --%s", name);
            if (!value && i + 1 == count) fail_usage("--%s needs a value", name);
            if (!value) value = arguments[++i];
            if (f)
                set_value(f, value);
            else
                parse_flagfile(flags, value, depth + 1);
        }
    }
}

void parse_flags(const flag *flags, int argc, char **argv) {
    parse_arguments(flags, argv + 1, (size_t)argc - 1, 0);
}

int choice_of(const char *name, const char *value, const char *choices) {
    const size_t length = strlen(value);
    int index = 0;
    for (const char *word = choices; *word; word = strchr(word, ' ') + 1, index++)
        if (!strncasecmp(word, value, length) && word[length] == ' ') return index;
    fail_usage("unknown %s '%s'; use one of: %s", name, value, choices);
}
