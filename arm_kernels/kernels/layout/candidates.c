/* The schedules that a copy may be run by, from the caches of the cores in use. */
#include "kernels/layout/plan.h"

#include <stdio.h>

enum { ROUTE, PREFETCH, WALK, THREADS }; /* the axes of the search */
enum { LINE = LITE_CACHE_LINE, MOST_SETS = 1024, STAGED_BYTES = 4096, MOST_JOINED_ROWS = 256 };

/* x86 reads each line that it is about to write, unless told not to. ARM mostly sees for itself. */
#if defined(__x86_64__)
enum { GUESSES_STREAMING = 1 };
#else
enum { GUESSES_STREAMING = 0 };
#endif

typedef struct {
    bool src, dst;
    size_t l1_parts; /* it looks so small a part of L1 ahead */
} prefetching;

static const prefetching prefetchings[] = {
    {true, false, 8}, {false, false, 8}, {true, true, 4},   {true, false, 16},
    {true, true, 16}, {true, false, 4},  {false, true, 16},
};

/* Whether so many rows, walked side by side, put more lines in one set of L1 than it holds. */
static bool crowds(const lite_caches *caches, ptrdiff_t stride, size_t count) {
    const size_t step = lite_abs(stride), line = caches->line_bytes;
    const size_t sets =
        lite_min(lite_divide_up(caches->l1_bytes, caches->l1_ways * line), MOST_SETS);
    if (step <= line || count <= caches->l1_ways) return false;
    uint8_t lines[MOST_SETS] = {0};
    for (size_t i = 0; i < count; i++)
        if (++lines[i * step / line % sets] > caches->l1_ways) return true;
    return false;
}

static bool crowds_src(const lite_caches *caches, const lite_block *block, size_t bytes) {
    return crowds(caches, block->rows.src, lite_min(bytes / block->width, block->rows.count));
}

static bool crowds_dst(const lite_caches *caches, const lite_block *block, size_t bytes) {
    return crowds(caches, block->cols.dst, lite_min(bytes / block->width, block->cols.count));
}

typedef struct {
    const lite_block *block;
    lite_walk *walks;
    int count;
} walk_list;

static void add_walk(walk_list *list, lite_walk walk) {
    walk.strip = lite_min(walk.strip, list->block->rows.count);
    const bool has_bands =
        walk.strip < list->block->rows.count || walk.stages_src || walk.stages_dst;
    walk.band = lite_min(has_bands ? walk.band : SIZE_MAX, list->block->cols.count);
    for (const lite_walk *each = list->walks; each < list->walks + list->count; each++)
        if (each->strip == walk.strip && each->band == walk.band && each->streams == walk.streams &&
            each->stages_src == walk.stages_src && each->stages_dst == walk.stages_dst)
            return;
    if (list->count < LITE_MAX_WALKS) list->walks[list->count++] = walk;
}

/* Whole short columns are staged as one run, and long ones `lines` at a time. */
static void add_staged_dst(walk_list *list, size_t lines, bool streams) {
    const lite_block *block = list->block;
    const size_t rows = block->rows.count, side = LINE / block->width;
    lite_walk walk = {lines * side, LINE, .stages_dst = true, .streams = streams};
    if (rows * block->width <= LITE_SHORT_COLUMN_BYTES) {
        if (!lite_block_fills_plane(block) || rows > MOST_JOINED_ROWS) return;
        walk.strip = rows;
        walk.band = lite_max(STAGED_BYTES / (size_t)block->cols.dst / LINE * LINE, LINE);
    } else if (block->cols.count <= LINE / 8) {
        walk.strip *= 4;
    }
    add_walk(list, walk);
}

static void add_streamed(walk_list *list, lite_move_kind kind) {
    const lite_block *block = list->block;
    const size_t side = LINE / block->width;
    if (kind == LITE_MOVES_RUNS && block->rows.count * block->width > LITE_SHORT_COLUMN_BYTES)
        add_walk(list, (lite_walk){SIZE_MAX, SIZE_MAX, .streams = true});
    if (kind == LITE_MOVES_PIXELS) add_staged_dst(list, 4, true);
    if (kind != LITE_MOVES_TILES && kind != LITE_MOVES_LINES) return;
    /* Columns that start at different places in a line each cost one more, so they go longer. */
    const bool is_ragged = block->cols.dst % LINE;
    add_staged_dst(list, is_ragged ? 4 : 2, true);
    add_staged_dst(list, is_ragged ? 8 : 1, true);
    if (kind == LITE_MOVES_LINES && !is_ragged)
        add_walk(list, (lite_walk){2 * side, SIZE_MAX, .streams = true});
}

