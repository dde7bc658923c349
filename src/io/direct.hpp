#pragma once

#include "io/hints.hpp"
#include "io/storage.hpp"

namespace tutti::io {

/// Bytes on their way between memory and a file. A write only reads `memory`.
struct Movement {
  Movement window(Count first, Count length) const {
    return {direction, region.window(first, length), memory.window(first, length)};
  }

  Direction direction = Direction::read;
  Region region;
  ReceiveBuffer memory;  ///< As long as `region`.
};

/// Carries out a movement with no help from other ranks, and returns how many bytes it moved.
Count move_directly(Storage& storage, const Hints& hints, const Movement& movement);

/// Whether so many runs in so long a stretch of the file are better written through a mapping.
bool mapping_pays(const Hints& hints, Count runs, Count stretch);

}  // namespace tutti::io
