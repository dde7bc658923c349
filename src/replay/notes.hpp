#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tutti::replay {

/// A way in which a replay differs from the run. A file holds the words, and not these numbers.
enum class Note : std::uint8_t {
  threads,
  failed_calls,
  user_operations,
  open_wildcards,
  other_requests,
  own_buffers,
  split_type,
  dist_graph,
  from_group,
  placed_topology,
  shared_windows,
  files,
  // Of SimGrid's traces
  derived_types,
  only_world,
  unmatched_waits,
};

/// A bit for each.
using Notes = std::uint32_t;
constexpr Notes bit_of(Note note) { return Notes{1} << static_cast<int>(note); }

std::vector<std::string> spell_notes(Notes notes);

}  // namespace tutti::replay
