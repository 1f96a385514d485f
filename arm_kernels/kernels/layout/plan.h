/* The copy engine. A plan holds routes, which are kernels for the views, and walks, which are ways
 * to take a route through the caches. Every schedule made of those writes the same bytes. */
#pragma once

#include "kernels/layout/routes.h"
#include "runtime/context.h"
#include "runtime/search.h"

/* The bytes that a view touches, relative to its first element. */
typedef struct {
    ptrdiff_t begin, end;
} lite_extent;

/* A plane goes band by band, and each band strip by strip. With staging, it goes strip by strip, in
 * chunks as wide as a band that pass through a buffer in L1. */
typedef struct {
    size_t strip, band; /* in rows and in columns */
    bool stages_src, stages_dst;
    bool streams; /* the result is written past the caches */
} lite_walk;

typedef struct {
    const lite_route *route;
    lite_walk walk;
    lite_tiling tiling;
    size_t lookahead; /* the bytes that are moved between a prefetch and its use */
    int most_threads;
} lite_schedule;

enum { LITE_MAX_WALKS = 10, LITE_MAX_SETTINGS = 8 };

/* The candidates of a plan, and a search among them for each setting that it has been run in. */
typedef struct {
    lite_route routes[LITE_SEARCH_VARIANTS];
    lite_walk walks[LITE_SEARCH_VARIANTS][LITE_MAX_WALKS];
    lite_space space;
    atomic_uint settings[LITE_MAX_SETTINGS]; /* 0 while that search is free */
    lite_search searches[LITE_MAX_SETTINGS];
} lite_family;

/* It points into itself, so it stays where it was made. */
struct lite_copy_plan {
    size_t bytes; /* written; 0 for an empty view */
    lite_extent src_extent, dst_extent;
    lite_copy_rules rules;
    const lite_mover *run_mover;
    bool guesses_no_prefetch;
    lite_schedule guess;
    lite_family *family; /* NULL if the guess is all there is */
    lite_route route;    /* of the guess */
    lite_tables tables;
};

/* plan.c. The first makes a plan of one schedule, which streams from `stream_floor` bytes. The
 * second makes any, if as many zeroed bytes follow it as the third says. */
lite_status lite_copy_plan_fixed(lite_copy_plan *plan, const lite_context *context,
                                 const lite_copy_desc *desc, size_t stream_floor);
lite_status lite_copy_plan_init(lite_copy_plan *plan, const lite_context *context,
                                const lite_copy_desc *desc);
size_t lite_copy_family_bytes(const lite_context *context, const lite_copy_desc *desc);
lite_copy_rules lite_copy_rules_of(const lite_context *context);
lite_extent lite_view_extent(int rank, const size_t *shape, const ptrdiff_t *strides,
                             size_t element_bytes);
lite_status lite_check_disjoint(const void *src, lite_extent src_extent, const void *dst,
                                lite_extent dst_extent);

/* candidates.c. The first sets the guess, and fills in the family round its routes. */
void lite_list_candidates(lite_copy_plan *plan, int route_count);
lite_space lite_copy_space(const lite_copy_plan *plan, int threads);
lite_schedule lite_copy_schedule(const lite_copy_plan *plan, lite_candidate candidate, int threads);

/* chunks.c. Moves the route's block, or a piece of it. */
void lite_move_block(const lite_copy_plan *plan, const lite_schedule *schedule,
                     const lite_block *block, const uint8_t *src, uint8_t *dst);

/* copy.c. Neither checks for overlap. The first leaves lite_stream_fence() to its caller. */
void lite_copy_on_this_thread(const lite_copy_plan *plan, const void *src, void *dst);
void lite_copy_in_job(const lite_job *job, const lite_copy_plan *plan, const void *src, void *dst);
