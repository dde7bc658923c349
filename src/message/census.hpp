#pragma once

#include <cstdint>

#include "platform/packet.hpp"

// What tools may learn about a rank's messages. None of it is counted on the fast path.

namespace tutti::message {

enum class Figure : std::uint8_t {
  // As things stand
  unexpected_messages,
  unexpected_bytes,
  posted_receives,
  running_sends,
  peers,
  // Since the start
  messages_ever_unexpected,
  rendezvous_messages,
  rendezvous_bytes,
  ring_packets_sent,
  ring_packets_received,
};

/// Is told of each message that arrives before its receive. It must not send or receive.
class UnexpectedWatcher {
 public:
  virtual void on_unexpected(const Envelope& envelope, Count bytes) = 0;

 protected:
  ~UnexpectedWatcher() = default;
};

}  // namespace tutti::message