/* Low strips read the source in order, and high ones write the destination in order. Where strides
 * crowd a set, few lines of that side may be open at once, or it goes through a buffer. A walk
 * keeps the place of its first mention, so the worse the crowding, the sooner staging is tried. */
static void add_tiled(walk_list *list, const lite_caches *caches) {
    const lite_block *block = list->block;
    const size_t side = lite_max(caches->line_bytes, LINE) / block->width;
    const size_t column_bytes = block->rows.count * block->width;
    const size_t in_l2 = caches->l2_bytes / 4 / column_bytes / side * side;
    const size_t wide = in_l2 >= 16 * side ? in_l2 : SIZE_MAX, narrow = 4 * side;
    const size_t high = lite_round_up(caches->l1_bytes / 2 / caches->line_bytes, side);
    const lite_walk staged_src = {2 * LINE / block->width, 4 * LINE / block->width,
                                  .stages_src = true};
    const bool is_src_crowded = crowds_src(caches, block, 2 * LINE);
    const bool is_dst_crowded = crowds_dst(caches, block, LINE);
    if (crowds_src(caches, block, is_dst_crowded ? LINE : LINE / 2)) add_walk(list, staged_src);
    if (crowds_dst(caches, block, LINE / 4)) add_staged_dst(list, 8, false);
    if (is_src_crowded) add_walk(list, (lite_walk){side, narrow});
    if (is_dst_crowded && crowds_src(caches, block, high * block->width))
        add_staged_dst(list, 8, false);
    if (is_dst_crowded) add_walk(list, (lite_walk){high, narrow});
    /* Narrow elements open many more rows of the source for each line that they write. */
    add_walk(list, (lite_walk){(block->width < 4 ? 2 : 4) * side, wide});
    add_walk(list, (lite_walk){side, wide});
    add_walk(list, (lite_walk){(block->width < 4 ? 4 : 2) * side, wide});
    add_walk(list, (lite_walk){high, wide});
    add_walk(list, (lite_walk){2 * side, narrow});
    add_walk(list, (lite_walk){side / 2, is_src_crowded ? narrow : wide});
    add_staged_dst(list, 8, false);
    if (is_src_crowded) add_walk(list, staged_src);
}

/* Streamed stores slow down whoever reads the result next, so only what outgrows the cache may. */
static int list_walks(const lite_copy_plan *plan, const lite_route *route, lite_walk *walks) {
    const lite_move_kind kind = lite_mover_of(route)->kind;
    const bool may_stream = plan->run_mover->stream && plan->bytes >= plan->rules.stream_floor / 2;
    walk_list list = {&route->block, walks};
    if (may_stream && GUESSES_STREAMING && plan->bytes >= plan->rules.stream_floor)
        add_streamed(&list, kind);
    if (kind == LITE_MOVES_TILES || kind == LITE_MOVES_LINES)
        add_tiled(&list, &plan->rules.caches);
    else
        add_walk(&list, (lite_walk){SIZE_MAX, SIZE_MAX});
    if (may_stream) add_streamed(&list, kind);
    return list.count;
}

/* From an element to the one that the walk reaches about `bytes` later. */
static lite_axis later_element(const lite_route *route, lite_walk walk, size_t bytes) {
    const lite_block *block = &route->block;
    const bool in_runs = lite_mover_of(route)->kind == LITE_MOVES_RUNS;
    const size_t side = in_runs ? 1 : lite_divide_up(LINE, block->width);
    const size_t breadth = walk.stages_src || walk.stages_dst ? block->cols.count : walk.band;
    const size_t step = walk.stages_src || walk.stages_dst ? walk.band : side;
    const size_t row_bytes = lite_min(step, breadth) * block->width;
    const size_t column_bytes = walk.strip * block->width, strip_bytes = breadth * column_bytes;
    lite_axis axis = block->rows;
    if (walk.strip * row_bytes > 2 * bytes && step == side) {
        axis.count = lite_round_up(lite_divide_up(bytes, row_bytes), side);
    } else if (strip_bytes >= 4 * bytes && breadth > step) {
        axis = block->cols;
        axis.count = lite_round_up(lite_divide_up(bytes, column_bytes), step);
    } else if (walk.strip < block->rows.count) {
        axis.count = walk.strip * lite_divide_up(bytes, strip_bytes);
    } else {
        axis = block->planes;
        axis.count = lite_divide_up(bytes, strip_bytes);
    }
    return (lite_axis){1, lite_offset(axis.count, axis.src), lite_offset(axis.count, axis.dst)};
}

