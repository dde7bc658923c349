#pragma once

#include "base/pool.hpp"
#include "datatype/buffer.hpp"
#include "platform/process_memory.hpp"

namespace tutti::transport {

/// Has the kernel copy from a buffer in another process of the node. Both buffers have the same
/// number of bytes, and either may have gaps. After false, `to` may hold some of them.
bool read_remote(platform::ProcessMemory& kernel, const platform::MemoryCard& owner,
                 const datatype::ReceiveBuffer& remote, const datatype::ReceiveBuffer& to,
                 Pool& pool);

}  // namespace tutti::transport
