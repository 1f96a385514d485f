/* A persistent pool of threads that share the items of one loop at a time. */
#pragma once

#include "runtime/common.h"

typedef struct lite_pool lite_pool;

/* Does items [begin, end). `worker` is below the thread count; the caller is worker 0. */
typedef void (*lite_loop_body)(const void *argument, size_t begin, size_t end, int worker);

/* Starts `threads` - 1 workers. */
lite_status lite_pool_create(int threads, lite_pool **pool);
void lite_pool_destroy(lite_pool *pool);
/* Frees a pool whose threads did not survive a fork. */
void lite_pool_abandon(lite_pool *pool);
int lite_pool_thread_id(const lite_pool *pool, int worker);
/* Hands out `count` items, `grain` at a time, to workers in the caller's floating-point mode. If
 * one of them overflows, the caller's flag is set. One caller at a time. */
void lite_pool_run(lite_pool *pool, size_t count, size_t grain, lite_loop_body body,
                   const void *argument);
