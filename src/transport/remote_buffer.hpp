#pragma once

#include <functional>

#include "base/pool.hpp"
#include "datatype/buffer.hpp"
#include "platform/process_memory.hpp"

namespace tutti::transport {

/// A send buffer in another process of the node, which the kernel copies from.
struct RemoteBuffer {
  /// Fills `to` from that packed position on. After false, `to` may hold some of the bytes.
  bool read(Count first, const datatype::ReceiveBuffer& to, Pool& pool) const;

  platform::ProcessMemory& kernel;
  const platform::MemoryCard& owner;
  std::uintptr_t address;
  const datatype::ElementLayout* layout;  ///< In the owner's memory. Null if there are no gaps.
  /// Asked after each read of the layout, which the owner may free when its send is done.
  std::function<bool()> may_be_stale;
};

}  // namespace tutti::transport