static lite_schedule schedule_of(const lite_copy_plan *plan, const lite_route *route,
                                 lite_walk walk, size_t prefetch) {
    const prefetching fetch =
        prefetchings[prefetch < 2 ? prefetch ^ plan->guesses_no_prefetch : prefetch];
    lite_schedule schedule = {route, walk, route->block.tiling, .most_threads = LITE_MAX_THREADS};
    schedule.tiling.strip = walk.strip;
    schedule.tiling.streams = walk.streams;
    if (!fetch.src && !fetch.dst) return schedule;
    schedule.lookahead = plan->rules.caches.l1_bytes / fetch.l1_parts;
    const lite_axis later = later_element(route, walk, schedule.lookahead);
    schedule.tiling.src_ahead = fetch.src ? later.src : 0;
    schedule.tiling.dst_ahead = fetch.dst && !walk.streams ? later.dst : 0;
    return schedule;
}

void lite_list_candidates(lite_copy_plan *plan, int route_count) {
    lite_family *family = plan->family;
    lite_route *routes = family ? family->routes : &plan->route;
    const lite_caches *caches = &plan->rules.caches;
    /* Tiles read more rows at once than the hardware follows. Whole lines need help only from afar.
     */
    const lite_move_kind first = lite_mover_of(routes)->kind;
    plan->guesses_no_prefetch =
        !(first == LITE_MOVES_TILES && plan->bytes > caches->l1_bytes / 2) &&
        !(first == LITE_MOVES_LINES && plan->bytes > caches->l2_bytes / 2);
    for (int i = 0; i < route_count; i++) {
        lite_walk only_first[LITE_MAX_WALKS], *walks = family ? family->walks[i] : only_first;
        const lite_move_kind kind = lite_mover_of(&routes[i])->kind;
        routes[i].block.tiling.opens_few_cols = crowds_dst(caches, &routes[i].block, LINE);
        const int walk_count = list_walks(plan, &routes[i], walks);
        if (!i) plan->guess = schedule_of(plan, routes, *walks, 0);
        if (!family) return;
        uint8_t *lengths = family->space.lengths[i];
        lengths[ROUTE] = (uint8_t)route_count;
        lengths[PREFETCH] = kind == LITE_MOVES_FILLS || kind == LITE_MOVES_ANY || lite_form_of(kind)
                                ? 1
                                : LITE_COUNT(prefetchings);
        lengths[WALK] = (uint8_t)walk_count;
    }
}

/* All of the threads, one, or half of them. */
lite_space lite_copy_space(const lite_copy_plan *plan, int threads) {
    lite_space space = plan->family->space;
    for (int i = 0; i < LITE_SEARCH_VARIANTS; i++)
        space.lengths[i][THREADS] = (uint8_t)(1 + (threads >= 2) + (threads >= 4));
    return space;
}

lite_schedule lite_copy_schedule(const lite_copy_plan *plan, lite_candidate candidate,
                                 int threads) {
    if (!candidate.number) return plan->guess;
    const uint8_t *on = candidate.on;
    lite_schedule schedule = schedule_of(plan, &plan->family->routes[on[ROUTE]],
                                         plan->family->walks[on[ROUTE]][on[WALK]], on[PREFETCH]);
    if (on[THREADS]) schedule.most_threads = on[THREADS] == 1 ? 1 : threads / 2;
    return schedule;
}

const char *lite_copy_describe(const lite_context *context, const lite_copy_plan *plan,
                               uint32_t number, char *text) {
    static const char *const orders[] = {"", " dst-order", " src-order"};
    static const char *const sides[] = {"none", "src", "dst", "both"};
    *text = 0;
    if (!plan->bytes) return "none";
    const lite_schedule s =
        lite_copy_schedule(plan, (lite_candidate){.number = number}, context->threads);
    const int fetched = (s.tiling.src_ahead != 0) + 2 * (s.tiling.dst_ahead != 0);
    int length = sprintf(text, "%zux%zu%s%s%s prefetch=%s", s.walk.strip, s.walk.band,
                         orders[s.route->order],
                         s.walk.stages_src   ? " stage-src"
                         : s.walk.stages_dst ? " stage-dst"
                                             : "",
                         s.walk.streams ? " stream" : "", sides[fetched]);
    if (fetched) length += sprintf(text + length, "+%zu", s.lookahead);
    if (s.most_threads < context->threads) sprintf(text + length, " threads=%d", s.most_threads);
    return s.route->kernel->info.name;
}
