#pragma once

#include <string_view>
#include <unordered_map>

#include "host/recording/layout.hpp"

namespace tutti::host::recording {

/// Adds to a sheet, and keeps each part within its budget. It goes on where an earlier program of
/// the rank left off.
class SheetWriter {
 public:
  SheetWriter(const Sheet& sheet, Nanoseconds now);

  Heading& heading() const { return sheet_.heading; }
  SiteTally& site(std::uint32_t index) const { return sheet_.sites[index]; }

  /// The place is left out if there is no more room for it.
  std::uint32_t find_site(std::string_view call, std::string_view place);

  /// Counts the time from `heading().last` to `now` as spent in a call.
  void spend(CallKind kind, Nanoseconds now);
  void count_size(SizeKind kind, Count bytes) const;
  void count_peer(int rank, bool is_read, Count bytes);
  void add_note(const platform::TopologyNote& note) const { sheet_.topologies.notes.add(note); }
  void count_topology_traffic(ContextId topology, int rank, Count bytes) const;

  void log(const Event& event);
  /// Null if this program has logged none.
  Event* last_event() const { return last_event_; }

 private:
  void halve_buckets() const;
  void halve_peers();

  Sheet sheet_;
  std::unordered_map<std::string_view, std::uint32_t> sites_;  ///< By their text on the sheet.
  std::unordered_map<int, Traffic*> peers_;
  Event* last_event_ = nullptr;
};

}  // namespace tutti::host::recording
