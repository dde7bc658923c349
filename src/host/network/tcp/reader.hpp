#pragma once

#include <memory>
#include <vector>

#include "platform/transport.hpp"

namespace tutti::host::network::tcp {

/// Turns streams into packets, one stream at a time, through one buffer for all of them. A long
/// payload is handed on in the pieces that arrive, and goes straight to its destination if it has
/// one. So a stream needs next to no memory of its own.
class Reader {
 public:
  /// Where a stream stands between two reads.
  struct Position {
    std::vector<std::byte> unfinished;  ///< The start of a header, or of a short packet.
    platform::Packet rest{};            ///< Of a payload, unless its length is 0.
    bool follows_long_payload = false;
  };

  Reader();

  void set_destinations(platform::Destinations* destinations) { destinations_ = destinations; }

  /// One system call, after which `next` has to be called until it finds nothing. Returns 0, EAGAIN
  /// if there was nothing to read, or another errno. The end of the stream is ECONNRESET.
  int read(int socket, ProcessId from, Position& position);
  /// Valid until the next call.
  platform::Arrival next();

  /// Whether `next` has found nothing since the last read.
  bool is_drained() const { return position_ == nullptr; }
  /// Whether the last read took all that it asked for, so that more may be waiting.
  bool was_full() const { return was_full_; }

 private:
  platform::Arrival piece_at(const std::byte* bytes, Count available);

  platform::Packet packet_{};
  std::unique_ptr<std::byte[]> buffer_;  // NOLINT(modernize-avoid-c-arrays): left untouched.
  platform::Destinations* destinations_ = nullptr;
  Position* position_ = nullptr;
  ProcessId from_;
  const std::byte* next_ = nullptr;
  const std::byte* end_ = nullptr;
  std::span<const std::byte> placed_;  ///< What the last read put into its destination.
  bool was_full_ = false;
};

}  // namespace tutti::host::network::tcp
