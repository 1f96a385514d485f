/* A QEMU plugin. At each system call of the first thread, it logs the call's number, its
 * second argument, and the instructions that the thread has executed so far. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

/* Debian does not package qemu-plugin.h. These parts of it are the same in every version. */
struct block;
typedef void on_system_call(uint64_t id, unsigned thread, int64_t number, uint64_t, uint64_t,
                            uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, on_system_call *);
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_outs(const char *);

int qemu_plugin_version = PLUGIN_VERSION;

static uint64_t executed;

static void count_block(unsigned thread, void *length) {
    if (!thread) executed += (uintptr_t)length;
}

static void watch_block(uint64_t id, struct block *block) {
    void *length = (void *)qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_cb(block, count_block, 0, length);
}

static void log_call(uint64_t id, unsigned thread, int64_t number, uint64_t a1, uint64_t a2,
                     uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8) {
    char line[72];
    snprintf(line, sizeof line, "%" PRId64 " %" PRIu64 " %" PRIu64 "\n", number, a2, executed);
    if (!thread) qemu_plugin_outs(line);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
    qemu_plugin_register_vcpu_syscall_cb(id, log_call);
    return 0;
}
