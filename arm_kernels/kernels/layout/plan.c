/* Reduces a pair of views to the fewest axes and picks the kernel for them. */
#include "kernels/layout/plan.h"

#include "kernels/layout/reduction.h"

#include <math.h>
#include <stdlib.h>

/* A contiguous run up to this long is moved as one element. */
enum { WIDEST_ELEMENT = 64 };

/* No other form beats a matrix that costs this little, or repays its tables on so few bytes. */
static const float GOOD_COST = 1.5f;
enum { LEAST_TABLE_BYTES = 256 };

/* Lines that crowd a set are so slow to store that they bypass the caches this much sooner. */
enum { CROWDED_SHARE = 8 };

lite_extent lite_view_extent(int rank, const size_t *shape, const ptrdiff_t *strides,
                             size_t element_bytes) {
    lite_extent extent = {0, (ptrdiff_t)element_bytes};
    for (int i = 0; i < rank; i++) {
        const ptrdiff_t reach = lite_step(shape[i] - 1, strides[i]);
        *(reach < 0 ? &extent.begin : &extent.end) += reach;
    }
    return extent;
}

lite_status lite_check_disjoint(const void *src, lite_extent src_extent, const void *dst,
                                lite_extent dst_extent) {
    const uintptr_t from = (uintptr_t)src, to = (uintptr_t)dst;
    if (from + (uintptr_t)src_extent.begin < to + (uintptr_t)dst_extent.end &&
        to + (uintptr_t)dst_extent.begin < from + (uintptr_t)src_extent.end)
        return lite_fail(LITE_OVERLAP, "the source and the destination overlap");
    return LITE_OK;
}

static lite_status measure(lite_copy_plan *plan, const lite_copy_desc *desc) {
    if (desc->rank < 0 || desc->rank > LITE_MAX_RANK)
        return lite_fail(LITE_INVALID_ARGUMENT, "rank must be 0 to %d, not %d", LITE_MAX_RANK,
                         desc->rank);
    if (desc->padding && (!desc->rank || !desc->shape[desc->rank - 1]))
        return lite_fail(LITE_INVALID_ARGUMENT, "padding needs a last axis that is not empty");
    size_t written[LITE_MAX_RANK], bytes = desc->element_bytes;
    bool overflows = false, empty = !bytes;
    for (int i = 0; i < desc->rank; i++) {
        written[i] = desc->shape[i] + (i == desc->rank - 1 ? desc->padding : 0);
        overflows |= __builtin_mul_overflow(bytes, written[i], &bytes);
        empty |= !written[i];
    }
    plan->bytes = empty ? 0 : bytes;
    if (empty) return LITE_OK;
    if (overflows || bytes > PTRDIFF_MAX)
        return lite_fail(LITE_INVALID_ARGUMENT, "the view is larger than the address space");
    for (int i = 0; i < desc->rank; i++)
        if (written[i] > 1 && !desc->dst_strides[i])
            return lite_fail(LITE_INVALID_ARGUMENT,
                             "the destination is broadcast: its axis %d has stride 0", i);
    const size_t width = desc->element_bytes;
    plan->src_extent = lite_view_extent(desc->rank, desc->shape, desc->src_strides, width);
    plan->dst_extent = lite_view_extent(desc->rank, written, desc->dst_strides, width);
    return LITE_OK;
}

static lite_axis reversed(lite_reduction *r, lite_axis axis) {
    r->src_offset += lite_step(axis.count - 1, axis.src);
    r->dst_offset += lite_step(axis.count - 1, axis.dst);
    return (lite_axis){axis.count, -axis.src, -axis.dst};
}

