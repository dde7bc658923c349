#pragma once

#include <cstdint>

#include "datatype/buffer.hpp"
#include "message/notes.hpp"
#include "message/payload.hpp"
#include "message/peer.hpp"
#include "message/request.hpp"

namespace tutti::message {

using datatype::ReceiveBuffer;
using datatype::SendBuffer;

class Endpoint;

/// A ready send is a standard one, and BufferedSends makes standard ones of buffered ones. An
/// unbuffered one works like a synchronous one, though the program asked for a standard one.
enum class SendMode : std::uint8_t { standard, synchronous, unbuffered };

struct SendOptions {
  SendMode mode = SendMode::standard;
  std::uint8_t label = 0;
  /// The caller does nothing else until the send completes, so it can do half of the copying.
  bool attended = false;
};

class SendRequest final : public Pooled<SendRequest>, public ListHook<> {
 public:
  SendRequest(Endpoint& endpoint, const Route& route, const SendBuffer& data, SendOptions options);

  void cancel() override;
  void explain(Standstill& standstill) const override;

 private:
  friend class Sender;
  friend class Endpoint;

  enum class Stage : std::uint8_t { unsent, in_pieces, unmatched, withdrawing, matched };

  void launch() override;

  Endpoint& endpoint_;
  Route route_;
  SendBuffer data_;
  Ref<const datatype::Datatype> layout_;
  Peer* peer_ = nullptr;
  Count sent_ = 0;     ///< The bytes before this offset have left.
  Count granted_ = 0;  ///< The bytes before this offset are to be sent.
  Count taken_ = 0;    ///< The receiver fetched this many itself, or has no room for them.
  std::uint64_t receive_ = 0;
  SendOptions options_;
  Stage stage_ = Stage::unsent;
  bool eager_ = false;
  shm::Ticket ticket_ = shm::Ticket::none;
};

struct ControlPacket : ListHook<> {
  platform::PacketKind kind;
  Envelope envelope;
  platform::Transfer transfer;
};

/// The sending half of the protocols.
///
/// A message up to the eager limit goes at once, while the peer's credit lasts. Any other is
/// offered, and its data moves when the receiver has matched it. Offers and control packets need no
/// credit, so a receiver always learns of every message.
///
/// A message that waits for its match is cancelled by its ticket, at once. If it has none, because
/// it went over the link or all were out, the receiver is asked.
class Sender {
 public:
  Sender(PeerTable& peers, Pool& pool, const Settings& settings, const platform::Waiting& waiting);
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;
  ~Sender();

  /// Sends a message that fits in a ring's slot, if nothing is in the way.
  [[gnu::always_inline]] bool try_send_tiny(Peer& peer, const Envelope& envelope,
                                            const SendBuffer& data, std::uint8_t label) {
    if (data.bytes > peer.tiny_limit || !data.contiguous() || !peer.unsent.empty() ||
        !peer.outbound.has_free_slot() || peer.credit < charge_for(data.bytes)) {
      return false;
    }
    peer.credit -= charge_for(data.bytes);
    platform::Packet& packet = peer.outbound.slot();
    shm::copy_tiny(packet.inline_payload.data(), data.address, data.bytes);
    fill(packet, platform::PacketKind::whole, envelope, data.bytes, label);
    peers_.publish_on_ring(peer);
    return true;
  }

  /// Sends a standard-mode message that fits in one packet, if nothing is in the way.
  bool try_send_whole(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                      std::uint8_t label);

  /// Whether only a lack of credit keeps a message of this size from going at once.
  bool short_of_credit(const Peer& peer, Count bytes) const {
    return bytes <= eager_limit_ && peer.credit < charge_for(bytes);
  }

  void start(SendRequest& send, Peer& peer);
  void cancel(SendRequest& send);
  /// Withdraws the program's unmatched messages to `job`, each once its receiver is finalizing.
  void abandon_unmatched(JobId job);
  void send_control(Peer& peer, platform::PacketKind kind, const platform::Transfer& transfer,
                    const Envelope& envelope = {});

  /// Handles `accept`, `taken`, `withdrawn` and `credit`.
  void on_reply(Peer& peer, platform::PacketKind kind, const platform::Transfer& transfer);
  /// Copies the start of a message that this rank offered to itself.
  static void copy_offered(std::uint64_t send, const ReceiveBuffer& to);

  /// Visits the sends that have had no reply.
  template <class Visit>
  void for_each_unmatched(Visit visit) {
    for (const SendRequest& send : unmatched_) visit(send);
  }

  Count running() const { return running_; }
  Count offers() const { return offers_; }
  Count offered_bytes() const { return offered_bytes_; }

  bool has_backlog() const { return !backlog_.empty(); }
  /// Sends what was waiting for room. True if anything left.
  bool push_backlog();
  /// True when no send is running and no packet waits.
  bool idle() const { return running_ == 0 && !has_backlog(); }

 private:
  /// A packet whose bulk has been written. `packet` is null if there was no room.
  struct Load {
    platform::Packet* packet = nullptr;
    shm::Crate crate = shm::Crate::none;
  };

  static void fill(platform::Packet& packet, platform::PacketKind kind, const Envelope& envelope,
                   Count length, std::uint8_t label) {
    packet.kind = kind;
    packet.label = label;
    packet.length = static_cast<std::uint32_t>(length);
    packet.envelope = envelope;
  }

  Count piece_size(const Peer& peer, Count message_bytes) const;
  Load load(Peer& peer, const SendBuffer& bulk);
  void publish(Peer& peer, shm::Crate crate = shm::Crate::none);
  bool emit_whole(Peer& peer, const Envelope& envelope, const SendBuffer& data, std::uint8_t label);
  bool emit_control(Peer& peer, const ControlPacket& control);
  bool emit_piece(SendRequest& send, platform::PacketKind kind, Count end);
  bool emit_offer(SendRequest& send);
  bool prefers_single_copy(Peer& peer, const SendBuffer& data) const;
  static std::uint64_t issue_ticket(SendRequest& send);
  void withdraw(SendRequest& send);
  bool advance_unsent(SendRequest& send);
  bool advance_accepted(SendRequest& send);
  void on_accept(SendRequest& send, const platform::Transfer& transfer);
  void finish_if_delivered(SendRequest& send);
  void finish(SendRequest& send);
  bool push(Peer& peer);

  PeerTable& peers_;
  Pool& pool_;
  Count eager_limit_;
  Count smallest_single_copy_;  ///< 0 leaves it to the Copier's verdict.
  Pipeline pipeline_;
  bool crowded_;
  IntrusiveList<Peer> backlog_;
  IntrusiveList<SendRequest> unmatched_;  ///< Those that have had no reply.
  Count running_ = 0;
  Count offers_ = 0;
  Count offered_bytes_ = 0;
  std::uint64_t packets_ = 0;  ///< Counted to tell whether anything moved.
};

}  // namespace tutti::message
