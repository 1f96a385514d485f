/* Reads 64-bit words that nobody vouches for. */
#pragma once

#include "runtime/common.h"

/* Once anything is missing or out of range, `failed` stays set and reads give the least value. */
typedef struct {
    const int64_t *next, *end;
    bool failed;
} lite_reader;

static inline int64_t lite_read_word(lite_reader *r, int64_t least, int64_t most) {
    r->failed |= r->next == r->end || *r->next < least || *r->next > most;
    return r->failed ? least : *r->next++;
}

static inline size_t lite_read_size(lite_reader *r, int64_t least, int64_t most) {
    return (size_t)lite_read_word(r, least, most);
}

/* The words are left where they are. */
static inline const int64_t *lite_read_words(lite_reader *r, size_t count) {
    r->failed |= count > (size_t)(r->end - r->next);
    return r->failed ? r->next : (r->next += count) - count;
}

/* A count, and then as many words. */
static inline const int64_t *lite_read_list(lite_reader *r, size_t *count) {
    *count = lite_read_size(r, 0, r->end - r->next - 1);
    return lite_read_words(r, *count);
}

/* A list whose bytes end in at least one zero. */
static inline const char *lite_read_text(lite_reader *r) {
    size_t count;
    const char *text = (const char *)lite_read_list(r, &count);
    r->failed |= !count || text[count * sizeof(int64_t) - 1];
    return r->failed ? "" : text;
}
