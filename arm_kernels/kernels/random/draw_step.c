/* Gives each draw a key of its own. It is the one step whose result its views do not decide. */
#include "program/step.h"
#include "runtime/clock.h"

#include <string.h>
#include <unistd.h>

/* SplitMix64's step, which takes different numbers to different ones. */
static uint64_t mixed(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

lite_random_source lite_seeded_source(uint64_t seed) {
    return (lite_random_source){.seed = seed, .given_seed = seed};
}

lite_random_source lite_fresh_source(void) {
    static _Atomic uint64_t sources;
    const uint64_t process = mixed((uint64_t)time(NULL)) ^ (uint64_t)getpid();
    return (lite_random_source){.seed = mixed(mixed(mixed(process) ^ lite_now_ns()) + sources++)};
}

static lite_status run(const lite_call *call) {
    lite_random_source *source = call->random_source;
    uint64_t seed = source->seed, own_seed;
    memcpy(&own_seed, call->data[LITE_INPUT], sizeof own_seed);
    if (call->step->params[DRAW_HAS_OWN_SEED]) seed = mixed(own_seed) ^ source->given_seed;
    const uint64_t number = __atomic_fetch_add(&source->draws, 1, __ATOMIC_RELAXED);
    *(uint64_t *)call->data[LITE_RESULT] = mixed(mixed(seed) + number);
    return LITE_OK;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    step->kernel = "draw";
    return LITE_OK;
}

const lite_step_functions lite_draw_step = {prepare, run};
