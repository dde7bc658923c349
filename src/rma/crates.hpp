#pragma once

#include <algorithm>
#include <cstring>

#include "rma/window_area.hpp"
#include "shm/copier.hpp"

namespace tutti::rma {

/// Chooses the crates in which a rank sends long operands and results.
///
/// Writing to lines that another core has read costs as much as reading what it has written. So
/// two ranks that exchange data each answer in the crate that they have just emptied. A crate
/// travels only to and from the rank in whose area it lies, and is free whenever it has been read.
class CrateExchange {
 public:
  explicit CrateExchange(WindowArea& own) : own_(own) {}

  /// Follows the reading of long data from a rank. `crate` is null if it came in none.
  void on_read(const WindowArea& sender, Crate* crate) {
    if (crate != nullptr) crate->is_taken.store(false, std::memory_order_release);
    if (count_ == readings_.size()) forget(0);
    readings_[count_++] = {&sender, crate};
  }

  /// Null unless the data answers some that came from the receiver.
  Crate* take(const WindowArea& receiver) {
    for (std::size_t index = count_; index-- > 0;) {
      if (readings_[index].sender != &receiver) continue;
      Crate* emptied = readings_[index].crate;
      forget(index);
      if (emptied != nullptr && try_take(*emptied)) return emptied;
      const auto spare = std::ranges::find_if(own_.crates, try_take);
      return spare == own_.crates.end() ? nullptr : &*spare;
    }
    return nullptr;
  }

  /// How a CommandBuffer names a crate. Null is zero.
  static std::uint8_t number_of(const Crate* crate, const WindowArea& origin,
                                const WindowArea& target) {
    for (std::size_t index = 0; crate != nullptr; ++index) {
      if (crate == &origin.crates[index]) return static_cast<std::uint8_t>(2 * index + 2);
      if (crate == &target.crates[index]) return static_cast<std::uint8_t>(2 * index + 3);
    }
    return 0;
  }
  static Crate* find(unsigned number, WindowArea& origin, WindowArea& target) {
    return number == 0 ? nullptr : &(number % 2 == 0 ? origin : target).crates[number / 2 - 1];
  }

 private:
  struct Reading {
    const WindowArea* sender = nullptr;
    Crate* crate = nullptr;
  };

  static bool try_take(Crate& crate) {
    return !crate.is_taken.exchange(true, std::memory_order_acquire);
  }
  void forget(std::size_t index) {
    for (--count_; index < count_; ++index) readings_[index] = readings_[index + 1];
  }

  WindowArea& own_;
  std::array<Reading, 8> readings_;  ///< The latest last.
  std::size_t count_ = 0;
};

/// For data that goes into or out of a crate.
inline void copy_crated(std::byte* to, const std::byte* from, Count bytes) {
  if (bytes <= 8 * kibibyte) return shm::copy_by_vectors(to, from, bytes);
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

}  // namespace tutti::rma
