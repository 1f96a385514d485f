#include "program/release.h"

#include <stdlib.h>

enum { LEAST_POOL = 256 << 10, LEAST_PAGE = 16 << 10, MOST_PAGES = 1 << 14 };

typedef struct {
    size_t users; /* views of steps that may still read it */
    const lite_program_step *first_user;
} page;

struct lite_constant_users {
    uintptr_t start; /* of the first page, which also holds what comes before the constants */
    size_t page_bytes;
    page pages[];
};

typedef struct {
    size_t first, end;
} page_range;

lite_constant_users *lite_constant_users_create(uint8_t *pool, size_t bytes) {
    if (bytes < LEAST_POOL) return NULL;
    size_t page_bytes = LEAST_PAGE;
    while (bytes / page_bytes > MOST_PAGES) page_bytes *= 2;
    const size_t before = (uintptr_t)pool % page_bytes, count = (before + bytes) / page_bytes + 1;
    lite_constant_users *users = calloc(1, sizeof *users + count * sizeof(page));
    if (!users) return NULL;
    users->start = (uintptr_t)pool - before;
    users->page_bytes = page_bytes;
    users->pages[0].users = users->pages[count - 1].users = 1; /* they are not all the pool's */
    return users;
}

/* Those that a constant view touches. With open lengths it may touch all of its buffer. */
static page_range pages_of(const lite_program *program, const lite_program_step *step, int v) {
    const lite_view *view = &step->views[v];
    if (!lite_has_view(step, v) || lite_is_piped(step, v) || view->buffer < program->first_constant)
        return (page_range){0};
    const lite_constant_users *users = step->constant_users;
    const size_t start =
        (uintptr_t)program->constants[view->buffer - program->first_constant] - users->start;
    lite_byte_range bytes = {0, (size_t)program->buffer_bytes[view->buffer]};
    if (!step->has_open_words && !step->is_empty && lite_element_count(view))
        bytes = lite_bytes_of_view(view);
    return (page_range){(start + bytes.first) / users->page_bytes,
                        lite_divide_up(start + bytes.end, users->page_bytes)};
}

/* The views whose packed form an earlier step will have made. */
static unsigned views_packed_before(const lite_program *program, const lite_program_step *step) {
    unsigned (*packs_alike)(const lite_program_step *, const lite_program_step *) =
        step->kind->functions->packs_alike;
    unsigned views = 0;
    for (int v = 0; packs_alike && !step->is_empty && v < step->view_count; v++) {
        const page_range range = pages_of(program, step, v);
        if (range.first == range.end) continue;
        const lite_program_step *earlier =
            step->constant_users->pages[(range.first + range.end) / 2].first_user;
        if (earlier && !earlier->is_empty && earlier->kind->functions->packs_alike == packs_alike)
            views |= packs_alike(earlier, step);
    }
    return views;
}

void lite_count_constant_users(lite_constant_users *users, lite_program *program) {
    for (size_t i = 0; users && i < program->step_count; i++) {
        lite_program_step *step = &program->steps[i];
        step->constant_users = users;
        step->released_views = views_packed_before(program, step);
        for (int v = 0; v < step->view_count; v++) {
            const page_range range = pages_of(program, step, v);
            for (size_t j = range.first; !(step->released_views >> v & 1) && j < range.end; j++)
                if (!users->pages[j].users++) users->pages[j].first_user = step;
        }
    }
}

/* Gives back those of the pages that have so many users. */
static void release_pages(const lite_constant_users *users, page_range range, size_t count) {
    for (size_t first = range.first, end; first < range.end; first = end + 1) {
        for (end = first; end < range.end && users->pages[end].users == count;) end++;
        lite_release_pages((void *)(users->start + first * users->page_bytes),
                           (end - first) * users->page_bytes);
    }
}

void lite_release_packed_bytes(const lite_program_step *step, const uint8_t *first, size_t bytes) {
    const lite_constant_users *users = step->constant_users;
    if (!users) return;
    const size_t start = (uintptr_t)first - users->start;
    const page_range within = {lite_divide_up(start, users->page_bytes),
                               (start + bytes) / users->page_bytes};
    release_pages(users, within, 1);
}

void lite_release_packed_views(const lite_program *program, lite_program_step *step) {
    if (!step->constant_users) return;
    /* A window's weights may need another form at other lengths, such as a width of 1. */
    const bool may_change = step->has_open_words && step->kind->traits & LITE_KIND_CHANNELS_LAST;
    const unsigned views = may_change ? 0 : step->packed_views & ~step->released_views;
    for (int v = 0; v < step->view_count; v++) {
        if (!(views >> v & 1)) continue;
        const page_range range = pages_of(program, step, v);
        for (size_t j = range.first; j < range.end; j++) step->constant_users->pages[j].users--;
        release_pages(step->constant_users, range, 0);
    }
    step->released_views |= views;
    step->constant_users = NULL;
}
