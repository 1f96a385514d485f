/* Reduces a pair of views to the fewest axes, and lists the kernels that are worth trying on them.
 */
#include "kernels/layout/routes.h"

#include <string.h>

/* A contiguous run up to this long is moved as one element. */
enum { WIDEST_ELEMENT = 64 };

/* No other form beats a matrix that costs this little, or repays its tables on so few bytes. */
static const float GOOD_COST = 1.25f;
enum { LEAST_TABLE_BYTES = 256 };
/* The costs are rough, but not wrong by this much. */
static const float HOPELESS_RATIO = 2.5f;

static lite_axis reversed(lite_route *r, lite_axis axis) {
    r->src_offset += lite_offset(axis.count - 1, axis.src);
    r->dst_offset += lite_offset(axis.count - 1, axis.dst);
    return (lite_axis){axis.count, -axis.src, -axis.dst};
}

static size_t destination_stride(lite_axis axis) { return lite_abs(axis.dst); }

static size_t source_stride(lite_axis axis) { return lite_abs(axis.src); }

/* A broadcast axis costs nothing to read, so only its destination counts. */
static size_t nearest_stride(lite_axis axis) {
    return axis.src ? lite_min(lite_abs(axis.src), lite_abs(axis.dst)) : lite_abs(axis.dst);
}

static void sort_axes(lite_axes *list, size_t (*key)(lite_axis)) {
    for (int i = 1; i < list->rank; i++) {
        const lite_axis axis = list->axes[i];
        int place = i;
        for (; place && key(axis) < key(list->axes[place - 1]); place--)
            list->axes[place] = list->axes[place - 1];
        list->axes[place] = axis;
    }
}

/* Drops axes of length 1, walks the destination forwards, and merges axes that stay adjacent. */
static void simplify(lite_route *r, const lite_copy_desc *desc, int rank) {
    lite_axes *list = &r->loops;
    for (int i = 0; i < rank; i++) {
        const lite_axis axis = {desc->shape[i], desc->src_strides[i], desc->dst_strides[i]};
        if (axis.count > 1) list->axes[list->rank++] = axis.dst < 0 ? reversed(r, axis) : axis;
    }
    sort_axes(list, destination_stride);
    for (int i = list->rank - 1; i > 0; i--) {
        lite_axis *inner = &list->axes[i - 1];
        if (list->axes[i].src == lite_offset(inner->count, inner->src) &&
            list->axes[i].dst == lite_offset(inner->count, inner->dst))
            inner->count *= lite_take_axis(list, i).count;
    }
}

static bool is_run(lite_axis axis, size_t width) {
    return lite_is_dense(axis.src, width) && lite_is_dense(axis.dst, width);
}

/* A contiguous run becomes the element. The padded axis is left out. */
static lite_route simplest_views(const lite_copy_desc *desc, const lite_tables *tables) {
    lite_route views = {
        .block = {.width = desc->element_bytes, .padding = desc->padding, .tables = tables}};
    simplify(&views, desc, desc->rank - (desc->padding > 0));
    if (!desc->padding && views.loops.rank && is_run(views.loops.axes[0], views.block.width))
        views.block.width *= lite_take_axis(&views.loops, 0).count;
    return views;
}

/* A long element becomes rows of single bytes. */
static void choose_rows(lite_route *r, const lite_copy_desc *desc) {
    lite_block *block = &r->block;
    const int last = desc->rank - 1;
    if (desc->padding) {
        block->rows =
            (lite_axis){desc->shape[last], desc->src_strides[last], desc->dst_strides[last]};
    } else if (r->loops.rank && block->width <= WIDEST_ELEMENT) {
        block->rows = lite_take_axis(&r->loops, 0);
    } else {
        block->rows = (lite_axis){block->width, 1, 1};
        block->width = 1;
    }
}

