#pragma once

#include <algorithm>

#include "base/pool.hpp"
#include "datatype/buffer.hpp"
#include "shm/copier.hpp"

namespace tutti::message {

/// Data goes through shared memory in several pieces, so that both cores copy at once. Small
/// pieces cost more in hand-overs than they gain, and large ones delay the reader.
class Pipeline {
 public:
  static constexpr Count usual_pieces = 8;

  constexpr Pipeline(Count smallest_piece, Count largest_piece)
      : smallest_(std::max(smallest_piece, 4 * kibibyte)),
        largest_(std::max(largest_piece, smallest_)) {}

  Count piece_of(Count total_bytes, Count pieces = usual_pieces) const {
    return std::clamp(total_bytes / pieces, smallest_, largest_) & -cache_line;
  }

 private:
  Count smallest_;
  Count largest_;
};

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