static size_t destination_stride(lite_axis axis) { return lite_abs(axis.dst); }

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
static void simplify(lite_reduction *r, const lite_copy_desc *desc, int rank) {
    lite_axes *list = &r->rest;
    for (int i = 0; i < rank; i++) {
        const lite_axis axis = {desc->shape[i], desc->src_strides[i], desc->dst_strides[i]};
        if (axis.count > 1) list->axes[list->rank++] = axis.dst < 0 ? reversed(r, axis) : axis;
    }
    sort_axes(list, destination_stride);
    for (int i = list->rank - 1; i > 0; i--) {
        lite_axis *inner = &list->axes[i - 1];
        if (list->axes[i].src == lite_step(inner->count, inner->src) &&
            list->axes[i].dst == lite_step(inner->count, inner->dst))
            inner->count *= lite_take_axis(list, i).count;
    }
}

static bool is_run(lite_axis axis, size_t width) {
    return lite_is_dense(axis.src, width) && lite_is_dense(axis.dst, width);
}

/* A contiguous run becomes the element. The padded axis is left out. */
static lite_reduction simplest_views(const lite_copy_desc *desc) {
    lite_reduction views = {.block = {.width = desc->element_bytes, .padding = desc->padding}};
    simplify(&views, desc, desc->rank - (desc->padding > 0));
    if (!desc->padding && views.rest.rank && is_run(views.rest.axes[0], views.block.width))
        views.block.width *= lite_take_axis(&views.rest, 0).count;
    return views;
}

/* A long element becomes rows of single bytes. */
static void choose_rows(lite_reduction *r, const lite_copy_desc *desc) {
    lite_block *block = &r->block;
    const int last = desc->rank - 1;
    if (desc->padding) {
        block->rows =
            (lite_axis){desc->shape[last], desc->src_strides[last], desc->dst_strides[last]};
    } else if (r->rest.rank && block->width <= WIDEST_ELEMENT) {
        block->rows = lite_take_axis(&r->rest, 0);
    } else {
        block->rows = (lite_axis){block->width, 1, 1};
        block->width = 1;
    }
}

static void choose_cols(lite_reduction *r) {
    lite_block *block = &r->block;
    /* A padded axis may be a single channel, whose stride means nothing. */
    size_t densest =
        block->rows.count > 1 && block->rows.src ? lite_abs(block->rows.src) : SIZE_MAX;
    int index = 0;
    for (int i = 0; i < r->rest.rank; i++) {
        const size_t stride = lite_abs(r->rest.axes[i].src);
        if (stride && stride < densest) densest = stride, index = i;
    }
    block->cols = lite_take_axis(&r->rest, index);
    if (lite_is_dense(-block->cols.src, block->width)) block->cols = reversed(r, block->cols);
}

static bool moves_lines(const lite_kernel *kernel) {
    return ((const lite_mover *)kernel->functions)->kind == LITE_MOVES_LINES;
}

static const lite_kernel *find_among(bool line_movers, const lite_block *block, size_t isa,
                                     const lite_kernel_info *only) {
    lite_kernel_cursor cursor = {.isa = isa};
    for (const lite_kernel *kernel; (kernel = lite_kernel_next(&cursor, "permute"));) {
        const lite_mover *mover = kernel->functions;
        if ((!only || only == &kernel->info) && lite_form_of(mover->kind) == block->form &&
            moves_lines(kernel) == line_movers && mover->accepts(block))
            return kernel;
    }
    return NULL;
}

static const lite_kernel *find_kernel(const lite_block *block, size_t isa,
                                      const lite_kernel_info *only) {
    return find_among(false, block, isa, only);
}

static void adopt(lite_copy_plan *plan, lite_reduction *r, const lite_kernel *kernel) {
    plan->kernel = kernel;
    plan->src_offset = r->src_offset, plan->dst_offset = r->dst_offset;
    plan->block = r->block;
    /* Planes that share lines on either side then follow one another. */
    sort_axes(&r->rest, nearest_stride);
    plan->block.planes = lite_take_axis(&r->rest, 0);
    plan->outer_rank = r->rest.rank;
    for (int i = 0; i < r->rest.rank; i++) plan->outer[i] = r->rest.axes[i];
}

