#pragma once

#include <algorithm>

#include "base/pool.hpp"
#include "datatype/buffer.hpp"
#include "shm/copier.hpp"

namespace tutti::message {

/// Data goes through shared memory in about eight pieces, so that both cores copy at once. Smaller
/// pieces than these cost more in hand-overs than they gain, and larger ones delay the reader.
inline Count pipeline_piece(Count total_bytes) {
  return std::clamp(total_bytes / 8 & -cache_line, 4 * kibibyte, 32 * kibibyte);
}

/// Packs data for another core to read. `to` is as Copier::copy wants it.
inline void write_shared(shm::Copier& copier, Pool& pool, const datatype::SendBuffer& data,
                         std::byte* to) {
  if (data.contiguous()) {
    copier.copy(to, data.address, data.bytes);
  } else if (copier.write_in_place(data.bytes)) {
    datatype::pack(data, to);
  } else {
    const Scratch staging(pool, data.bytes);
    datatype::pack(data, staging.data());
    copier.copy(to, staging.data(), data.bytes);
  }
}

}  // namespace tutti::message
