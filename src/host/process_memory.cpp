#include "host/process_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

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

}  // namespace tutti::host
