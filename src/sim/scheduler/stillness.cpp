#include "sim/scheduler/stillness.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <cstdio>

#include "host/bootstrap/system.hpp"

namespace tutti::sim {
namespace {

std::string_view field_in(std::string_view status, std::string_view name) {
  const std::size_t start = status.find(name);
  return start == std::string_view::npos ? "" : status.substr(start + name.size());
}

/// `call` is the number of a system call and its arguments.
bool is_endless_futex_wait(const std::string& call) {
  long number = -1;
  unsigned long operation = 0;
  unsigned long limit = 1;
  if (std::sscanf(call.c_str(), "%ld %*x %lx %*x %lx", &number, &operation, &limit) != 3) {
    return false;
  }
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         limit == 0;
}

}  // namespace

std::optional<Stillness> Stillness::of(int process) {
  const std::string folder = fmt::format("/proc/{}/task", process);
  DIR* threads = opendir(folder.c_str());
  if (threads == nullptr) return std::nullopt;
  Stillness stillness;
  while (const dirent* entry = readdir(threads)) {
    const long thread = host::leading_number(entry->d_name);
    if (thread <= 0) continue;
    const std::string status = host::read_file(fmt::format("{}/{}/status", folder, thread));
    stillness.switches += host::leading_number(field_in(status, "\nvoluntary_ctxt_switches:\t"));
    stillness.all_asleep &= field_in(status, "\nState:\t").starts_with('S');
    stillness.all_on_futexes &=
        is_endless_futex_wait(host::read_file(fmt::format("{}/{}/syscall", folder, thread)));
  }
  closedir(threads);
  return stillness;
}

}  // namespace tutti::sim
