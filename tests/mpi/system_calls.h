// Seccomp filters that a test puts on itself. They cannot be taken off again.
#pragma once

/// Makes process_vm_readv and process_vm_writev fail with EPERM, as many containers do.
void deny_single_copy(void);

/// From now on each system call of this thread raises SIGSYS instead of running. The exceptions are
/// reading `input`, writing `output`, returning from a signal handler, and ending the thread.
void trap_system_calls(int input, int output);
