#pragma once

#include "base/types.hpp"
#include "platform/packet.hpp"

namespace tutti::platform {

struct Arrival {
  const Packet* packet = nullptr;  ///< Null if nothing has arrived.
  const std::byte* bulk = nullptr;
  ProcessId from;
};

/// Carries packets to processes that share no memory with this one: reliably, and in order between
/// each pair. An arrival, or room after a refused claim, rings the rank's doorbell.
class Link {
 public:
  virtual ~Link() = default;

  virtual Count max_bulk_bytes() const = 0;

  /// The caller fills the outlet in place, and calls `publish` before any other function.
  virtual Outlet claim(ProcessId to, Count bulk_bytes) = 0;
  virtual void publish() = 0;

  /// The oldest arrival. It stays valid, and is returned again, until `consume`.
  virtual Arrival peek() = 0;
  virtual void consume() = 0;
};

}  // namespace tutti::platform
