#include "runtime/binding.h"

#include <errno.h>
#include <string.h>

void lite_binding_reset(lite_binding *binding) {
    for (int i = 0; i < LITE_MAX_THREADS; i++) binding->bound[i] = LITE_UNBOUND;
    binding->failed = false;
}

/* Returns 0 or an errno value. The allowed CPUs may have shrunk since the core was chosen. */
static int bind_worker(lite_binding *binding, int worker, int thread_id) {
    const int core = binding->wanted[worker];
    const bool allowed = lite_mask_has(&binding->caller_mask, core);
    if (allowed && worker && binding->bound[worker] == core) return 0;
    lite_cpu_mask only_core = {0};
    lite_mask_add(&only_core, core);
    const int error = allowed ? lite_affinity_set(thread_id, &only_core) : EINVAL;
    if (error && worker) lite_affinity_set(thread_id, &binding->caller_mask);
    binding->bound[worker] = error ? LITE_UNBOUND : core;
    return error;
}

static lite_status report_failure(int core, int error) {
    const char *cause = !lite_binding_available() ? "binding is unavailable on this system"
                        : error == EINVAL         ? "it is offline or not an allowed CPU"
                                                  : strerror(error);
    return lite_fail(LITE_BIND_FAILED, "cannot bind a thread to core %d: %s", core, cause);
}

lite_status lite_binding_enter(lite_binding *binding, const lite_pool *pool) {
    if (!binding->count) return LITE_OK;
    const bool reported = binding->failed;
    const int mask_error = lite_affinity_get(&binding->caller_mask);
    if (mask_error) lite_binding_reset(binding);
    lite_status status = LITE_OK;
    binding->failed = false;
    for (int i = 0; i < binding->count; i++) {
        const int thread_id = i ? lite_pool_thread_id(pool, i) : 0;
        const int error = mask_error ? mask_error : bind_worker(binding, i, thread_id);
        if (!error || binding->failed) continue;
        binding->failed = true;
        if (!reported) status = report_failure(binding->wanted[i], error);
    }
    return status;
}

void lite_binding_leave(lite_binding *binding) {
    if (binding->count && binding->bound[0] != LITE_UNBOUND)
        lite_affinity_set(0, &binding->caller_mask);
}
