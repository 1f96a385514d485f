#include "runtime/context.h"

#include "runtime/isa.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Below this, waking a worker and moving lines to its cache costs more than it saves. */
    PARALLEL_FLOOR = 768 << 10,
    /* Work of this part of that floor repays a move to the cores that were asked for. */
    PLACED_JOBS_PER_FLOOR = 8,
    /* A server's L3 is shared with other work, so only so much of it is counted on. */
    MAX_STREAM_FLOOR = 16 << 20,
    /* A smaller copy is over before a clock can tell candidates apart. */
    SEARCH_FLOOR = 32 << 10,
    TASKS_PER_THREAD = 8,
    TASKS_PER_FLOOR = 16,
};

/* ---- Process-wide state: every live context is listed, so that a fork can repair it ---- */

static pthread_mutex_t contexts_mutex = PTHREAD_MUTEX_INITIALIZER;
static lite_context *contexts;

static void lock_contexts(void) {
    pthread_mutex_lock(&contexts_mutex);
    for (lite_context *each = contexts; each; each = each->next_context)
        pthread_mutex_lock(&each->mutex);
}

static void unlock_contexts(void) {
    for (lite_context *each = contexts; each; each = each->next_context)
        pthread_mutex_unlock(&each->mutex);
    pthread_mutex_unlock(&contexts_mutex);
}

static void forget_threads_after_fork(void) {
    for (lite_context *each = contexts; each; each = each->next_context) {
        lite_pool_abandon(each->pool);
        each->pool = NULL;
    }
    unlock_contexts();
}

static void set_up_process(void) {
    pthread_atfork(lock_contexts, unlock_contexts, forget_threads_after_fork);
}

/* ---- Caches ---- */

/* Unbound threads may be moved to any core. */
static void note_cores(lite_context *context) {
    const lite_binding *binding = &context->binding;
    lite_tier_set tiers = 0;
    for (int i = 0; i < binding->count; i++) tiers |= lite_tier_of(binding->wanted[i]);
    atomic_store(&context->tiers, tiers ? tiers : ~0u);
    atomic_store(&context->binds, binding->count > 0);
    for (size_t i = 0; i < LITE_COUNT(context->wanted); i++) {
        unsigned long word = 0;
        for (int j = 0; j < binding->count; j++)
            if ((size_t)binding->wanted[j] / LITE_MASK_WORD_BITS == i)
                word |= 1ul << binding->wanted[j] % LITE_MASK_WORD_BITS;
        atomic_store_explicit(&context->wanted[i], word, memory_order_relaxed);
    }
}

lite_caches lite_context_caches(const lite_context *context) {
    lite_caches caches = lite_smallest_caches(atomic_load(&context->tiers));
    if (context->l1_bytes) {
        caches.l1_bytes = context->l1_bytes;
        caches.l2_bytes = context->l2_bytes;
    }
    return caches;
}

static lite_status read_cache_sizes(size_t *l1_bytes, size_t *l2_bytes) {
    const char *text = getenv("LITE_CACHE_KIB");
    if (!text || !*text) return LITE_OK;
    char rest;
    if (sscanf(text, "%6zu,%6zu%c", l1_bytes, l2_bytes, &rest) != 2 || !*l1_bytes ||
        *l2_bytes < *l1_bytes || *l2_bytes >> 20)
        return lite_fail(LITE_INVALID_ARGUMENT,
                         "LITE_CACHE_KIB must be the sizes of L1 and L2, such as 32,256, not %.64s",
                         text);
    *l1_bytes <<= 10;
    *l2_bytes <<= 10;
    return LITE_OK;
}

/* ---- Life cycle ---- */

