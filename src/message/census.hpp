#pragma once

#include <cstdint>

#include "platform/packet.hpp"

// What tools may learn about a rank's messages. None of it is counted on the fast path.

namespace tutti::message {

enum class Figure : std::uint8_t {
  // As things stand
  held_messages,
  held_bytes,
  posted_receives,
  running_sends,
  peers,
  // Since the start
  messages_ever_held,
  offers,
  offered_bytes,
  ring_packets_sent,
  ring_packets_received,
};

/// Is told of each message that arrives before its receive. It must not send or receive.
class HoldWatcher {
 public:
  virtual void on_held(const Envelope& envelope, Count bytes) = 0;

 protected:
  ~HoldWatcher() = default;
};

}  // namespace tutti::message
