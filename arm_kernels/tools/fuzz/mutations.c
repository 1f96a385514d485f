#include "tools/fuzz/fuzz.h"

#include <string.h>

enum { WORD = sizeof(int64_t), VERSION_WORD = 1, HEADER_WORDS = 4 };

int64_t spoiled_number(int64_t number, uint64_t *random) {
    const uint64_t bits = (uint64_t)number, power = UINT64_C(1) << random_below(random, 64);
    const uint64_t edge = UINT64_C(1) << (16 * (1 + random_below(random, 4)) - 1);
    const uint64_t small = random_below(random, 9), nudge = random_below(random, 3) - 1;
    const uint64_t choices[] = {
        0,         1,        small,        0 - small,        random_below(random, 300),
        bits + 1,  bits - 1, bits + small, bits + 4,         bits - 4,
        bits * 2,  bits / 2, 0 - bits,     bits ^ power,     power + nudge,
        0 - power, ~bits,    edge + nudge, 2 * edge + nudge, next_random(random),
    };
    return (int64_t)choices[random_below(random, LITE_COUNT(choices))];
}

void fill_with_anything(uint8_t *data, size_t bytes, uint64_t *random) {
    const size_t style = random_below(random, 5), width = one_in(random, 2) ? 4 : 8;
    memset(data, 0, bytes);
    if (style == 0) fill_random_bytes(data, bytes, random);
    if (style == 1) fill_random_floats(data, bytes / sizeof(float), random);
    for (size_t at = 0; (style == 2 || style == 3) && at + width <= bytes; at += width) {
        const int64_t number =
            style == 2 ? (int64_t)random_below(random, 3) - 1 : spoiled_number(1, random);
        memcpy(data + at, &number, width);
    }
}

static void spoil_table(int64_t *words, size_t count, uint64_t *random) {
    const size_t at = random_below(random, count), other = random_below(random, count);
    const int64_t old = words[at], spoiled = spoiled_number(old, random);
    switch (random_below(random, 8)) {
    case 0: words[at] = words[other]; break;
    case 1: memmove(words + at, words + other, (count - lite_max(at, other)) * WORD); break;
    case 2: /* the views of a step repeat their lengths */
        for (size_t i = at; i < lite_min(count, at + 64); i++)
            if (words[i] == old) words[i] = spoiled;
        break;
    default: words[at] = spoiled;
    }
}

/* Most of these words are the numbers of other things, so small ones get furthest. */
static void spoil_region(int64_t *words, size_t count, uint64_t *random) {
    int64_t *word = &words[random_below(random, count)];
    switch (random_below(random, 4)) {
    case 0: *word = words[random_below(random, count)]; break;
    case 1: *word = (int64_t)random_below(random, (size_t)(*word & 0xff) + 3); break;
    default: *word = spoiled_number(*word, random);
    }
}

void spoil_file(byte_string *file, region_list regions, uint64_t *random) {
    int64_t *words = (int64_t *)file->data;
    const size_t count = lite_min((size_t)words[HEADER_WORDS], file->bytes) / WORD;
    do {
        if (regions.count && !one_in(random, 4)) {
            const word_region *region = &regions.regions[random_below(random, regions.count)];
            spoil_region(words + region->first, region->count, random);
        } else {
            spoil_table(words, count, random);
        }
    } while (one_in(random, 3));
    if (one_in(random, 50))
        file->bytes = lite_round_up(1 + random_below(random, file->bytes), LITE_FILE_ALIGNMENT);
    const int64_t version = words[VERSION_WORD];
    lite_file_seal(file->data, file->bytes);
    words[VERSION_WORD] = version; /* so that old files go through the migration */
    if (one_in(random, 100)) spoil_table(words, HEADER_WORDS, random);
    if (one_in(random, 100)) file->bytes = random_below(random, file->bytes);
}
