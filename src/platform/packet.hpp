#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/types.hpp"

namespace tutti {

/// Keeps the messages of one communicator apart from all others.
using ContextId = std::uint64_t;

/// What a message is matched by. `source` is a rank in the communicator.
struct Envelope {
  ContextId context = 0;
  int source = 0;
  int tag = 0;

  friend bool operator==(const Envelope&, const Envelope&) = default;
};

}  // namespace tutti

namespace tutti::platform {

enum class PacketKind : std::uint8_t {
  // Packets that carry a message's data.
  whole,  ///< An envelope and all of a small message.
  first,  ///< An envelope and the first piece of a message that is sent unasked.
  next,   ///< The next piece of that message.
  data,   ///< A piece of an accepted message.
  // Control packets.
  offer,      ///< An envelope whose data stays with the sender.
  accept,     ///< The offer is matched: send the bytes before `position`.
  written,    ///< The sender wrote `bytes` straight into the receive buffer.
  taken,      ///< The message is matched, and the sender need not send `bytes` of it.
  withdraw,   ///< Cancel this offer, unless it is matched. With a ticket, it is cancelled.
  abandon,    ///< As `withdraw`, but only once the receiver is finalizing.
  withdrawn,  ///< The offer is cancelled, or the ticket is free again.
  credit,     ///< The receiver no longer holds `bytes` of the sender's share.
};

/// The fields of every packet but `whole`.
struct Transfer {
  Count bytes;             ///< With an envelope, the size of the whole message.
  Count position;          ///< In `data`, the piece's offset. In `offer`, 1 if the sender waits.
  std::uint64_t send;      ///< Names the send request, if it wants a reply.
  std::uint64_t receive;   ///< Names the receive request. With an envelope, a shm::Ticket.
  std::uintptr_t address;  ///< The buffer or its key, if the other side may copy straight to it.
};

/// The unit of every transport: one cache line, followed by `bulk_bytes()` of payload.
struct alignas(cache_line) Packet {
  static constexpr Count inline_capacity = sizeof(Transfer);

  std::uint16_t stamp;  ///< The transport's own.
  PacketKind kind;
  std::uint8_t label;    ///< Says which collective the message is part of.
  std::uint32_t length;  ///< Of the payload in this packet.
  Envelope envelope;
  union {
    std::array<std::byte, inline_capacity> inline_payload;
    Transfer transfer;
  };

  bool is_inline() const { return kind == PacketKind::whole && length <= inline_capacity; }
  Count bulk_bytes() const { return is_inline() ? 0 : length; }
};
static_assert(sizeof(Packet) == cache_line);

/// Room for one outgoing packet. `packet` is null if the transport has none just now.
struct Outlet {
  Packet* packet = nullptr;
  std::byte* bulk = nullptr;
};

}  // namespace tutti::platform
