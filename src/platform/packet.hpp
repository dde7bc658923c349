#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/assertion.hpp"
#include "base/types.hpp"
#include "platform/process_memory.hpp"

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

/// Names a request of the rank that issued it. It holds a generation, so a stale one names nothing.
enum class RequestId : std::uint64_t { none };

/// Lets a sender cancel a message without its receiver's help; see shm/tickets.hpp.
enum class Ticket : std::uint8_t { none };

/// Names a buffer in a node's memory; see shm/large_crates.hpp.
enum class LargeCrate : std::uint16_t {};

struct Packet;

enum class PacketKind : std::uint8_t {
  eager,  ///< An envelope and a whole message. It has no header.
  eager_first,
  eager_next,
  request_to_send,
  late_eager,
  clear_to_send,
  data,
  written,
  finished,
  taken_over,
  crated,
  cancel,
  abandon,
  cancelled,
  ticket_return,
  credit,
  credit_request,
  credit_answer,
  barrier_marker,
  ring_change,
  sent,
  peer_failed,
};

/// How the data of a rendezvous moves.
enum class Method : std::uint8_t {
  pipeline,     ///< In `Data` packets. Every other method falls back to this one.
  kernel_copy,  ///< Straight between the memories of two processes on a node.
  mapped,       ///< The same with no system call, where a buffer is mappable.
  network,      ///< By `Transport::write`.
  /// A proposal of the pipeline that comes with the layout, so that the receiver can take over.
  pipeline_with_gaps,
};

/// The headers. Those that start or cancel a message come with its envelope.
namespace header {

/// The first piece of an eager message.
struct EagerFirst {
  static constexpr PacketKind kind = PacketKind::eager_first;
  Count bytes = 0;   ///< Of the whole message.
  RequestId send{};  ///< Set if the sender wants `Finished` at the match.
  Ticket ticket{};
};

/// The next piece of what the peer's last envelope began.
struct EagerNext {
  static constexpr PacketKind kind = PacketKind::eager_next;
  Count offset = 0;
};

/// A message whose data stays with the sender, but for a first part that may be sent eagerly.
struct RequestToSend {
  static constexpr PacketKind kind = PacketKind::request_to_send;
  Count bytes = 0;
  RequestId send{};
  std::uintptr_t address = 0;  ///< Inside a node, if the receiver may fetch the data.
  MemoryKey key{};             ///< For Method::mapped, or the address of the type's layout.
  /// They are this packet's payload, and that of `EagerNext` ones. Inside a node they are staged.
  std::uint32_t eager_bytes = 0;
  Ticket ticket{};
  Method method{};            ///< The best that the sender can do.
  bool attended = false;      ///< The sender waits, and can do half of a single copy.
  bool lacks_credit = false;  ///< It would be eager otherwise, and `LateEager` may follow.
};

/// The data of a request to send that lacked credit, or room inside a node, now that there is some.
/// On a network, a receiver that has matched the message meanwhile drops it.
struct LateEager {
  static constexpr PacketKind kind = PacketKind::late_eager;
  RequestId send{};
  Count bytes = 0;
};

/// The message is matched, and the sender is to send it up to `end`.
struct ClearToSend {
  static constexpr PacketKind kind = PacketKind::clear_to_send;
  RequestId send{};
  RequestId receive{};
  Count end = 0;
  std::uint64_t key = 0;  ///< The receive buffer, as `method` names it.
  Method method{};
};

struct Data {
  static constexpr PacketKind kind = PacketKind::data;
  RequestId receive{};
  Count offset = 0;
};

/// So many bytes were put straight into the receive buffer.
struct Written {
  static constexpr PacketKind kind = PacketKind::written;
  RequestId receive{};
  Count bytes = 0;
};

/// The message is matched, and the sender need not send `bytes` of it.
struct Finished {
  static constexpr PacketKind kind = PacketKind::finished;
  RequestId send{};
  Count bytes = 0;
};

/// The receiver has fetched what it had asked for from `start` on.
struct TakenOver {
  static constexpr PacketKind kind = PacketKind::taken_over;
  RequestId send{};
  Count start = 0;
};

/// Stands for another packet, whose payload is in a large crate.
struct Crated {
  static constexpr PacketKind kind = PacketKind::crated;
  std::array<std::byte, 24> inner_header{};
  std::uint32_t length = 0;
  LargeCrate crate{};
  std::uint16_t crates_seen = 0;  ///< How many the sender has had from the receiver. It wraps.
  PacketKind inner_kind{};
  std::uint8_t start = 0;  ///< Of the payload in its crate.

