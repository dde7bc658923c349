#include "host/network/tcp/reader.hpp"

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace tutti::host::network::tcp {

using platform::Packet;

namespace {

constexpr Count buffer_bytes = 64 * kibibyte;
/// From here on, copying a payload out of the buffer costs more than a read of its own.
constexpr Count long_payload = 24 * kibibyte;
/// One long payload is often followed by another, so little is read ahead of its header.
constexpr Count short_read = 4 * kibibyte;
static_assert(Count{sizeof(Packet)} + platform::Transport::largest_unsplit < short_read);

}  // namespace

Reader::Reader() : buffer_(new std::byte[buffer_bytes]) {}

int Reader::read(int socket, ProcessId from, Position& position) {
  const Count missing = position.rest.length;
  std::byte* destination = missing >= short_read && destinations_ != nullptr
                               ? destinations_->destination_of(from, position.rest)
                               : nullptr;
  const Count direct = destination != nullptr ? missing : 0;
  const Count kept = std::ssize(position.unfinished);
  const bool reads_ahead = !position.follows_long_payload || missing > direct;
  const Count room = (reads_ahead ? buffer_bytes : short_read) - kept;
  std::byte* const free = buffer_.get() + kept;
  ssize_t bytes = 0;
  if (direct > 0) {
    std::array parts{iovec{destination, static_cast<std::size_t>(direct)},
                     iovec{free, static_cast<std::size_t>(room)}};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    bytes = recvmsg(socket, &message, 0);
  } else {
    bytes = recv(socket, free, static_cast<std::size_t>(room), 0);
  }
  was_full_ = bytes == direct + room;
  if (bytes <= 0) return bytes == 0 ? ECONNRESET : errno;
  std::ranges::copy(position.unfinished, buffer_.get());
  position.unfinished.clear();
  placed_ = {destination, static_cast<std::size_t>(std::min<Count>(bytes, direct))};
  next_ = buffer_.get();
  end_ = free + (bytes - std::ssize(placed_));
  position_ = &position;
  from_ = from;
  return 0;
}

platform::Arrival Reader::next() {
  if (position_ == nullptr) return {};
  if (!placed_.empty()) {
    const std::span placed = std::exchange(placed_, {});
    packet_ = position_->rest;
    return piece_at(placed.data(), std::ssize(placed));
  }
  const Count available = end_ - next_;
  const std::byte* payload = nullptr;
  if (position_->rest.length > 0) {
    packet_ = position_->rest;
    if (available > 0) payload = next_;
  } else if (available >= Count{sizeof packet_}) {
    std::memcpy(static_cast<void*>(&packet_), next_, sizeof packet_);
    const Count bulk = packet_.bulk_bytes();
    if (bulk > 0) position_->follows_long_payload = bulk >= long_payload;
    if (Count{sizeof packet_} + bulk <= available || bulk > platform::Transport::largest_unsplit) {
      payload = next_ + sizeof packet_;
    }
  }
  if (payload == nullptr) {
    std::exchange(position_, nullptr)->unfinished.assign(next_, end_);
    return {};
  }
  next_ = payload + std::min(packet_.bulk_bytes(), end_ - payload);
  return piece_at(payload, end_ - payload);
}

/// Cuts the packet if only a part of its payload has come.
platform::Arrival Reader::piece_at(const std::byte* bytes, Count available) {
  position_->rest.length = 0;
  if (available < packet_.bulk_bytes()) position_->rest = platform::cut(packet_, available);
  return {&packet_, bytes, from_};
}

}  // namespace tutti::host::network::tcp