lite_status lite_context_create(lite_context **result) {
    if (!result) return lite_refuse_null();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_process);
    size_t isa, l1_bytes = 0, l2_bytes = 0;
    lite_status status = lite_isa_choose(&isa);
    if (status || (status = read_cache_sizes(&l1_bytes, &l2_bytes))) return status;
    const char *tune = getenv("LITE_TUNE");
    const bool searches = !tune || strcmp(tune, "0");
    if (searches && tune && *tune && strcmp(tune, "1"))
        return lite_fail(LITE_INVALID_ARGUMENT, "LITE_TUNE must be 0 or 1, not %.64s", tune);
    lite_context *context = calloc(1, sizeof *context);
    if (!context) return lite_fail(LITE_OUT_OF_MEMORY, "no memory for a context");
    context->isa = isa;
    context->l1_bytes = l1_bytes;
    context->l2_bytes = l2_bytes;
    note_cores(context);
    /* Source and result no longer fit the last cache together. */
    const size_t half_cache = lite_context_caches(context).last_level_bytes / 2;
    const size_t stream_floor = lite_min(half_cache, MAX_STREAM_FLOOR);
    context->tuning = (lite_tuning){.parallel_floor = PARALLEL_FLOOR,
                                    .stream_floor = stream_floor,
                                    .search_floor = SEARCH_FLOOR,
                                    .searches = searches};
    context->threads = 1;
    atomic_store(&context->solo, true);
    pthread_mutex_init(&context->mutex, NULL);

    pthread_mutex_lock(&contexts_mutex);
    context->next_context = contexts;
    contexts = context;
    pthread_mutex_unlock(&contexts_mutex);
    *result = context;
    return LITE_OK;
}

void lite_context_close(lite_context *context) {
    pthread_mutex_lock(&context->mutex);
    atomic_store(&context->closed, true);
    lite_pool_destroy(context->pool);
    context->pool = NULL;
    context->binding.count = 0;
    pthread_mutex_unlock(&context->mutex);
}

void lite_context_free(lite_context *context) {
    if (!context) return;
    lite_context_close(context);
    pthread_mutex_lock(&contexts_mutex);
    lite_context **link = &contexts;
    while (*link != context) link = &(*link)->next_context;
    *link = context->next_context;
    pthread_mutex_unlock(&contexts_mutex);
    pthread_mutex_destroy(&context->mutex);
    for (size_t i = 0; i < LITE_RECENT_PLANS; i++) free(context->plans[i].recent);
    free(context->watch);
    free(context);
}

lite_tuning *lite_context_tuning(lite_context *context) { return &context->tuning; }

int lite_context_threads(const lite_context *context) { return atomic_load(&context->threads); }

static int most_threads(const lite_context *context) {
    if (!context->watch) return context->threads;
    const size_t present = (size_t)lite_mask_count(&context->binding.present);
    const size_t asked = context->asked_threads ? (size_t)context->asked_threads : LITE_MAX_THREADS;
    return (int)lite_max(lite_min(asked, present), (size_t)context->threads);
}

void lite_context_describe(lite_context *context, lite_context_state *state) {
    pthread_mutex_lock(&context->mutex);
    state->isa = lite_isa_at(context->isa)->name;
    state->threads = context->threads;
    state->shared_loops = context->shared_loops;
    state->most_threads = most_threads(context);
    state->bound_count = lite_binding_list(&context->binding, context->pool, state->bound_cores);
    pthread_mutex_unlock(&context->mutex);
}

/* ---- Jobs ---- */

static lite_status refuse_closed(void) {
    return lite_fail(LITE_INVALID_ARGUMENT, "the context is closed");
}

/* Applies the mode to the cores that are usable now, which may change the number of threads. */
static void choose_cores(lite_context *context) {
    lite_binding *binding = &context->binding;
    const int count = lite_choose_cores(&context->watch->usable, context->mode,
                                        context->asked_threads, context->turn++, binding->wanted);
    const bool binds = context->mode != LITE_POWER_NO_BIND;
    binding->count = binds ? count : 0;
    /* Unbound workers are not confined with the caller, so they stay. */
    if (count > context->threads || (binds && count < context->threads)) {
        lite_pool_destroy(context->pool);
        context->pool = NULL;
        context->threads = count;
        lite_binding_reset(binding);
    }
}

