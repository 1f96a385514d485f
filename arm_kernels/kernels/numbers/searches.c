/* Searches by rank, in any type. Compiled once per instruction set. */
#include "kernels/numbers/searches.h"

#include "kernels/numbers/vectors.h"

enum {
    CHUNK_BYTES = 2048, /* of a dense line; only the best chunk is read twice */
    BAND = 128,         /* places on a line, few enough to count in a byte */
    SHORT_LINE = 32,    /* lines of 4-byte elements up to this length are quicker side by side */
    FEW = 4,            /* elements, which are quicker one at a time */
};

/* The order in vectors. `width` and `is_real` are constants. */
typedef struct {
    size_t width;
    bool is_real;
    lite_dtype type; /* of ranks */
    vnum flip, infinity, nan_rank;
} ranking;

LITE_INLINE ranking ranking_of(const lite_order *order, size_t width, bool is_real) {
    return (ranking){width,
                     is_real,
                     lite_signed_type(width),
                     vnum_splat(order->flip, width),
                     vnum_splat(order->infinity, width),
                     vnum_splat(order->nan_rank, width)};
}

LITE_INLINE vnum ranks_of(ranking r, vnum x) {
    if (!r.is_real) return x ^ r.flip;
    const vnum magnitude = x & ~vnum_splat(lite_sign_bit(r.width), r.width),
               negative = vnum_less(x, (vnum){0}, r.type);
    const vnum ranks = vnum_subtract(magnitude ^ negative, negative, r.type) ^ r.flip;
    return vnum_select(vnum_less(r.infinity, magnitude, r.type), r.nan_rank, ranks);
}

LITE_INLINE vnum best_in_every_lane(ranking r, vnum best) {
    LITE_UNROLL
    for (int halving = 1; halving <= VNUM_HALVINGS; halving++) {
        const size_t distance = VNUM_BYTES >> halving;
        if (distance >= r.width) best = vnum_max(best, vnum_swap(best, distance), r.type);
    }
    return best;
}

/* ---- Along one dense line, of at least a vector. Its last overlaps the one before it. ---- */

LITE_INLINE int64_t best_rank_in(ranking r, const uint8_t *src, size_t bytes) {
    vnum best = ranks_of(r, vnum_load(src)),
         other = ranks_of(r, vnum_load(src + bytes - VNUM_BYTES));
    for (size_t i = bytes / VNUM_BYTES % 2 * VNUM_BYTES; i + 2 * VNUM_BYTES <= bytes;
         i += 2 * VNUM_BYTES) {
        best = vnum_max(best, ranks_of(r, vnum_load(src + i)), r.type);
        other = vnum_max(other, ranks_of(r, vnum_load(src + i + VNUM_BYTES)), r.type);
    }
    const vnum everywhere = best_in_every_lane(r, vnum_max(best, other, r.type));
    return lite_as_signed(vnum_first(everywhere, r.width), r.width);
}

/* The offset in bytes of the first or the last element with this rank, which is there. */
LITE_INLINE size_t offset_of_rank(ranking r, const uint8_t *src, size_t bytes, int64_t rank,
                                  bool takes_last) {
    const vnum wanted = vnum_splat((uint64_t)rank, r.width);
    const size_t last = bytes - VNUM_BYTES;
    for (size_t passed = 0; passed < bytes; passed += VNUM_BYTES) {
        const size_t at = takes_last ? last - lite_min(passed, last) : lite_min(passed, last);
        const vnum hits = vnum_equal(ranks_of(r, vnum_load(src + at)), wanted, r.type);
        if (vnum_any(hits)) return at + vnum_set_byte(hits, takes_last);
    }
    return 0;
}

