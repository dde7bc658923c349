#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/settings.hpp"
#include "platform/platform.hpp"
#include "shm/large_crates.hpp"
#include "shm/node_memory.hpp"
#include "transport/payload.hpp"

namespace tutti::transport {

using datatype::ReceiveBuffer;
using datatype::SendBuffer;
using platform::Packet;
using platform::RequestId;
using platform::Ticket;

class Connection;

/// What the connections of an endpoint share.
struct Context {
  Context(const platform::Platform& outside, const Settings& choices, Pool& memory_pool);
  /// For the rank's endpoint with that index.
  Context(const Context& first, int index, const platform::Platform& outside, Pool& memory_pool);

  void set_network(platform::Transport& transport) {
    network = &transport;
    abilities = transport.abilities();
  }

  const platform::Platform platform;
  const Settings& settings;
  Pool& pool;
  const std::shared_ptr<const shm::NodeMemory> rank_memory;
  const shm::NodeMemory& memory = *rank_memory;
  const int node_rank = platform.bootstrap.job().node_rank;
  const int endpoint = 0;
  std::byte* const inboxes = memory.inboxes(endpoint);
  shm::InboxReader inbox{memory.inbox(inboxes, node_rank), platform.bootstrap.job().node_size};
  std::vector<Connection*> with_rings;
  int outbound_rings = 0;
  const Pipeline pipeline{settings.smallest_piece, settings.largest_piece};
  const bool crowded = platform.waiting.crowded();
  shm::LargeCrates large_crates{memory, node_rank, platform.bootstrap.job().node_size, crowded};
  platform::Transport* network = nullptr;  ///< Null while all known processes share memory.
  platform::Transport::Abilities abilities;
};

/// What a packet adds to the balance of a pair of ranks. A transport may cut a payload into pieces,
/// so those count by their bytes alone.
inline Count weight_of(const Packet& packet) {
  using enum platform::PacketKind;
  if (packet.kind == peer_failed) return 0;
  return Count{packet.length} + (packet.kind == eager_next || packet.kind == data ? 0 : 1);
}

/// The way to one process: shared memory, or else the network. In shared memory, packets go to the
/// process's inbox until there are so many that they get a ring. The rings are inline, with no
/// virtual call.
class Connection {
 public:
  using Progress = platform::Transport::Progress;

  /// Fails if the process is on another host, and there is no network.
  Connection(Context& context, ProcessId process);

  ProcessId process() const { return process_; }
  bool shares_memory() const { return presence_ != nullptr; }
  /// Null if it shares no memory.
  platform::Presence* presence() const { return presence_; }

  // Sending. A function that returns false has found no room, and has done nothing.

  /// Whether `send_tiny` can take the message just now.
  [[gnu::always_inline]] bool takes_tiny(const SendBuffer& data) const {
    return data.bytes <= tiny_limit_ && outbound_.has_free_slot();
  }
  [[gnu::always_inline]] void send_tiny(const Envelope& envelope, const SendBuffer& data,
                                        std::uint8_t label) {
    Packet& packet = outbound_.slot();
    fill_eager(packet, envelope, data.bytes, label);
    write_tiny(data, packet.body.data());
    publish_on_ring(shm::Crate::none);
  }

  /// Sends a message of up to a page in a crate, if there is one. `send_eager` does the same in
  /// more steps.
  [[gnu::always_inline]] bool try_send_in_small_crate(const Envelope& envelope,
                                                      const SendBuffer& data, std::uint8_t label) {
    if (data.bytes <= Packet::inline_capacity || data.bytes > Pipeline::least_piece ||
        !outbound_.has_free_slot() || !crates_.can_carry(data.bytes)) {
      return false;
    }
    const shm::Crate crate = crates_.take();
    if (is_medium(data) && !outbound_.is_in_burst()) {
      shm::copy_by_vectors(crates_.at(crate), data.address, data.bytes);
    } else {
      write_cached(data, crates_.at(crate));
    }
    fill_eager(outbound_.slot(), envelope, data.bytes, label);
    publish_on_ring(crate);
    return true;
  }

  /// The payload of one packet of `message`. It may change in the middle of a message.
  Count piece_bytes(const SendBuffer& message) const;
  bool fits_one_packet(const SendBuffer& message) const {
    return message.bytes <= std::min(Pipeline::least_piece, largest_bulk_) ||
           message.bytes <= piece_bytes(message);
  }
  /// Whether the payload should go by `send_in_place`.
  bool reads_in_place(const SendBuffer& payload) const {
    return payload.bytes >= smallest_in_place_ && payload.contiguous();
  }

