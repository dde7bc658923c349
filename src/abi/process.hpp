#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/rank.hpp"

// The rank that the entry points act on, and the functions that return a value and cannot fail.

namespace tutti::abi {

// Whoever links the entry points defines these two.

/// Null until the first call.
[[gnu::visibility("hidden")]] extern constinit std::atomic<runtime::Rank*> current_rank;
/// Sets `current_rank`. Several threads may call it at once.
[[gnu::cold]] runtime::Rank& make_rank() noexcept;

[[gnu::always_inline]] inline runtime::Rank& this_rank() {
  runtime::Rank* rank = current_rank.load(std::memory_order_acquire);
  return rank != nullptr ? *rank : make_rank();
}

inline double seconds(platform::Nanoseconds time) { return static_cast<double>(time) * 1e-9; }
inline double wtime() { return seconds(this_rank().surroundings().clock().now()); }
inline double wtick() { return seconds(this_rank().surroundings().clock().resolution()); }

// Unsigned, so that they wrap as addresses do.
inline std::intptr_t aint_add(std::uintptr_t base, std::uintptr_t displacement) {
  return static_cast<std::intptr_t>(base + displacement);
}
inline std::intptr_t aint_diff(std::uintptr_t first, std::uintptr_t second) {
  return static_cast<std::intptr_t>(first - second);
}

}  // namespace tutti::abi
