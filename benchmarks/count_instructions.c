/* A QEMU plugin that counts the instructions of an AArch64 guest's first thread. At each system
 * call it logs the call's number and the count. Given an argument, it also makes the guest's clock
 * tick a nanosecond for each instruction, so that the guest's own timings are counts. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

/* Debian does not package qemu-plugin.h. These parts of it are the same in every version. */
struct block;
struct instruction;
typedef void on_system_call(uint64_t id, unsigned thread, int64_t number, uint64_t, uint64_t,
                            uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
typedef void on_return(uint64_t id, unsigned thread, int64_t number, int64_t result);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, on_system_call *);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, on_return *);
size_t qemu_plugin_tb_n_insns(const struct block *);
struct instruction *qemu_plugin_tb_get_insn(const struct block *, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct instruction *);
void *qemu_plugin_insn_haddr(const struct instruction *);
void qemu_plugin_outs(const char *);

int qemu_plugin_version = PLUGIN_VERSION;

enum { CLOCK_GETTIME = 113, NANOSECONDS = 1000000000 };

static uint64_t executed, guest_base, time_address;

static void count_block(unsigned thread, void *length) {
    if (!thread) executed += (uintptr_t)length;
}

static void watch_block(uint64_t id, struct block *block) {
    const struct instruction *first = qemu_plugin_tb_get_insn(block, 0);
    guest_base = (uintptr_t)qemu_plugin_insn_haddr(first) - qemu_plugin_insn_vaddr(first);
    void *length = (void *)qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_cb(block, count_block, 0, length);
}

static void watch_call(uint64_t id, unsigned thread, int64_t number, uint64_t a1, uint64_t a2,
                       uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7,
                       uint64_t a8) {
    if (thread) return;
    time_address = a2;
    char line[48];
    snprintf(line, sizeof line, "%" PRId64 " %" PRIu64 "\n", number, executed);
    qemu_plugin_outs(line);
}

static void set_time(uint64_t id, unsigned thread, int64_t number, int64_t result) {
    if (thread || number != CLOCK_GETTIME || result) return;
    uint64_t *time = (uint64_t *)(guest_base + time_address);
    time[0] = executed / NANOSECONDS;
    time[1] = executed % NANOSECONDS;
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
    qemu_plugin_register_vcpu_syscall_cb(id, watch_call);
    if (argc) qemu_plugin_register_vcpu_syscall_ret_cb(id, set_time);
    return 0;
}
