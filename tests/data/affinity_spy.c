/* Preloaded by tests: prints each affinity call, and refuses to bind if SPY_REFUSES is set. */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *mask) {
    dprintf(1, "get\n");
    memset(mask, 0, size);
    return syscall(SYS_sched_getaffinity, thread, size, mask) < 0 ? -1 : 0;
}

int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t *mask) {
    dprintf(1, "set:%s:%d\n", thread ? "worker" : "caller", CPU_COUNT_S(size, mask));
    if (!getenv("SPY_REFUSES")) return (int)syscall(SYS_sched_setaffinity, thread, size, mask);
    errno = EPERM;
    return -1;
}