static void choose_cols(lite_route *r) {
    lite_block *block = &r->block;
    /* A padded axis may be a single channel, whose stride means nothing. */
    size_t densest =
        block->rows.count > 1 && block->rows.src ? lite_abs(block->rows.src) : SIZE_MAX;
    int index = 0;
    for (int i = 0; i < r->loops.rank; i++) {
        const size_t stride = lite_abs(r->loops.axes[i].src);
        if (stride && stride < densest) {
            densest = stride;
            index = i;
        }
    }
    block->cols = lite_take_axis(&r->loops, index);
    if (lite_is_dense(-block->cols.src, block->width)) block->cols = reversed(r, block->cols);
}

typedef struct {
    lite_route *routes;
    int count, room;
} route_list;

/* Keeps the cheapest, and the earlier of equals. */
static void offer(route_list *list, const lite_route *route) {
    int place = list->count;
    for (; place && route->cost < list->routes[place - 1].cost; place--)
        if (place < list->room) list->routes[place] = list->routes[place - 1];
    if (place < list->room) list->routes[place] = *route;
    if (list->count < list->room) list->count++;
}

static void offer_kernels(route_list *list, lite_route *route, size_t bytes,
                          const lite_copy_rules *rules) {
    lite_kernel_cursor cursor = {.isa = rules->isa};
    while ((route->kernel = lite_kernel_next(&cursor, "permute"))) {
        const lite_mover *mover = lite_mover_of(route);
        if ((rules->only_kernel && rules->only_kernel != &route->kernel->info) ||
            lite_form_of(mover->kind) != route->block.form ||
            (mover->accepts && !mover->accepts(&route->block)))
            continue;
        if (route->block.form == LITE_MATRIX)
            route->cost = lite_matrix_cost(&route->block, mover->kind, bytes);
        offer(list, route);
        if (!route->cost) return;
    }
}

/* Runs have no need of columns, so theirs are just the innermost loop. */
static void order_loops(lite_route *route, lite_order order) {
    static size_t (*const keys[])(lite_axis) = {nearest_stride, destination_stride, source_stride};
    const bool moves_cols = order && lite_mover_of(route)->kind == LITE_MOVES_RUNS;
    lite_axes *loops = &route->loops;
    if (moves_cols && route->block.cols.count > 1) loops->axes[loops->rank++] = route->block.cols;
    sort_axes(loops, keys[order]);
    if (moves_cols) route->block.cols = lite_take_axis(loops, 0);
    route->block.planes = lite_take_axis(loops, 0);
    route->order = order;
}

static bool is_listed(const route_list *list, const lite_route *route) {
    for (const lite_route *each = list->routes; each < list->routes + list->count; each++)
        if (each->kernel == route->kernel && each->block.planes.dst == route->block.planes.dst &&
            !memcmp(each->loops.axes, route->loops.axes,
                    (size_t)route->loops.rank * sizeof(lite_axis)))
            return true;
    return false;
}

int lite_list_routes(const lite_copy_desc *desc, size_t bytes, const lite_copy_rules *rules,
                     lite_route *routes, int room, lite_tables *tables) {
    route_list list = {routes, .room = room};
    const lite_route views = simplest_views(desc, tables);
    lite_route route = views;
    choose_rows(&route, desc);
    choose_cols(&route);
    offer_kernels(&list, &route, bytes, rules);
    const bool is_good = list.count && (routes->cost <= GOOD_COST || bytes < LEAST_TABLE_BYTES);
    if (!is_good && !desc->padding) {
        if (lite_reduce_to_groups(&views, bytes, &route, tables))
            offer_kernels(&list, &route, bytes, rules);
        if (lite_reduce_to_boxes(&views, bytes, &route, tables))
            offer_kernels(&list, &route, bytes, rules);
    }
    if (!list.count) return 0;
    while (routes[list.count - 1].cost > HOPELESS_RATIO * routes->cost) list.count--;

    const lite_route cheapest = *routes;
    for (int i = 0; i < list.count; i++) order_loops(&routes[i], LITE_NEAREST_FIRST);
    for (int order = LITE_DESTINATION_ORDER; order <= LITE_SOURCE_ORDER && list.count < room;
         order++) {
        route = cheapest;
        order_loops(&route, (lite_order)order);
        if (!is_listed(&list, &route)) routes[list.count++] = route;
    }
    return list.count;
}
