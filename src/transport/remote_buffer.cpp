#include "transport/remote_buffer.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace tutti::transport {
namespace {

using datatype::ReceiveBuffer;
using platform::ProcessMemory;

/// The kernel copies to or from a buffer with gaps by way of so much contiguous memory.
constexpr Count bounce_bytes = 128 * kibibyte;
/// The kernel copies so much in the time that it takes to start on another run. It is less than a
/// page, so such a gap has no page that its two runs do not touch.
constexpr Count longest_copied_gap = kibibyte;

/// Packs runs of another process. Those that lie close together are read as one, with their gaps.
class RemotePacker {
 public:
  RemotePacker(ProcessMemory& kernel, const platform::MemoryCard& owner, Pool& pool)
      : kernel_(kernel), owner_(owner), bounce_(pool, bounce_bytes) {}

  bool pack(const ReceiveBuffer& remote, std::byte* to) {
    for (Count done = 0; done < remote.bytes;) {
      done += list_runs(remote.window(done, remote.bytes - done));
      if (!kernel_.copy_runs(owner_, ProcessMemory::Direction::read, reads_)) return false;
      for (const std::span<const std::byte> run : runs_) to = std::ranges::copy(run, to).out;
    }
    return true;
  }

 private:
  /// Returns how many of the packed bytes have room in the bounce buffer.
  Count list_runs(const ReceiveBuffer& remote) {
    reads_.clear();
    runs_.clear();
    Count listed = 0;
    Count used = 0;
    std::uintptr_t last_end = 0;
    while (listed < remote.bytes && used + longest_copied_gap < bounce_bytes) {
      const std::span<std::byte> run = datatype::run_at(remote, listed);
      const auto address = std::bit_cast<std::uintptr_t>(run.data());
      const bool joins = !reads_.empty() && address - last_end <= longest_copied_gap;
      const Count gap = joins ? static_cast<Count>(address - last_end) : 0;
      const Count bytes = std::min(std::ssize(run), bounce_bytes - used - gap);
      if (!joins) reads_.push_back({address, bounce_.data() + used, 0});
      reads_.back().bytes += gap + bytes;
      runs_.emplace_back(bounce_.data() + used + gap, bytes);
      used += gap + bytes;
      listed += bytes;
      last_end = address + static_cast<std::uintptr_t>(bytes);
    }
    return listed;
  }

  ProcessMemory& kernel_;
  const platform::MemoryCard& owner_;
  const Scratch bounce_;
  std::vector<ProcessMemory::Run> reads_;
  std::vector<std::span<const std::byte>> runs_;  ///< In the bounce buffer.
};

}  // namespace

bool read_remote(ProcessMemory& kernel, const platform::MemoryCard& owner,
                 const ReceiveBuffer& remote, const ReceiveBuffer& to, Pool& pool) {
  const auto pack = [&](const ReceiveBuffer& part, std::byte* packed) {
    return part.contiguous()
               ? kernel.read(owner, std::bit_cast<std::uintptr_t>(part.address), packed, part.bytes)
               : RemotePacker(kernel, owner, pool).pack(part, packed);
  };
  if (to.contiguous()) return pack(remote, to.address);
  const Scratch packed(pool, std::min(to.bytes, bounce_bytes));
  for (Count done = 0; done < to.bytes; done += bounce_bytes) {
    const Count bytes = std::min(to.bytes - done, bounce_bytes);
    if (!pack(remote.window(done, bytes), packed.data())) return false;
    datatype::unpack(packed.data(), to.window(done, bytes));
  }
  return true;
}

}  // namespace tutti::transport
