/* A plugin for QEMU that prints how many instructions a program ran. Debian has no header for it. */
#include <stdint.h>
#include <stdio.h>

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t id, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned cpu, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t id, void *), void *);
size_t qemu_plugin_tb_n_insns(const void *block);

int qemu_plugin_version = 1; /* that of QEMU 6 to 8 */
static unsigned long long total;

static void ran(unsigned cpu, void *instructions) { total += (uintptr_t)instructions; }

static void translated(uint64_t id, void *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id, void *unused) {
  printf("%llu\n", total);
  fflush(stdout);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