  /// A whole message of at most `piece_bytes`.
  bool send_eager(const Envelope& envelope, const SendBuffer& data, std::uint8_t label);
  /// Copies the payload. `fill(packet)` sets all but the stamp, once there is room.
  template <class Fill>
  bool send(const SendBuffer& payload, Fill fill) {
    const Load loaded = load(payload);
    if (loaded.packet == nullptr) return false;
    fill(*loaded.packet);
    publish(loaded);
    return true;
  }
  /// A packet with no payload.
  bool send(const Packet& control);
  /// As Transport::send_in_place.
  Progress send_in_place(const Packet& packet, const SendBuffer& payload, RequestId send);

  /// Whether a message of this size can follow its request to send as `LateEager`.
  bool takes_late_eager(Count bytes) const {
    return !shares_memory() && context_.abilities.sends_late_eager && bytes <= largest_bulk_;
  }
  /// False in a simulation.
  bool is_real() const { return shares_memory() || context_.abilities.sends_late_eager; }
  /// How many pieces of one message to send before the rank looks at what has arrived.
  int pieces_per_turn() const;

  // Large crates; see shm/large_crates.hpp.

  static constexpr Count smallest_in_large_crate = shm::CrateStock::crate_bytes;

  shm::LargeCrates& large_crates() const { return context_.large_crates; }
  /// As LargeCrates::gather.
  int gather_crates(Count wanted, shm::LargeCrates::Need need = shm::LargeCrates::Need::if_cheap) {
    const bool spares_arena = need == shm::LargeCrates::Need::insists || !copier_.wants_trial();
    return takes_large_crates_ && spares_arena ? large_crates().gather(wanted, need) : 0;
  }
  /// As `piece_bytes`, if the pieces go in large crates.
  Count piece_for_crates(const SendBuffer& message, bool attended) const;
  /// The same, but 0 unless there is a crate for the next piece.
  Count crated_piece_bytes(const SendBuffer& message, bool attended) {
    return message.bytes > smallest_in_large_crate && gather_crates(1) > 0
               ? piece_for_crates(message, attended)
               : 0;
  }
  /// Copies the payload to a crate that has been gathered. The result must be sent.
  template <class Header>
  platform::header::Crated fill_crate(const Header& header, const SendBuffer& payload) {
    platform::header::Crated crated{.length = static_cast<std::uint32_t>(payload.bytes),
                                    .crate = large_crates().take(),
                                    .crates_seen = crates_seen_,
                                    .inner_kind = Header::kind};
    if (payload.contiguous()) crated.start = shm::LargeCrates::start_for(payload.address);
    static_assert(sizeof header <= sizeof crated.inner_header);
    std::memcpy(crated.inner_header.data(), &header, sizeof header);
    write_cached(payload, large_crates().at(crated.crate, crated.start));
    ++crates_sent_;
    return crated;
  }
  template <class Header>
  bool send_in_crate(const Header& header, const Envelope& envelope, const SendBuffer& payload,
                     std::uint8_t label) {
    return send(
        {}, [&](Packet& packet) { packet.set(fill_crate(header, payload), envelope, 0, label); });
  }
  /// Follows each such packet from the process.
  void note_crated(const platform::header::Crated& crated) {
    ++crates_seen_;
    uncrossed_crates_ = crated.crates_seen == crates_sent_ ? uncrossed_crates_ + 1 : 0;
  }
  /// The most that one packet carries without a large crate.
  Count largest_bulk() const { return largest_bulk_; }

  // Receiving from a ring. The network's packets come from one queue for all connections.

  const Packet* peek() const { return inbound_.peek(); }
  const std::byte* payload() const { return inbound_.payload(crates_); }
  /// Copies that payload, or its start. `in_burst` means that more are expected.
  [[gnu::always_inline]] void read_payload(const ReceiveBuffer& to, bool in_burst) const {
    is_medium(to) ? read_medium(to.address, to.bytes, in_burst) : read_shared(payload(), to);
  }
  void consume() {
    if (inbound_.consume(crates_)) waiting_.notify(*presence_);
  }
  /// Whether a packet that the process has published may be unread.
  bool has_unread() const { return !context_.inbox.is_empty() || peek() != nullptr; }
  /// The same for an eager packet of so many bytes.
  [[gnu::always_inline]] void consume_eager(Count bytes) {
    if (inbound_.consume(crates_, bytes > Packet::inline_capacity ? bytes : 0)) {
      waiting_.notify(*presence_);
    }
  }
  void fetch_ahead() const { inbound_.fetch_ahead(crates_); }
  void expect_reply() { outbound_.expect_reply(); }
  void count_from_inbox() { ++packets_received_aside_; }
  shm::Position packets_sent() const { return outbound_.position() + packets_sent_aside_; }
  shm::Position packets_received() const { return inbound_.position() + packets_received_aside_; }

  // The life of the rings; see header::RingChange. What finds no room in the inbox is not done.