/* Starts the workers if they are missing and binds every thread. The mutex is held. */
static lite_status gather_threads(lite_context *context) {
    if (atomic_load(&context->closed)) return refuse_closed();
    lite_binding *binding = &context->binding;
    const bool knows_mask = (context->watch || binding->count) && lite_binding_read_caller(binding);
    if (context->watch) {
        if (knows_mask) lite_core_watch_update(context->watch, &binding->allowed);
        choose_cores(context);
        note_cores(context);
    }
    if (context->threads > 1 && !context->pool) {
        lite_binding_reset(binding);
        const lite_status status = lite_pool_create(context->threads, &context->pool);
        if (status) return status;
    }
    return lite_binding_enter(binding, context->pool);
}

static bool is_on_wanted_core(const lite_context *context) {
    if (!atomic_load_explicit(&context->binds, memory_order_relaxed)) return true;
    const int core = lite_current_core();
    if (core < 0 || core >= LITE_MAX_CPUS) return true;
    return atomic_load(&context->wanted[core / LITE_MASK_WORD_BITS]) >> core % LITE_MASK_WORD_BITS &
           1;
}

lite_status lite_job_fit(lite_context *context, size_t bytes, bool is_placed, lite_job *job) {
    if (atomic_load(&context->closed)) return refuse_closed();
    const size_t floor = context->tuning.parallel_floor;
    is_placed |= bytes >= floor / PLACED_JOBS_PER_FLOOR;
    if (!job->context && !atomic_load(&context->solo) &&
        (bytes >= floor || (is_placed && !is_on_wanted_core(context)))) {
        pthread_mutex_lock(&context->mutex);
        const lite_status status = gather_threads(context);
        if (status && status != LITE_BIND_FAILED) {
            pthread_mutex_unlock(&context->mutex);
            return status;
        }
        job->context = context;
        job->status = status;
    }
    job->threads = job->context && bytes >= floor ? context->threads : 1;
    return LITE_OK;
}

lite_status lite_job_begin(lite_context *context, size_t bytes, lite_job *job) {
    *job = (lite_job){0};
    const lite_status status = lite_job_fit(context, bytes, false, job);
    if (!status) job->caller_floats = lite_floats_enter(LITE_KEEP_SUBNORMALS);
    return status;
}

size_t lite_job_tasks(const lite_job *job, size_t bytes) {
    if (job->threads == 1) return 1;
    const size_t least_task = lite_max(job->context->tuning.parallel_floor / TASKS_PER_FLOOR, 1);
    return lite_max(lite_min((size_t)job->threads * TASKS_PER_THREAD, bytes / least_task), 1);
}

void lite_job_loop(const lite_job *job, size_t count, size_t bytes, lite_loop_body body,
                   const void *argument) {
    const size_t tasks = lite_min(lite_job_tasks(job, bytes), count);
    if (tasks > 1) {
        job->context->shared_loops++;
        lite_pool_run(job->context->pool, count, count / tasks, body, argument);
    } else if (count) {
        body(argument, 0, count, 0);
    }
}

lite_status lite_job_end(lite_job *job) {
    lite_floats_restore(job->caller_floats);
    if (!job->context) return LITE_OK;
    lite_binding_leave(&job->context->binding);
    pthread_mutex_unlock(&job->context->mutex);
    return job->status;
}

static void do_nothing(const void *argument, size_t begin, size_t end, int worker) {
    (void)argument;
    (void)begin;
    (void)end;
    (void)worker;
}

lite_status lite_context_run_empty_loops(lite_context *context, size_t count) {
    lite_job job;
    const lite_status status = lite_job_begin(context, SIZE_MAX, &job);
    if (status) return status;
    while (count--) lite_job_loop(&job, (size_t)job.threads, SIZE_MAX, do_nothing, NULL);
    return lite_job_end(&job);
}

