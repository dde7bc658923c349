#include "host/process_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

namespace tutti::host {
namespace {

// One call moves a little under 2 GiB at most.
bool transfer(decltype(&process_vm_readv) call, int pid, std::byte* local, std::uintptr_t remote,
              Count bytes) {
  for (Count done = 0; done < bytes;) {
    const auto rest = static_cast<std::size_t>(bytes - done);
    const iovec here{local + done, rest};
    const iovec there{displaced(std::bit_cast<std::byte*>(remote), done), rest};
    const ssize_t moved = call(pid, &here, 1, &there, 1, 0);
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

}  // namespace

platform::MemoryCard CrossMemory::own_card() {
  return {getpid(), heap_.descriptor(), heap_.inode(), std::bit_cast<std::uintptr_t>(&secret_),
          secret_};
}

bool CrossMemory::can_reach(const platform::MemoryCard& other) {
  std::uint64_t found = 0;
  return read(other, other.secret_address, reinterpret_cast<std::byte*>(&found), sizeof found) &&
         found == other.secret;
}

bool CrossMemory::read(const platform::MemoryCard& other, std::uintptr_t from, std::byte* to,
                       Count bytes) {
  return transfer(process_vm_readv, other.pid, to, from, bytes);
}

bool CrossMemory::write(const platform::MemoryCard& other, const std::byte* from, std::uintptr_t to,
                        Count bytes) {
  return transfer(process_vm_writev, other.pid, const_cast<std::byte*>(from), to, bytes);
}

bool CrossMemory::copy_runs(const platform::MemoryCard& other, Direction direction,
                            std::span<const Run> runs) {
  constexpr std::size_t runs_per_call = 128;
  const auto call = direction == Direction::read ? process_vm_readv : process_vm_writev;
  std::array<iovec, runs_per_call> here;
  std::array<iovec, runs_per_call> there;
  while (!runs.empty()) {
    const std::size_t count = std::min(runs.size(), runs_per_call);
    Count bytes = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const Run& run = runs[index];
      here[index] = {run.local, static_cast<std::size_t>(run.bytes)};
      there[index] = {std::bit_cast<void*>(run.remote), static_cast<std::size_t>(run.bytes)};
      bytes += run.bytes;
    }
    if (call(other.pid, here.data(), count, there.data(), count, 0) != bytes) return false;
    runs = runs.subspan(count);
  }
  return true;
}

}  // namespace tutti::host
