#pragma once

#include <cstring>

#include "base/pool.hpp"
#include "collective/blocks.hpp"
#include "collective/host_layout.hpp"

namespace tutti::collective {

/// Room for packed blocks of one size, in shares of one block for each rank of a host. Every share
/// is as long as the largest host needs, so that leaders can use the algorithms for equal blocks.
class HostBlocks {
 public:
  HostBlocks(Pool& pool, const HostLayout& layout, Count block_bytes, Count shares)
      : layout_(layout), block_bytes_(block_bytes), memory_(pool, shares * share_bytes()) {
    // The padding is sent too, and must not give away what the memory held before.
    if (layout.smallest_host() < layout.largest_host() && memory_.size() > 0) {
      std::memset(memory_.data(), 0, static_cast<std::size_t>(memory_.size()));
    }
  }

  Count share_bytes() const { return layout_.largest_host() * block_bytes_; }
  ReceiveBuffer all() const { return ReceiveBuffer::raw(memory_.data(), memory_.size()); }
  ReceiveBuffer share(Count index) const {
    return all().window(index * share_bytes(), share_bytes());
  }
  ReceiveBuffer block(Count share_index, int place) const {
    return share(share_index).window(place * block_bytes_, block_bytes_);
  }
  /// The memory as SendBlocks or ReceiveBlocks of `bytes` each.
  template <class Result>
  Result cut(Count bytes) const {
    return Result::raw(memory_.data(), bytes);
  }

  /// Calls `visit(rank, block)` for all ranks, where share h is that of host h.
  template <class Visitor>
  void for_each_rank(Visitor visit) const {
    for (int host = 0; host < layout_.hosts(); ++host) {
      for (int place = 0, size = layout_.size_of(host); place < size; ++place) {
        visit(layout_.rank_at(host, place), block(host, place));
      }
    }
  }

 private:
  const HostLayout& layout_;
  Count block_bytes_;
  Scratch memory_;
};

}  // namespace tutti::collective
