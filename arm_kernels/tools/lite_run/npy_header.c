/* A header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), } */
#include "tools/lite_run/npy.h"

#include "program/dtypes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = 6, MAX_TEXT_BYTES = 10000, WORD_BYTES = 16, DATA_ALIGNMENT = 64 };

static const char MAGIC[] = "\x93NUMPY";

/* Moves past `word`, if it is what follows any spaces. */
static bool take(const char **text, const char *word) {
    *text += strspn(*text, " \t\r\n");
    const bool is_next = !strncmp(*text, word, strlen(word));
    if (is_next) *text += strlen(word);
    return is_next;
}

static bool take_string(const char **text, char word[WORD_BYTES]) {
    const char *quote = take(text, "'") ? "'" : take(text, "\"") ? "\"" : NULL;
    const size_t length = quote ? strcspn(*text, quote) : WORD_BYTES;
    if (length >= WORD_BYTES) return false;
    memcpy(word, *text, length);
    word[length] = '\0';
    *text += length;
    return take(text, quote);
}

static bool take_bool(const char **text, bool *value) {
    *value = take(text, "True");
    return *value || take(text, "False");
}

static bool take_shape(const char **text, npy_header *header) {
    if (!take(text, "(")) return false;
    for (header->rank = 0; !take(text, ")");) {
        if (header->rank == LITE_FILE_MAX_RANK || !isdigit((unsigned char)**text)) return false;
        char *end;
        header->shape[header->rank++] = strtoll(*text, &end, 10);
        *text = end + (*end == 'L'); /* from Python 2 */
        if (!take(text, ",") && **text != ')') return false;
    }
    return true;
}

static bool take_dict(const char **text, npy_header *header, char descr[WORD_BYTES]) {
    bool has_shape = false, has_order = false, is_good = take(text, "{");
    while (is_good && !take(text, "}")) {
        char key[WORD_BYTES];
        if (!take_string(text, key) || !take(text, ":")) return false;
        if (!strcmp(key, "shape"))
            is_good = has_shape = take_shape(text, header);
        else if (!strcmp(key, "fortran_order"))
            is_good = has_order = take_bool(text, &header->is_fortran);
        else
            is_good = !strcmp(key, "descr") && take_string(text, descr);
        is_good = is_good && (take(text, ",") || **text == '}');
    }
    return is_good && has_shape && has_order;
}

/* NumPy's kind is the first letter of a dtype's name. */
static bool find_dtype(const char *descr, npy_header *header) {
    header->is_big_endian = *descr == '>';
    if (*descr && strchr("<>|=", *descr)) descr++;
    if (strlen(descr) != 2) return false;
    header->element_bytes = (size_t)(descr[1] - '0');
    for (header->dtype = LITE_FLOAT32; header->dtype <= LITE_UINT64; header->dtype++) {
        const char *name = lite_dtype_name(header->dtype);
        if (name && *name == descr[0] && lite_width_of(header->dtype) == header->element_bytes)
            return true;
    }
    return false;
}

static lite_status count_elements(npy_header *header) {
    ptrdiff_t bytes = sizeof(double);
    header->count = 1;
    for (int i = 0; i < header->rank; i++) {
        if (__builtin_mul_overflow(bytes, header->shape[i] ? header->shape[i] : 1, &bytes))
            return lite_fail(LITE_BAD_FILE, "its array is larger than any memory");
        header->count *= (size_t)header->shape[i];
    }
    return LITE_OK;
}

lite_status npy_read_header(FILE *file, npy_header *header) {
    uint8_t start[MAGIC_BYTES + 2];
    if (!fread(start, sizeof start, 1, file) || memcmp(start, MAGIC, MAGIC_BYTES))
        return lite_fail(LITE_BAD_FILE, "it is not a .npy file");
    const int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return lite_fail(LITE_BAD_FILE, "it has .npy version %d, not 1, 2 or 3", version);
    uint32_t length = 0;
    char text[MAX_TEXT_BYTES + 1], descr[WORD_BYTES] = "";
    if (!fread(&length, version == 1 ? 2 : 4, 1, file) || length > MAX_TEXT_BYTES ||
        !fread(text, length, 1, file))
        return lite_fail(LITE_BAD_FILE, "its header is truncated or too long");
    text[length] = '\0';
    if (!take_dict(&(const char *){text}, header, descr) || !find_dtype(descr, header))
        return lite_fail(LITE_BAD_FILE, "its header does not describe an array of real numbers");
    return count_elements(header);
}

void npy_write(FILE *file, const lite_port *port, const void *array) {
    char text[128 + LITE_FILE_MAX_RANK * 24];
    int length = sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                         port->element_bytes == 1 ? '|' : '<', *lite_dtype_name(port->dtype),
                         port->element_bytes);
    for (int i = 0; i < port->rank; i++)
        length += sprintf(text + length, "%zu,", (size_t)port->shape[i]);
    length += sprintf(text + length, ")}");
    const size_t before = MAGIC_BYTES + 4;
    const int padded = (int)(lite_round_up(before + (size_t)length + 1, DATA_ALIGNMENT) - before);
    fprintf(file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 255, padded >> 8, padded - 1, text);
    fwrite(array, 1, port->bytes, file);
}
