#include "runtime/pool.h"

#include "runtime/affinity.h"
#include "runtime/clock.h"
#include "runtime/overflow.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Spinning is bounded by time, as a count of rounds differs a hundredfold between CPUs. */
    SPIN_NS = 1000000,
    /* After this, the thread being waited for may need the spinner's core. */
    YIELD_AFTER_NS = 20000,
    STACK_BYTES = 1 << 20,
};

/* A loop is open while workers may still join it. The caller waits only for those that did, so
 * a worker that is slow to wake delays nobody. */
#define GATE_OPEN 0x80000000u

/* Each worker starts on its own share, which keeps its data in its cache from run to run. */
typedef struct {
    alignas(LITE_CACHE_LINE) atomic_size_t next;
    size_t end;
    lite_pool *pool;
    pthread_t thread;
    int thread_id;
} worker;

typedef struct {
    pthread_cond_t condition;
    atomic_int sleepers;
} event;

struct lite_pool {
    alignas(LITE_CACHE_LINE) atomic_uint generation;
    atomic_uint gate; /* GATE_OPEN, plus the number of workers inside */
    atomic_bool stopping, has_overflowed;
    lite_loop_body body;
    const void *argument;
    size_t grain;
    lite_float_state floats;
    int threads;

    alignas(LITE_CACHE_LINE) pthread_mutex_t mutex;
    event new_loop, gate_empty;
    worker workers[];
};

static inline void relax_cpu(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("yield");
#endif
}

/* Waits until whether `word` equals `value` is as `equal` says: spinning first, then asleep. */
static void wait_until(lite_pool *pool, event *change, atomic_uint *word, unsigned value,
                       bool equal) {
    uint64_t start = 0;
    for (uint64_t waited = 0; waited < SPIN_NS;) {
        for (int round = 0; round < 32; round++) {
            if ((atomic_load(word) == value) == equal) return;
            relax_cpu();
        }
        if (waited > YIELD_AFTER_NS) sched_yield();
        const uint64_t now = lite_now_ns();
        if (!start) start = now;
        waited = now - start;
    }
    pthread_mutex_lock(&pool->mutex);
    atomic_fetch_add(&change->sleepers, 1);
    while ((atomic_load(word) == value) != equal)
        pthread_cond_wait(&change->condition, &pool->mutex);
    atomic_fetch_sub(&change->sleepers, 1);
    pthread_mutex_unlock(&pool->mutex);
}

static void wake(lite_pool *pool, event *change) {
    if (!atomic_load(&change->sleepers)) return;
    /* Passing through the mutex ensures that a sleeper is either waiting or yet to look. */
    pthread_mutex_lock(&pool->mutex);
    pthread_mutex_unlock(&pool->mutex);
    pthread_cond_broadcast(&change->condition);
}

/* Finishes this worker's share, then helps with the others', which evens out unequal cores. */
static void do_items(lite_pool *pool, int self) {
    for (int i = 0; i < pool->threads; i++) {
        worker *owner = &pool->workers[(self + i) % pool->threads];
        while (atomic_load_explicit(&owner->next, memory_order_relaxed) < owner->end) {
            const size_t begin =
                atomic_fetch_add_explicit(&owner->next, pool->grain, memory_order_relaxed);
            if (begin >= owner->end) break;
            pool->body(pool->argument, begin, lite_min(begin + pool->grain, owner->end), self);
        }
    }
}

static bool enter_gate(lite_pool *pool) {
    unsigned gate = atomic_load(&pool->gate);
    while (gate & GATE_OPEN)
        if (atomic_compare_exchange_weak(&pool->gate, &gate, gate + 1)) return true;
    return false;
}

static void leave_gate(lite_pool *pool) {
    if (atomic_fetch_sub(&pool->gate, 1) == 1) wake(pool, &pool->gate_empty);
}

static void wait_for_empty_gate(lite_pool *pool) {
    wait_until(pool, &pool->gate_empty, &pool->gate, 0, true);
}