LITE_INLINE size_t search_dense(ranking r, const uint8_t *src, size_t bytes, bool takes_last) {
    const size_t chunk = lite_min(CHUNK_BYTES, bytes);
    size_t best_start = 0;
    int64_t best = INT64_MIN;
    for (size_t i = 0; i < bytes; i += chunk) {
        const size_t start = lite_min(i, bytes - chunk);
        const int64_t rank = best_rank_in(r, src + start, chunk);
        if (rank > best || (takes_last && rank == best)) {
            best = rank;
            best_start = start;
        }
    }
    return (best_start + offset_of_rank(r, src + best_start, chunk, best, takes_last)) / r.width;
}

/* A line shorter than a vector, whose load reaches into the lines behind it. */
LITE_INLINE size_t search_short(ranking r, const uint8_t *src, vnum is_own, bool takes_last) {
    const vnum lowest = vnum_splat(lite_sign_bit(r.width), r.width);
    const vnum ranks = vnum_select(is_own, ranks_of(r, vnum_load(src)), lowest);
    const vnum hits = vnum_equal(ranks, best_in_every_lane(r, ranks), r.type) & is_own;
    return vnum_set_byte(hits, takes_last) / r.width;
}

/* Returns how many of the lines it did, which follow each other without gaps. */
LITE_INLINE size_t search_short_lines(ranking r, const lite_extreme_search *how, uint8_t *places,
                                      const uint8_t *src, size_t lines) {
    const size_t bytes = how->length * r.width;
    vnum is_own = {0};
    memset(&is_own, 0xff, bytes);
    size_t line = 0;
    for (; (lines - line) * bytes >= VNUM_BYTES; line++)
        lite_set_bits(places + lite_offset(line, how->result_stride), 0, sizeof(int64_t),
                      search_short(r, src + line * bytes, is_own, how->takes_last));
    return line;
}

/* ---- Lines side by side, a lane each. The last of equals is the first from the end. ---- */

/* Lines need not be neighbours if their elements have 4 bytes. */
LITE_INLINE vnum load_across(ranking r, const uint8_t *src, ptrdiff_t line_stride) {
    if (r.width != sizeof(float) || line_stride == sizeof(float)) return vnum_load(src);
    return (vnum)vf32_load_strided((const float *)src, line_stride / (ptrdiff_t)sizeof(float));
}

LITE_INLINE void set_place(const lite_extreme_search *how, uint8_t *places, size_t line,
                           size_t passed) {
    const size_t place = how->takes_last ? how->length - 1 - passed : passed;
    lite_set_bits(places + lite_offset(line, how->result_stride), 0, sizeof(int64_t), place);
}

LITE_INLINE void search_across(ranking r, const lite_extreme_search *how, uint8_t *places,
                               const uint8_t *start, ptrdiff_t stride) {
    const vnum none = ~(vnum){0};
    vnum best = vnum_splat(lite_sign_bit(r.width), r.width);
    for (size_t first = 0; first < how->length; first += BAND) {
        const size_t end = lite_min(first + BAND, how->length);
        vnum found = first ? none : (vnum){0}, place = {0};
        for (size_t i = first; i < end; i++, place = vnum_subtract(place, none, r.type)) {
            const vnum ranks =
                ranks_of(r, load_across(r, start + lite_offset(i, stride), how->line_stride));
            const vnum wins = vnum_less(best, ranks, r.type);
            best = vnum_select(wins, ranks, best);
            found = vnum_select(wins, place, found);
        }
        for (size_t lane = 0; lane < VNUM_BYTES / r.width; lane++) {
            const int64_t in_band = lite_integer_at(&found, lane, r.type);
            if (in_band >= 0) set_place(how, places, lane, first + (size_t)in_band);
        }
    }
}

/* How many elements come before the best. */
LITE_INLINE size_t search_singly(const lite_order *order, size_t width, const uint8_t *start,
                                 ptrdiff_t stride, size_t length) {
    int64_t best = lite_rank_at(order, start, width);
    size_t found = 0;
    for (size_t i = 1; i < length; i++) {
        const int64_t rank = lite_rank_at(order, start + lite_offset(i, stride), width);
        found += (i - found) & (0 - (size_t)(rank > best)); /* a branch could not be predicted */
        best = rank > best ? rank : best;
    }
    return found;
}

