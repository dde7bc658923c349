#pragma once

#include <algorithm>

#include "base/pool.hpp"
#include "datatype/buffer.hpp"
#include "shm/copier.hpp"

namespace tutti::transport {

/// Data goes through shared memory in several pieces, so that both cores copy at once. Small
/// pieces cost more in hand-overs than they gain, and large ones delay the reader.
class Pipeline {
 public:
  static constexpr Count least_piece = 4 * kibibyte;

  constexpr Pipeline(Count smallest_piece, Count largest_piece)
      : smallest_(std::max(smallest_piece, least_piece)), largest_(largest_piece) {}

  /// Pieces twice as large are better around the cache, where each ends in a fence, and in large
  /// crates.
  Count piece_of(Count total_bytes, bool doubled = false) const {
    const Count eighth = std::min(total_bytes / 8, largest_);
    return std::max(doubled ? 2 * eighth : eighth, smallest_) & -cache_line;
  }

 private:
  Count smallest_;
  Count largest_;
};

/// The out-of-line halves of the functions below. The loops that pack and unpack take so many steps
/// for each line that their misses would come one after another, so these fetch the lines first.
void write_scattered(const datatype::SendBuffer& data, std::byte* to);
void read_scattered(const std::byte* from, const datatype::ReceiveBuffer& to);

/// The misses on so few lines overlap by themselves.
inline constexpr Count most_unprefetched = 2 * cache_line;

/// Packs at most a cache line.
[[gnu::always_inline]] inline void write_tiny(const datatype::SendBuffer& data, std::byte* to) {
  if (data.contiguous()) [[likely]] {
    shm::copy_tiny(to, data.address, data.bytes);
  } else {
    datatype::pack_scattered(data, to);
  }
}

/// Unpacks what another core has written.
[[gnu::always_inline]] inline void read_shared(const std::byte* from,
                                               const datatype::ReceiveBuffer& to) {
  if (to.contiguous()) return datatype::unpack(from, to);
  to.bytes <= most_unprefetched ? datatype::unpack_scattered(from, to)
                                : read_scattered(from, datatype::ReceiveBuffer{to});
}

/// Packs data for another core to read, through the cache.
inline void write_cached(const datatype::SendBuffer& data, std::byte* to) {
  if (data.contiguous()) return datatype::pack(data, to);
  data.bytes <= most_unprefetched ? datatype::pack_scattered(data, to) : write_scattered(data, to);
}

/// The same, through the cache or around it. `to` is as Copier::copy wants it.
inline void write_shared(shm::Copier& copier, Pool& pool, const datatype::SendBuffer& data,
                         std::byte* to) {
  if (data.contiguous()) {
    copier.copy(to, data.address, data.bytes);
  } else if (copier.write_in_place(data.bytes)) {
    write_scattered(data, to);
  } else {
    const Scratch staging(pool, data.bytes);
    datatype::pack(data, staging.data());
    copier.copy(to, staging.data(), data.bytes);
  }
}

}  // namespace tutti::transport
