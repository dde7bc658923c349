#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "platform/packet.hpp"

namespace tutti::shm {

/// Goes with a message that its sender may cancel. The first of the two ranks to punch it decides
/// whether the message is matched or cancelled, so neither has to wait for the other.
using Ticket = platform::Ticket;

inline constexpr unsigned tickets_per_ring = 64;

constexpr unsigned place_of(Ticket ticket) {
  return static_cast<unsigned>(ticket) % tickets_per_ring;
}

/// The last ticket that was punched in each place. Nothing is ever reset, so the line stays in the
/// receiver's cache unless the sender cancels.
class alignas(cache_line) TicketGate {
 public:
  /// True for the first caller.
  bool punch(Ticket ticket) {
    return last_[place_of(ticket)].exchange(ticket, std::memory_order_acq_rel) != ticket;
  }
  bool is_punched(Ticket ticket) const {
    return last_[place_of(ticket)].load(std::memory_order_acquire) == ticket;
  }

 private:
  std::array<std::atomic<Ticket>, tickets_per_ring> last_;
};

/// The sender's stock. The tickets of a place alternate between two values.
class TicketRoll {
 public:
  /// Ticket::none if all are out.
  Ticket issue() {
    const auto place = static_cast<unsigned>(std::countr_one(issued_));
    if (place == tickets_per_ring) return Ticket::none;
    issued_ |= bit(place);
    odd_ ^= bit(place);
    return static_cast<Ticket>(place + ((odd_ & bit(place)) != 0 ? 1 : 2) * tickets_per_ring);
  }

  /// The ticket must be punched, and the receiver must have finished with it.
  void take_back(Ticket ticket) {
    if (ticket != Ticket::none) issued_ &= ~bit(place_of(ticket));
  }

 private:
  static std::uint64_t bit(unsigned place) { return std::uint64_t{1} << place; }

  std::uint64_t issued_ = 0;
  std::uint64_t odd_ = 0;
};

}  // namespace tutti::shm