LITE_INLINE void search_as(lite_extreme_search how, uint8_t *places, const uint8_t *src,
                           size_t lines, size_t width, bool is_real) {
    how.order.is_real = is_real;
    const ranking r = ranking_of(&how.order, width, is_real);
    const size_t lanes = VNUM_BYTES / width;
    const bool can_go_across =
        lines >= lanes && (width == sizeof(float) || how.line_stride == (ptrdiff_t)width);
    const bool goes_along = how.stride == (ptrdiff_t)width && how.length >= lanes &&
                            !(can_go_across && how.length <= SHORT_LINE);
    const ptrdiff_t stride = how.takes_last ? -how.stride : how.stride;
    const uint8_t *start = src + (how.takes_last ? lite_offset(how.length - 1, how.stride) : 0);
    if (goes_along) {
        for (size_t line = 0; line < lines; line++) {
            const size_t place = search_dense(r, src + lite_offset(line, how.line_stride),
                                              how.length * width, how.takes_last);
            lite_set_bits(places + lite_offset(line, how.result_stride), 0, sizeof(int64_t), place);
        }
    } else if (can_go_across) {
        for (size_t next = 0; next < lines; next += lanes) {
            const size_t line = lite_min(next, lines - lanes);
            search_across(r, &how, places + lite_offset(line, how.result_stride),
                          start + lite_offset(line, how.line_stride), stride);
        }
    } else {
        const bool are_dense = how.stride == (ptrdiff_t)width &&
                               how.line_stride == lite_offset(how.length, how.stride);
        size_t line =
            are_dense && how.length > FEW ? search_short_lines(r, &how, places, src, lines) : 0;
        for (; line < lines; line++)
            set_place(&how, places, line,
                      search_singly(&how.order, width, start + lite_offset(line, how.line_stride),
                                    stride, how.length));
    }
}

LITE_INLINE void search_of_width(const lite_extreme_search *how, uint8_t *places,
                                 const uint8_t *src, size_t lines, size_t width) {
    if (width > 1 && how->order.is_real)
        search_as(*how, places, src, lines, width, true);
    else
        search_as(*how, places, src, lines, width, false);
}

static void search(const lite_extreme_search *how, uint8_t *places, const uint8_t *src,
                   size_t lines) {
    switch (how->order.width) {
    case 1: search_of_width(how, places, src, lines, 1); break;
    case 2: search_of_width(how, places, src, lines, 2); break;
    case 4: search_of_width(how, places, src, lines, 4); break;
    default: search_of_width(how, places, src, lines, 8);
    }
}

LITE_INLINE size_t first_above_of_width(const lite_order *order, const uint8_t *src, size_t count,
                                        int64_t bar, size_t width) {
    const ranking r = ranking_of(order, width, width > 1 && order->is_real);
    const vnum bars = vnum_splat((uint64_t)bar, width);
    size_t i = 0;
    for (; i + VNUM_BYTES / width <= count; i += VNUM_BYTES / width) {
        const vnum above = vnum_less(bars, ranks_of(r, vnum_load(src + i * width)), r.type);
        if (vnum_any(above)) return i + vnum_set_byte(above, false) / width;
    }
    while (i < count && lite_rank_at(order, src + i * width, width) <= bar) i++;
    return i;
}

static size_t first_above(const lite_order *order, const uint8_t *src, size_t count, int64_t bar) {
    switch (order->width) {
    case 1: return first_above_of_width(order, src, count, bar, 1);
    case 2: return first_above_of_width(order, src, count, bar, 2);
    case 4: return first_above_of_width(order, src, count, bar, 4);
    default: return first_above_of_width(order, src, count, bar, 8);
    }
}

static const lite_search_functions functions = {search, first_above};

const lite_kernel LITE_FOR_ISA(lite_search_kernels)[] = {
    LITE_KERNEL("search", "search", "any", "any", &functions),
    {{0}, NULL},
};