static void *run_worker(void *argument) {
    worker *self = argument;
    lite_pool *pool = self->pool;
    self->thread_id = lite_thread_id();
    lite_exchange_overflow(false); /* a new thread inherits its maker's flag */
    leave_gate(pool);
    for (unsigned seen = 0;;) {
        wait_until(pool, &pool->new_loop, &pool->generation, seen, false);
        seen = atomic_load(&pool->generation);
        if (atomic_load(&pool->stopping)) return NULL;
        if (!enter_gate(pool)) continue;
        lite_floats_restore(pool->floats);
        do_items(pool, (int)(self - pool->workers));
        if (lite_exchange_overflow(false)) atomic_store(&pool->has_overflowed, true);
        leave_gate(pool);
    }
}

/* Returns 0 or an errno value. Workers start inside the gate and leave it once they have ids. */
static int start_workers(lite_pool *pool, int threads) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, previous; /* signals belong to the application's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = 0;
    for (pool->threads = 1; pool->threads < threads; pool->threads++) {
        worker *added = &pool->workers[pool->threads];
        added->pool = pool;
        atomic_fetch_add(&pool->gate, 1);
        if ((error = pthread_create(&added->thread, &attributes, run_worker, added))) break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

lite_status lite_pool_create(int threads, lite_pool **result) {
    const size_t bytes = sizeof(lite_pool) + (size_t)threads * sizeof(worker);
    void *memory;
    if (posix_memalign(&memory, LITE_CACHE_LINE, bytes))
        return lite_fail(LITE_OUT_OF_MEMORY, "no memory for a thread pool");
    lite_pool *pool = memset(memory, 0, bytes);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->new_loop.condition, NULL);
    pthread_cond_init(&pool->gate_empty.condition, NULL);
    const int error = start_workers(pool, threads);
    if (error) {
        lite_pool_destroy(pool);
        return lite_fail(LITE_SYSTEM_ERROR, "cannot start %d threads: %s", threads,
                         strerror(error));
    }
    wait_for_empty_gate(pool);
    *result = pool;
    return LITE_OK;
}

static void announce(lite_pool *pool) {
    atomic_fetch_add(&pool->generation, 1);
    wake(pool, &pool->new_loop);
}

void lite_pool_destroy(lite_pool *pool) {
    if (!pool) return;
    atomic_store(&pool->stopping, true);
    announce(pool);
    for (int i = 1; i < pool->threads; i++) pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->new_loop.condition);
    pthread_cond_destroy(&pool->gate_empty.condition);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

void lite_pool_abandon(lite_pool *pool) { free(pool); }

int lite_pool_thread_id(const lite_pool *pool, int index) { return pool->workers[index].thread_id; }

void lite_pool_run(lite_pool *pool, size_t count, size_t grain, lite_loop_body body,
                   const void *argument) {
    assert(grain > 0 && atomic_load(&pool->gate) == 0); /* loops neither nest nor overlap */
    pool->body = body;
    pool->argument = argument;
    pool->grain = grain;
    pool->floats = lite_floats_read();
    const size_t threads = (size_t)pool->threads, grains = lite_divide_up(count, grain);
    size_t begin = 0;
    for (size_t i = 0; i < threads; i++) {
        const size_t share = (grains / threads + (i < grains % threads)) * grain;
        atomic_store_explicit(&pool->workers[i].next, begin, memory_order_relaxed);
        begin = pool->workers[i].end = lite_min(begin + share, count);
    }
    atomic_store(&pool->gate, GATE_OPEN);
    announce(pool);
    do_items(pool, 0);
    atomic_fetch_and(&pool->gate, ~GATE_OPEN);
    wait_for_empty_gate(pool);
    if (atomic_load(&pool->has_overflowed)) {
        atomic_store(&pool->has_overflowed, false);
        lite_exchange_overflow(true);
    }
}
