#pragma once

#include <functional>
#include <span>

#include "replay/stream.hpp"

// The file of a trace, as docs/replay.md describes it.

namespace tutti::replay {

inline constexpr std::uint32_t format_version = 1;
inline constexpr int most_ranks = 1 << 24;

/// Whether a file is meant to be a trace, be it cut short.
bool has_signature(std::string_view bytes);

/// `streams` are by rank. Without `has_final_barrier`, a rank of a replay ends without waiting for
/// the others.
void write_trace(std::span<const Stream> streams, bool has_final_barrier,
                 const std::function<void(std::string_view)>& put);

/// A view of a file's bytes. Everything here throws an Error for damage.
class TraceView {
 public:
  /// Reads only the header.
  explicit TraceView(std::string_view bytes);

  /// Reads everything.
  void verify() const;

  int ranks() const { return ranks_; }
  /// The most that any call sends or receives.
  Count buffer_bytes() const { return buffer_bytes_; }
  bool has_final_barrier() const;
  /// Whether it has a topology of all ranks that allows reordering.
  bool can_reorder() const;
  std::vector<std::string> notes() const;
  StreamView stream(int rank) const;

 private:
  std::string_view bytes_;
  int ranks_ = 0;
  Count buffer_bytes_ = 0;
  std::uint64_t flags_ = 0;
  std::string_view notes_, index_, streams_;
};

}  // namespace tutti::replay
