/* Decides whether two strided views share a byte. Comparing their extents is not enough: the parts
 * of a concatenation interleave without meeting.
 *
 * The distance between a byte of one view and a byte of the other is a sum of bounded multiples of
 * their strides. The views overlap if such a sum can be zero. */
#include "model/part.h"

enum { MAX_TERMS = 2 * LITE_STEP_MAX_RANK + 2, MAX_TRIES = 1 << 12 };

/* Any multiple of `stride` from 0 to `reach`. */
typedef struct {
    uint64_t stride, reach;
} term;

typedef struct {
    int count, tries_left;
    term terms[MAX_TERMS]; /* by rising stride */
} sum;

static void add_term(sum *s, uint64_t stride, uint64_t length) {
    if (!stride || length < 2) return;
    int at = s->count++;
    for (; at && s->terms[at - 1].stride > stride; at--) s->terms[at] = s->terms[at - 1];
    s->terms[at] = (term){stride, stride * (length - 1)};
}

static void add_view(sum *s, const lite_view *view) {
    add_term(s, 1, view->element_bytes);
    for (int i = 0; i < view->rank; i++) add_term(s, lite_abs(view->strides[i]), view->shape[i]);
}

/* Joins each term to the one below it where the two together leave no gaps. */
static void merge_terms(sum *s) {
    int kept = 0;
    for (int i = 0; i < s->count; i++) {
        const term next = s->terms[i];
        term *last = &s->terms[kept ? kept - 1 : 0];
        if (kept && next.stride % last->stride == 0 && next.stride - last->stride <= last->reach)
            last->reach += next.reach;
        else
            s->terms[kept++] = next;
    }
    s->count = kept;
}

/* Whether the first `count` terms, which reach `reach` in all, can add up to `target`. */
static bool can_reach(sum *s, int count, uint64_t reach, uint64_t target) {
    if (!count) return !target;
    const term top = s->terms[count - 1];
    const uint64_t rest = reach - top.reach, most = target < top.reach ? target : top.reach;
    for (uint64_t part = most - most % top.stride; target - part <= rest; part -= top.stride) {
        if (--s->tries_left < 0 || can_reach(s, count - 1, rest, target - part)) return true;
        if (!part) break;
    }
    return false;
}

bool lite_views_may_overlap(const lite_view *a, const lite_view *b) {
    if (a->buffer != b->buffer || a->buffer == LITE_PIPE) return false;
    if (!lite_element_count(a) || !lite_element_count(b)) return false;
    const lite_byte_range in_a = lite_bytes_of_view(a), in_b = lite_bytes_of_view(b);
    if (in_a.end <= in_b.first || in_b.end <= in_a.first) return false;
    sum s = {.tries_left = MAX_TRIES};
    add_view(&s, a);
    add_view(&s, b);
    merge_terms(&s);
    /* Going up from a's lowest byte and down from b's highest, the two must meet. */
    const uint64_t reach = (uint64_t)(in_a.end - 1 - in_a.first) + (in_b.end - 1 - in_b.first);
    return can_reach(&s, s.count, reach, in_b.end - 1 - in_a.first);
}