  Packet unwrap(const Packet& outer) const;
};

/// Cancels a message unless it is matched. With a ticket, it is cancelled already.
struct Cancel {
  static constexpr PacketKind kind = PacketKind::cancel;
  RequestId send{};
  Ticket ticket{};
};

/// As `Cancel`, but only once the receiver is finalizing.
struct Abandon {
  static constexpr PacketKind kind = PacketKind::abandon;
  RequestId send{};
};

struct Cancelled {
  static constexpr PacketKind kind = PacketKind::cancelled;
  RequestId send{};
};

/// Answers a `Cancel` that had a ticket.
struct TicketReturn {
  static constexpr PacketKind kind = PacketKind::ticket_return;
  Ticket ticket{};
};

/// The receiver no longer holds `bytes` of the sender's share.
struct Credit {
  static constexpr PacketKind kind = PacketKind::credit;
  Count bytes = 0;
};

/// The sender has run out of credit, and its next message waits for the answer.
struct CreditRequest {
  static constexpr PacketKind kind = PacketKind::credit_request;
};

/// As `Credit`. If it is too little, the receiver is full.
struct CreditAnswer {
  static constexpr PacketKind kind = PacketKind::credit_answer;
  Count bytes = 0;
};

/// The sender has seen a nonblocking barrier complete; see message/barrier_order.hpp.
struct BarrierMarker {
  static constexpr PacketKind kind = PacketKind::barrier_marker;
  ContextId context = 0;
  int tag = 0;
  unsigned run = 0;

  friend bool operator==(const BarrierMarker&, const BarrierMarker&) = default;
};

/// Goes through an inbox, and is about the rings between its two ranks.
struct RingChange {
  static constexpr PacketKind kind = PacketKind::ring_change;
  enum class Change : std::uint8_t {
    started,  ///< The sender's next packets are on the ring at `place` of the receiver's store.
    pause_wanted,  ///< The sender would like to stop polling the ring to it.
    paused,        ///< No packet follows on the sender's ring until it is started again.
    left,          ///< None ever does, and the receiver is to leave its own ring too.
  };
  Change change{};
  int place = 0;
};

// The last two are events of the rank's own transport, and never travel.

/// The transport no longer needs so many bytes of a send buffer.
struct Sent {
  static constexpr PacketKind kind = PacketKind::sent;
  RequestId send{};
  Count bytes = 0;
};

/// Nothing that is under way with the peer will end, and the transport has let go of its buffers.
struct PeerFailed {
  static constexpr PacketKind kind = PacketKind::peer_failed;
};

}  // namespace header

/// The unit of every transport: one cache line, followed by `bulk_bytes()` of payload.
struct alignas(cache_line) Packet {
  static constexpr Count inline_capacity = 40;

  std::uint16_t stamp;  ///< The transport's own.
  PacketKind kind;
  std::uint8_t label;    ///< Says which collective the message is part of.
  std::uint32_t length;  ///< Of the payload in this packet.
  Envelope envelope;
  /// The header, or else the payload of a short eager message.
  std::array<std::byte, inline_capacity> body;

  bool is_inline() const { return kind == PacketKind::eager && length <= inline_capacity; }
  Count bulk_bytes() const { return is_inline() ? 0 : length; }

  template <class Header>
  Header as() const {
    TUTTI_ASSERT(kind == Header::kind);
    Header header;
    std::memcpy(static_cast<void*>(&header), body.data(), sizeof header);
    return header;
  }

  /// Sets all but the stamp.
  template <class Header>
  void set(const Header& header, const Envelope& about = {}, Count payload_bytes = 0,
           std::uint8_t collective = 0) {
    static_assert(sizeof header <= inline_capacity);
    kind = Header::kind;
    label = collective;
    length = static_cast<std::uint32_t>(payload_bytes);
    envelope = about;
    std::memcpy(body.data(), &header, sizeof header);
  }

  template <class Header>
  static Packet of(const Header& header, const Envelope& about = {}, Count payload_bytes = 0,
                   std::uint8_t collective = 0) {
    Packet packet{};
    packet.set(header, about, payload_bytes, collective);
    return packet;
  }
};
static_assert(sizeof(Packet) == cache_line);

inline Packet header::Crated::unwrap(const Packet& outer) const {
  Packet inner{0, inner_kind, outer.label, length, outer.envelope, {}};
  std::memcpy(inner.body.data(), inner_header.data(), inner_header.size());
  return inner;
}

/// Room for one outgoing packet. `packet` is null if the transport has none just now.
struct Outlet {
  Packet* packet = nullptr;
  std::byte* bulk = nullptr;
};

}  // namespace tutti::platform
