#include "runtime/topology.h"

#include <pthread.h>
#include <stdlib.h>

/* Asking for the core is a system call on Android. This many products take about 0.1 ms. */
enum { PRODUCTS_PER_LOOK = 1 << 18 };

static struct {
    bool are_all_alike;
    uint8_t by_core[LITE_MAX_CPUS];
} orders;

static _Thread_local struct {
    lite_issue_order order;
    size_t products_left;
} this_thread;

static void read_orders(void) {
    lite_topology *topology = malloc(sizeof *topology);
    lite_cpu_mask present = {0};
    lite_present_cores("", &present);
    if (topology) lite_read_core_facts("", &present, topology);
    orders.are_all_alike = true;
    for (int id = 0; topology && id < LITE_MAX_CPUS; id++) {
        if (!lite_mask_has(&present, id)) continue;
        const lite_core *core = &topology->cores[id];
        orders.by_core[id] = (uint8_t)lite_core_issue_order(core->midr, core->variant);
        orders.are_all_alike &= orders.by_core[id] == orders.by_core[0];
    }
    free(topology);
}

lite_issue_order lite_issue_order_for(size_t products) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (products < this_thread.products_left) {
        this_thread.products_left -= products;
        return this_thread.order;
    }
    pthread_once(&once, read_orders);
    const int core = orders.are_all_alike ? 0 : lite_current_core();
    this_thread.order =
        core >= 0 && core < LITE_MAX_CPUS ? orders.by_core[core] : LITE_OUT_OF_ORDER;
    this_thread.products_left = PRODUCTS_PER_LOOK;
    return this_thread.order;
}
