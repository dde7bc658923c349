#pragma once

#include <cstddef>

#include "base/types.hpp"

namespace tutti::platform {

/// The memory that a node's ranks share: zero at first, mapped block by block, and backed only
/// where it is touched. Any thread may call.
class Segment {
 public:
  /// A block starts at a multiple of this, which is one of every page size.
  static constexpr Count granule = 64 * kibibyte;

  /// Equal on all ranks of the node.
  virtual Count size() const = 0;
  /// How much this process may map in all.
  virtual Count address_space() const { return size(); }

  /// Asking for a block that is mapped gives the same address. It stays mapped until `unmap` has
  /// been called as often, or this object ends. Throws an Error that names the limit that is too
  /// low.
  virtual std::byte* map(Count offset, Count bytes) = 0;
  virtual void unmap(Count offset) = 0;
  /// Makes a mapped block zero for all ranks, and gives its pages back.
  virtual void clear(Count offset, Count bytes) = 0;

  /// Throws the Error for a segment that has no room up to `end`.
  [[noreturn]] virtual void refuse(Count end) const = 0;

 protected:
  ~Segment() = default;
};

}  // namespace tutti::platform
