/* The ways to reduce a pair of views to a block inside loops, and what each would cost. */
#pragma once

#include "kernels/layout/block.h"

typedef struct {
    int rank;
    lite_axis axes[LITE_MAX_RANK]; /* innermost first */
} lite_axes;

typedef struct {
    lite_block block;                 /* without its planes, which are among `rest` */
    lite_axes rest;                   /* the loops round the block */
    ptrdiff_t src_offset, dst_offset; /* of the corner at which they start */
    float cost;                       /* rough cycles for each 16 bytes */
} lite_reduction;

/* Past the last axis, there is one of a single index. */
static inline lite_axis lite_take_axis(lite_axes *list, int index) {
    if (index >= list->rank) return (lite_axis){1, 0, 0};
    const lite_axis axis = list->axes[index];
    list->rank--;
    for (int i = index; i < list->rank; i++) list->axes[i] = list->axes[i + 1];
    return axis;
}

/* groups.c and boxes.c. Each starts from `views`, whose block has only a width and whose axes are
 * in the destination's order, and fails if its form does not apply. `bytes` are written in all. */
bool lite_reduce_to_groups(const lite_reduction *views, size_t bytes, lite_reduction *result,
                           lite_tables *tables);
bool lite_reduce_to_boxes(const lite_reduction *views, size_t bytes, lite_reduction *result,
                          lite_tables *tables);

/* costs.c */
float lite_matrix_cost(const lite_block *block, lite_move_kind kind, size_t bytes);
float lite_groups_cost(size_t rows, size_t cols, size_t width, size_t bytes);
float lite_boxes_cost(const lite_boxes *boxes, size_t cols, size_t bytes);