  bool has_inbound_ring() const { return inbound_.has_ring(); }
  void read_ring(int place);
  bool ask_to_pause();
  bool pause_ring();
  /// Payloads may have to be smaller from here on.
  void leave_rings();
  /// Follows the last packet on the peer's ring.
  void on_peer_left_rings();
  /// When both sides have left, the rings are gone and these two are false again.
  bool is_leaving_rings() const { return rings_.has_left || rings_.peer_has_left; }
  bool is_left_by_peer() const { return rings_.peer_has_left; }

  /// What has gone to the process by the network, less what has come from it, by `weight_of`. Over
  /// both ends it adds up to zero when nothing is under way.
  Count balance() const { return balance_; }
  void restore_balance(Count balance) { balance_ = balance; }
  void count_arrival(const Packet& packet) { balance_ -= weight_of(packet); }

  // Tickets decide between the match and the cancellation of a message; see shm/tickets.hpp.

  /// Ticket::none if the receiver has to be asked.
  Ticket issue_ticket() { return shares_memory() ? tickets_.issue() : Ticket::none; }
  void take_back(Ticket ticket) { tickets_.take_back(ticket); }
  bool try_cancel(Ticket own) {
    return context_.memory.gate(context_.endpoint, context_.node_rank, node_rank_).punch(own);
  }
  bool try_match(Ticket received) { return gate().punch(received); }
  bool is_cancelled(Ticket received) { return gate().is_punched(received); }

 private:
  friend class Rendezvous;

  /// A packet whose bulk has been written. `packet` is null if there was no room.
  struct Load {
    Packet* packet = nullptr;
    shm::Crate crate = shm::Crate::none;
  };

  struct Rings {
    std::optional<shm::RingBlock> outbound;
    std::optional<shm::RingBlock> inbound;
    Count score = 0;  ///< Grows while this rank has a large share of the traffic in the inbox.
    bool is_announced = false;
    bool has_left = false;
    bool peer_has_left = false;
  };

  static void fill_eager(Packet& packet, const Envelope& envelope, Count length,
                         std::uint8_t label) {
    packet.kind = platform::PacketKind::eager;
    packet.label = label;
    packet.length = static_cast<std::uint32_t>(length);
    packet.envelope = envelope;
  }

  /// Alone, these are copied fastest by vectors. In a burst, the string instruction hides its slow
  /// start behind the misses of the copy before.
  static bool is_medium(const SendBuffer& data) {
    return data.bytes > shm::longest_vector_copy && data.bytes <= Pipeline::least_piece &&
           data.contiguous();
  }
  void read_medium(std::byte* to, Count bytes, bool in_burst) const;

  /// Of one packet, whose length has 32 bits.
  static constexpr Count largest_folded = Count{1} << 30;
  bool is_folded(const SendBuffer& payload) const;

  Load load(const SendBuffer& bulk);
  void publish(const Load& loaded) {
    if (writes_ring_) return publish_on_ring(loaded.crate);
    if (shares_memory()) return publish_in_inbox();
    balance_ += weight_of(*loaded.packet);
    context_.network->publish();
  }
  void publish_on_ring(shm::Crate crate) {
    outbound_.publish(crate);
    waiting_.notify(*presence_);
  }

  shm::TicketGate& gate() { return gate_ != nullptr ? *gate_ : map_gate(); }
  shm::TicketGate& map_gate();

  bool has_rings() const { return rings_.outbound || rings_.inbound; }
  void start_without_rings();
  Load load_without_ring(const SendBuffer& bulk);
  void publish_in_inbox();
  bool announce(platform::header::RingChange::Change change);
  void take_ring();
  bool turn_to_ring();
  void stop_writing_ring();
  void drop_rings();

  shm::RingWriter outbound_;
  platform::Presence* presence_ = nullptr;
  platform::Waiting& waiting_;
  Count tiny_limit_ = -1;
  shm::RingReader inbound_;
  shm::Position packets_received_aside_ = 0;  ///< In the inbox, and on earlier rings.
  shm::CrateStock crates_;
  bool writes_ring_ = false;

  Context& context_;
  ProcessId process_;
  Count largest_bulk_ = 0;
  Count smallest_in_place_ = platform::Transport::never;
  shm::Copier copier_;
  shm::TicketRoll tickets_;
  shm::TicketGate* gate_ = nullptr;  ///< For the tickets that come from the process.
  Count balance_ = 0;
  int node_rank_ = undefined;
  shm::InboxWriter inbox_;
  shm::Position packets_sent_aside_ = 0;
  Rings rings_;

  bool takes_large_crates_ = false;
  std::uint16_t crates_sent_ = 0;
  std::uint16_t crates_seen_ = 0;
  Count uncrossed_crates_ = 0;  ///< In a row, that the process sent after it had read all of ours.

  enum class Reach : std::uint8_t { untried, works, denied };
  Reach reach_ = Reach::untried;  ///< Whether the kernel copies to and from the process.
};

}  // namespace tutti::transport