/* ---- Settings ---- */

/* Cores come from `watch`, else from `cores`; with neither, nothing is bound. */
typedef struct {
    lite_power_mode mode;
    int threads, asked_threads;
    lite_core_watch *watch;
    const int *cores;
} settings;

/* Takes over the watch. The workers are new, so they inherit the caller's affinity and none has to
 * be unbound. */
static lite_status configure(lite_context *context, settings given) {
    lite_pool *pool = NULL;
    lite_binding *binding = &context->binding;
    pthread_mutex_lock(&context->mutex);
    lite_status status = atomic_load(&context->closed) ? refuse_closed() : LITE_OK;
    if (!status && given.threads > 1) status = lite_pool_create(given.threads, &pool);
    if (status) {
        free(given.watch);
    } else {
        lite_pool_destroy(context->pool);
        free(context->watch);
        context->pool = pool;
        context->watch = given.watch;
        context->threads = given.threads;
        context->asked_threads = given.asked_threads;
        context->mode = given.mode;
        binding->count = given.cores ? given.threads : 0;
        for (int i = 0; i < binding->count; i++) binding->wanted[i] = given.cores[i];
        lite_binding_reset(binding);
        if (given.watch || given.cores) lite_present_cores("", &binding->present);
        atomic_store(&context->solo, given.threads == 1 && !given.watch && !given.cores);
        /* Binding now makes a failure known before the first job. */
        status = gather_threads(context);
        lite_binding_leave(binding);
        note_cores(context);
    }
    pthread_mutex_unlock(&context->mutex);
    return status;
}

lite_status lite_context_set_run_mode(lite_context *context, lite_power_mode mode, int threads) {
    if (!context) return lite_refuse_null();
    if ((unsigned)mode > LITE_POWER_RAND_LOW)
        return lite_fail(LITE_INVALID_ARGUMENT, "unknown power mode %d; use 0 to 5", (int)mode);
    if (threads < 0 || threads > LITE_MAX_THREADS)
        return lite_fail(LITE_INVALID_ARGUMENT, "threads must be 0 to %d, not %d", LITE_MAX_THREADS,
                         threads);
    settings given = {.mode = mode, .threads = threads, .asked_threads = threads};
    if (mode != LITE_POWER_NO_BIND || !threads) {
        const lite_status status = lite_core_watch_create(&given.watch);
        if (status) return status;
        int cores[LITE_MAX_THREADS];
        given.threads = lite_choose_cores(&given.watch->usable, mode, threads, 0, cores);
    }
    return configure(context, given);
}

static lite_status check_cores(const lite_topology *topology, const int *cores, int count) {
    const lite_cpu_mask usable = lite_topology_mask(topology);
    lite_cpu_mask seen = {0};
    for (int i = 0; i < count; i++) {
        if (!lite_mask_has(&usable, cores[i]))
            return lite_fail(LITE_INVALID_ARGUMENT,
                             "core %d is absent, offline or not allowed for this process",
                             cores[i]);
        if (lite_mask_has(&seen, cores[i]))
            return lite_fail(LITE_INVALID_ARGUMENT, "core %d is listed twice", cores[i]);
        lite_mask_add(&seen, cores[i]);
    }
    return LITE_OK;
}

lite_status lite_context_set_cores(lite_context *context, const int *cores, int count) {
    if (!context || !cores) return lite_refuse_null();
    if (count < 1 || count > LITE_MAX_THREADS)
        return lite_fail(LITE_INVALID_ARGUMENT, "cores must list 1 to %d cores, not %d",
                         LITE_MAX_THREADS, count);
    lite_core_watch *watch;
    lite_status status = lite_core_watch_create(&watch);
    if (status) return status;
    status = check_cores(&watch->usable, cores, count);
    free(watch);
    if (status) return status;
    return configure(context,
                     (settings){.mode = LITE_POWER_NO_BIND, .threads = count, .cores = cores});
}
