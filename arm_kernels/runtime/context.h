/* A context's insides, and the jobs through which kernels use its threads. */
#pragma once

#include "runtime/binding.h"
#include "runtime/floats.h"
#include "runtime/topology.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LITE_RECENT_PLANS = 256 };

/* kernels/layout/recent_plans.c fills these. */
typedef struct lite_recent_plan lite_recent_plan;
typedef struct {
    atomic_int users; /* below zero while the plan is replaced */
    lite_recent_plan *recent;
} lite_plan_place;

struct lite_context {
    size_t isa; /* index for lite_isa_at() */
    lite_tuning tuning;
    atomic_bool closed;
    atomic_bool solo;          /* one unbound thread, so jobs need no lock */
    atomic_uint tiers;         /* the lite_tier_set that its threads may run on */
    size_t l1_bytes, l2_bytes; /* from LITE_CACHE_KIB, or 0 */
    /* What small jobs need of `binding`, without the lock. */
    atomic_bool binds;
    atomic_ulong wanted[LITE_MAX_CPUS / LITE_MASK_WORD_BITS];
    lite_plan_place plans[LITE_RECENT_PLANS];
    atomic_uint plans_made;

    pthread_mutex_t mutex; /* held for a whole job; guards the rest */
    atomic_int threads;    /* may be read without it */
    int asked_threads;     /* 0 for all that the mode allows */
    lite_power_mode mode;
    lite_core_watch *watch; /* kept while `mode` chooses or counts the cores */
    unsigned turn;
    lite_binding binding;
    lite_pool *pool; /* NULL with one thread, and after a fork until it is needed */
    size_t shared_loops;
    lite_context *next_context;
};

/* One call's hold on a context. It may run any number of loops. */
typedef struct {
    lite_context *context; /* NULL for a job that needs nothing but the calling thread */
    int threads;
    lite_status status;
    lite_float_state caller_floats;
} lite_job;

/* `bytes` is what the job writes, or a like measure of its work. Until the job ends, the calling
 * thread keeps subnormals, whatever its own mode. */
lite_status lite_job_begin(lite_context *context, size_t bytes, lite_job *job);
/* Fits a job to its next piece of work. It keeps any threads and binding that it has. With
 * `is_placed`, even the least work is done on one of the context's cores. */
lite_status lite_job_fit(lite_context *context, size_t bytes, bool is_placed, lite_job *job);
/* Runs `body` over `count` items, of which `bytes` is the whole work. */
void lite_job_loop(const lite_job *job, size_t count, size_t bytes, lite_loop_body body,
                   const void *argument);
/* Into how many items a loop of that much work is best cut. */
size_t lite_job_tasks(const lite_job *job, size_t bytes);
/* Returns LITE_OK or LITE_BIND_FAILED. */
lite_status lite_job_end(lite_job *job);
