#include "system_calls.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
/// Skips `if_equal` instructions if the loaded word equals `value`, and `otherwise` if not.
#define SKIP(value, if_equal, otherwise) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, action)

static void install(struct sock_filter* instructions, int count) {
  const struct sock_fprog program = {.len = count, .filter = instructions};
  CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void deny_single_copy(void) {
  struct sock_filter instructions[] = {
      LOAD(nr),
      SKIP(SYS_process_vm_readv, 1, 0),
      SKIP(SYS_process_vm_writev, 0, 1),
      ANSWER(SECCOMP_RET_ERRNO | EPERM),
      ANSWER(SECCOMP_RET_ALLOW),
  };
  install(instructions, LENGTH(instructions));
  CHECK(syscall(SYS_process_vm_readv, getpid(), NULL, 0, NULL, 0, 0) == -1 && errno == EPERM);
}

void trap_system_calls(int input, int output) {
  struct sock_filter instructions[] = {
      LOAD(nr),
      SKIP(SYS_rt_sigreturn, 7, 0),
      SKIP(SYS_exit, 6, 0),
      SKIP(SYS_read, 0, 2),
      LOAD(args[0]),
      SKIP(input, 3, 4),
      SKIP(SYS_write, 0, 3),
      LOAD(args[0]),
      SKIP(output, 0, 1),
      ANSWER(SECCOMP_RET_ALLOW),
      ANSWER(SECCOMP_RET_TRAP),
  };
  install(instructions, LENGTH(instructions));
}
