#include "transport/remote_buffer.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "transport/remote_layout.hpp"

namespace tutti::transport {
namespace {

using platform::ProcessMemory;

/// The kernel copies to or from a buffer with gaps by way of so much contiguous memory.
constexpr Count bounce_bytes = 128 * kibibyte;
/// The kernel copies so much in the time that it takes to start on another run. It is less than a
/// page, so such a gap has no page that its two runs do not touch.
constexpr Count longest_copied_gap = kibibyte;

/// Packs runs of another process. Those that lie close together are read as one, with their gaps.
class RemotePacker {
 public:
  RemotePacker(const RemoteBuffer& source, std::byte* to, Pool& pool)
      : source_(source), to_(to), bounce_(pool, bounce_bytes) {}

  bool add(std::uintptr_t address, Count bytes) {
    while (bytes > 0) {
      if (used_ + longest_copied_gap >= bounce_bytes && !flush()) return false;
      const bool joins = !reads_.empty() && address - last_end_ <= longest_copied_gap;
      const Count gap = joins ? static_cast<Count>(address - last_end_) : 0;
      const Count taken = std::min(bytes, bounce_bytes - used_ - gap);
      if (!joins) reads_.push_back({address, bounce_.data() + used_, 0});
      reads_.back().bytes += gap + taken;
      runs_.emplace_back(bounce_.data() + used_ + gap, taken);
      used_ += gap + taken;
      bytes -= taken;
      last_end_ = address += static_cast<std::uintptr_t>(taken);
    }
    return true;
  }

  bool flush() {
    if (!source_.kernel.copy_runs(source_.owner, ProcessMemory::Direction::read, reads_))
      return false;
    for (const std::span<const std::byte> run : runs_) to_ = std::ranges::copy(run, to_).out;
    reads_.clear();
    runs_.clear();
    used_ = 0;
    return true;
  }

 private:
  const RemoteBuffer& source_;
  std::byte* to_;
  const Scratch bounce_;
  Count used_ = 0;
  std::uintptr_t last_end_ = 0;
  std::vector<ProcessMemory::Run> reads_;
  std::vector<std::span<const std::byte>> runs_;  ///< In the bounce buffer.
};

bool pack_remote(const RemoteBuffer& source, Count first, std::byte* to, Count bytes, Pool& pool) {
  const auto address_at = [&](Offset offset) {
    return source.address + static_cast<std::uintptr_t>(offset);
  };
  if (source.layout == nullptr)
    return source.kernel.read(source.owner, address_at(first), to, bytes);
  RemotePacker packer(source, to, pool);
  RemoteLayout layout(
      [&](const void* from, void* copy, Count length) {
        return source.kernel.read(source.owner, std::bit_cast<std::uintptr_t>(from),
                                  static_cast<std::byte*>(copy), length) &&
               !source.may_be_stale();
      },
      [&](Offset offset, Count length) { return packer.add(address_at(offset), length); });
  return layout.walk(source.layout, first, bytes) && packer.flush();
}

}  // namespace

bool RemoteBuffer::read(Count first, const datatype::ReceiveBuffer& to, Pool& pool) const {
  if (to.contiguous()) return pack_remote(*this, first, to.address, to.bytes, pool);
  const Scratch packed(pool, std::min(to.bytes, bounce_bytes));
  for (Count done = 0; done < to.bytes; done += bounce_bytes) {
    const Count bytes = std::min(to.bytes - done, bounce_bytes);
    if (!pack_remote(*this, first + done, packed.data(), bytes, pool)) return false;
    datatype::unpack(packed.data(), to.window(done, bytes));
  }
  return true;
}

}  // namespace tutti::transport
