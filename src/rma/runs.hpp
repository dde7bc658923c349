#pragma once

#include <cstdint>
#include <limits>

#include "rma/layouts.hpp"

namespace tutti::rma {

/// An entry in a list of runs: `count` of `bytes` each, `stride` apart, in some process.
struct Runs {
  /// In place of a stride: the runs' offsets from `address` follow, and fill further entries.
  static constexpr Offset indexed = std::numeric_limits<Offset>::min();
  /// The same with offsets of 32 bits, for a type that is small enough.
  static constexpr Offset narrowly_indexed = indexed + 1;

  Offset address;
  Offset stride;
  std::uint32_t bytes;
  std::uint32_t count;

  bool is_indexed() const { return stride <= narrowly_indexed; }
  /// How many entries it takes.
  Count length() const {
    if (!is_indexed()) return 1;
    const Count width = stride == indexed ? sizeof(Offset) : sizeof(std::int32_t);
    return 1 + divide_up(count * width, Count{sizeof(Runs)});
  }

  template <class Action>
  void for_each_address(Action action) const {
    // Copies, as the action's stores could be to anything.
    const Runs runs = *this;
    const auto follow = [&](const auto* offsets) {
#pragma GCC unroll 8
      for (Count index = 0; index < runs.count; ++index) action(runs.address + offsets[index]);
    };
    if (runs.stride == narrowly_indexed) {
      follow(reinterpret_cast<const std::int32_t*>(this + 1));
    } else if (runs.stride == indexed) {
      follow(reinterpret_cast<const Offset*>(this + 1));
    } else {
#pragma GCC unroll 4
      for (Count index = 0; index < runs.count; ++index) action(runs.address + index * runs.stride);
    }
  }
};

struct ListedRuns {
  Count entries = 0;
  Count bytes = 0;
};

/// Writes to `list` where the first bytes of a noncontiguous buffer lie. It stops when the entries
/// and `copies` times their bytes fill `room`.
ListedRuns list_runs(const ReceiveBuffer& buffer, Runs* list, Count room, Count copies);

template <class Action>
void for_each_entry(std::span<const Runs> list, Action action) {
  for (const Runs* at = list.data(); at != list.data() + list.size(); at += at->length())
    action(*at);
}

/// From the lowest byte of a list that is not empty to the highest.
Span span_of(std::span<const Runs> list);

// For runs in this process.
void gather_runs(std::span<const Runs> list, std::byte* packed);
void scatter_runs(const std::byte* packed, std::span<const Runs> list);

}  // namespace tutti::rma