/* Takes the cheapest form that has a kernel. */
static void reduce(lite_copy_plan *plan, const lite_copy_desc *desc, size_t isa,
                   const lite_kernel_info *only) {
    const lite_reduction views = simplest_views(desc);
    lite_reduction r = views;
    choose_rows(&r, desc);
    choose_cols(&r);
    adopt(plan, &r, find_kernel(&r.block, isa, only));
    const lite_mover *mover = plan->kernel ? plan->kernel->functions : NULL;
    if (desc->padding || (mover && plan->bytes < LEAST_TABLE_BYTES)) return;
    float least = mover ? lite_matrix_cost(&r.block, mover->kind, plan->bytes) : INFINITY;
    for (int form = LITE_GROUPS; form <= LITE_BOXES && least > GOOD_COST; form++) {
        const lite_kernel *kernel = find_kernel(&(lite_block){.form = form}, isa, only);
        lite_tables tables;
        if (kernel &&
            (form == LITE_GROUPS ? lite_reduce_to_groups
                                 : lite_reduce_to_boxes)(&views, plan->bytes, &r, &tables) &&
            r.cost < least) {
            least = r.cost;
            plan->tables = tables;
            adopt(plan, &r, kernel);
        }
    }
}

/* Whole lines do well in the cache for as long as they fit it. */
static const lite_kernel *find_line_mover(lite_copy_plan *plan, size_t isa, size_t stream_floor,
                                          const lite_kernel_info *only) {
    plan->line_mover = NULL, plan->streams_lines = false;
    if (plan->mover->kind != LITE_MOVES_TILES) return NULL;
    lite_block block = plan->block;
    block.streams =
        plan->chunking.streams || (block.crowds_dst && plan->bytes >= stream_floor / CROWDED_SHARE);
    const lite_kernel *lines = find_among(true, &block, isa, only);
    if (!lines && block.streams && plan->bytes < stream_floor)
        block.streams = false, lines = find_among(true, &block, isa, only);
    if (lines) plan->line_mover = lines->functions, plan->streams_lines = block.streams;
    return lines;
}

lite_status lite_copy_plan_init(lite_copy_plan *plan, const lite_copy_desc *desc, size_t isa,
                                size_t stream_floor, const lite_kernel_info *only) {
    const lite_status status = measure(plan, desc);
    plan->kernel = NULL;
    if (status || !plan->bytes) return status;
    const bool only_lines = only && moves_lines((const lite_kernel *)only);
    reduce(plan, desc, isa, only_lines ? NULL : only);
    if (plan->kernel) {
        plan->mover = plan->kernel->functions;
        const lite_block run = {.rows = {1, 1, 1}, .width = 1};
        plan->run_mover = find_kernel(&run, isa, NULL)->functions;
        lite_choose_chunking(plan, isa, stream_floor);
        const lite_kernel *lines = find_line_mover(plan, isa, stream_floor, only);
        if (lines || only_lines) plan->kernel = lines;
    }
    if (plan->kernel) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT,
                     "kernel %s cannot move this: it reduces to %zu x %zu elements of %zu bytes",
                     only->name, plan->block.rows.count, plan->block.cols.count, plan->block.width);
}

lite_status lite_copy_plan_create(const lite_context *context, const lite_copy_desc *desc,
                                  lite_copy_plan **plan) {
    if (!context || !desc || !plan) return lite_refuse_null();
    *plan = malloc(sizeof **plan);
    if (!*plan) return lite_fail(LITE_OUT_OF_MEMORY, "no memory for a copy plan");
    const lite_status status = lite_copy_plan_init(
        *plan, desc, context->isa, context->tuning.stream_floor, context->tuning.kernel);
    if (status) {
        free(*plan);
        *plan = NULL;
    }
    return status;
}

const char *lite_copy_plan_kernel(const lite_copy_plan *plan) {
    return plan->kernel ? plan->kernel->info.name : "none";
}

void lite_copy_plan_free(lite_copy_plan *plan) { free(plan); }
