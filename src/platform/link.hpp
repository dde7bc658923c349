#pragma once

#include <cstdint>
#include <span>

#include "base/types.hpp"
#include "platform/packet.hpp"

namespace tutti::platform {

struct Arrival {
  const Packet* packet = nullptr;  ///< Null if nothing has arrived.
  const std::byte* bulk = nullptr;
  ProcessId from;
};

/// Carries packets to processes that share no memory with this one: reliably, and in order between
/// each pair. An arrival, or room after a refused claim, ends the rank's sleep.
class Link {
 public:
  virtual ~Link() = default;

  virtual Count max_bulk_bytes() const = 0;

  /// The caller fills the outlet in place, and calls `publish` before any other function.
  virtual Outlet claim(ProcessId to, Count bulk_bytes) = 0;
  virtual void publish() = 0;

  /// Precedes a return to the program. Sees off what is published but would not leave by itself,
  /// unless its receiver takes nothing for a moment. True if that has left arrivals to `peek` at.
  virtual bool flush() { return false; }

  /// The oldest arrival. It stays valid, and is returned again, until `consume`.
  virtual Arrival peek() = 0;
  virtual void consume() = 0;

  /// Lets `from` deliver straight into `buffer`, and returns the key that it needs, or 0 to have
  /// the data sent in packets. The end arrives as a `written` packet that names `receive`.
  virtual std::uint64_t await_delivery(ProcessId /*from*/, std::span<std::byte> /*buffer*/,
                                       std::uint64_t /*receive*/) {
    return 0;
  }
  /// Fills the buffer that has `key`. The end arrives as a `taken` packet that names `send`.
  virtual void deliver(ProcessId /*to*/, std::uint64_t /*key*/, std::span<const std::byte> /*data*/,
                       std::uint64_t /*send*/) {}

  /// Precedes each sleep, under the rank's lock. False if there is something to poll for first.
  virtual bool may_sleep() { return true; }

  /// The two have nothing more to say for now, and either may exit. The caller polls until it
  /// `has_parted_from` the other, which does the same.
  virtual void part_from(ProcessId /*process*/) {}
  virtual bool has_parted_from(ProcessId /*process*/) { return true; }

  /// The process may exit soon. It polls until `settled`, so that nothing that it sent is lost.
  virtual void take_leave() {}
  virtual bool settled() { return true; }
};

}  // namespace tutti::platform
