#pragma once

#include <cerrno>

// From the errors of system calls to those of MPI's files.

namespace tutti::host::posix {

[[noreturn]] void fail_with(int number);

/// Repeats a system call that a signal interrupts.
template <class Call>
auto persistently(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

template <class Call>
auto checked(Call call) {
  const auto result = persistently(call);
  if (result < 0) fail_with(errno);
  return result;
}

}  // namespace tutti::host::posix
