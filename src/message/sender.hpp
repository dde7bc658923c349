#pragma once

#include <cstdint>

#include "datatype/buffer.hpp"
#include "message/notes.hpp"
#include "message/peer.hpp"
#include "message/request.hpp"
#include "message/request_table.hpp"

namespace tutti::message {

using datatype::ReceiveBuffer;
using datatype::SendBuffer;
using platform::Packet;
using platform::Ticket;
namespace header = platform::header;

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

class SendRequest final : public Pooled<SendRequest>, public Outgoing, public Uncredited {
 public:
  using Outgoing::linked;
  using Outgoing::unlink;

  SendRequest(Endpoint& endpoint, const Route& route, const SendBuffer& data, SendOptions options);

  void cancel() override;
  void explain(Standstill& standstill) const override;

 private:
  friend class Sender;
  friend class Endpoint;

  /// `cleared` is also the last stage of an eager send that wants no reply.
  enum class Stage : std::uint8_t { unsent, in_pieces, unmatched, cancelling, cleared };

  void launch() override;

  Endpoint& endpoint_;
  Route route_;
  SendBuffer data_;
  Peer* peer_ = nullptr;
  Count sent_ = 0;     ///< The bytes before this offset are with the transport.
  Count end_ = 0;      ///< The bytes before this offset are to be sent.
  Count skipped_ = 0;  ///< The receiver fetched this many itself, or wants none of them.
  Count lent_ = 0;     ///< The transport still reads so many where they lie.
  RequestId id_{};
  RequestId receive_{};
  SendOptions options_;
  Stage stage_ = Stage::unsent;
  bool eager_ = false;
  bool is_sent_late_ = false;  ///< Inside a node, as `LateEager`.
  Ticket ticket_{};
};

/// The sending half of the protocols.
///
/// A message up to the eager limit goes at once, while the peer's credit lasts or the peer lends
/// more. Any other is a rendezvous: its data moves when the receiver has matched it. Requests to
/// send and replies need no credit, so a receiver always learns of every message. On a real
/// network, the data of one that only lacked credit follows when that returns.
///
/// A message that waits for its match is cancelled by its ticket, at once. If it has none, because
/// it went over the network or all were out, the receiver is asked.
class Sender {
 public:
  Sender(Pool& pool, const Settings& settings);
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;
  ~Sender();

  /// Sends a message that fits in a ring's slot, if nothing is in the way.
  [[gnu::always_inline]] static bool try_send_tiny(Peer& peer, const Envelope& envelope,
                                                   const SendBuffer& data, std::uint8_t label) {
    if (!peer.connection.takes_tiny(data) || !peer.unsent.empty() ||
        peer.credit < charge_for(data.bytes)) {
      return false;
    }
    peer.credit -= charge_for(data.bytes);
    peer.connection.send_tiny(envelope, data, label);
    return true;
  }

  /// Sends a standard-mode message that is copied into one packet, if nothing is in the way.
  [[gnu::always_inline]] bool try_send_whole(Peer& peer, const Envelope& envelope,
                                             const SendBuffer& data, std::uint8_t label) const {
    transport::Connection& connection = peer.connection;
    if (data.bytes > eager_limit_ || peer.credit < charge_for(data.bytes) || !peer.unsent.empty()) {
      return false;
    }
    if (!connection.try_send_in_small_crate(envelope, data, label) &&
        (!connection.fits_one_packet(data) || connection.reads_in_place(data) ||
         !connection.send_eager(envelope, data, label))) {
      return false;
    }
    peer.credit -= charge_for(data.bytes);
    return true;
  }

  /// The same in a large crate, for a sender that does not wait.
  bool try_send_in_crate(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                         std::uint8_t label) const;

  /// Whether only a lack of credit keeps a message of this size from going at once.
  bool short_of_credit(const Peer& peer, Count bytes) const {
    return bytes <= eager_limit_ && peer.credit < charge_for(bytes);
  }

  void start(SendRequest& send, Peer& peer);
  void cancel(SendRequest& send);
  /// Cancels the program's unmatched messages to `job`, each once its receiver is finalizing.
  void abandon_unmatched(JobId job);

  /// Sends a packet with no payload, ahead of any messages that wait for room.
  template <class Header>
  void reply(Peer& peer, const Header& header, const Envelope& envelope = {}) {
    send_control(peer, peer.replies, Packet::of(header, envelope));
  }
  /// The same, but in its turn among them.
  void send_marker(Peer& peer, const header::BarrierMarker& marker) {
    send_control(peer, peer.unsent, Packet::of(marker));
  }

  /// Handles the packets that are about this rank's sends.
  void on_reply(Peer& peer, const Packet& packet);
  /// Ends the sends to the peer with an error.
  void on_failure(Peer& peer);
  /// Copies the start of a message that this rank is sending to itself.
  void copy_own(RequestId send, const ReceiveBuffer& to) const;

  /// Visits the sends that have had no reply.
  template <class Visit>
  void for_each_unmatched(Visit visit) {
    for (const Outgoing& send : unmatched_) visit(static_cast<const SendRequest&>(send));
  }

  Count running() const { return running_; }
  Count rendezvous_messages() const { return rendezvous_messages_; }
  Count rendezvous_bytes() const { return rendezvous_bytes_; }

  bool has_backlog() const { return !backlog_.empty(); }
  /// Sends what was waiting for room. True if anything left.
  bool push_backlog();
  /// True when no send is running and no packet waits.
  bool idle() const { return running_ == 0 && !has_backlog(); }

 private:
  struct ControlPacket;

  void send_control(Peer& peer, IntrusiveList<Outgoing>& queue, const Packet& packet);
  void drop_control(Outgoing& control);
  RequestId id_of(SendRequest& send);
  template <class Header>
  bool emit(SendRequest& send, Count length, Header header);
  template <class Header>
  bool emit_piece(SendRequest& send, Count end, const Header& header);
  bool advance_eager(SendRequest& send);
  bool emit_eager_piece(SendRequest& send);
  bool can_offer(const SendRequest& send) const;
  bool offer(SendRequest& send);
  void stage(SendRequest& send, Count bytes, Count piece_bytes);
  void on_taken_over(const header::TakenOver& taken);
  bool emit_request_to_send(SendRequest& send);
  static Ticket issue_ticket(SendRequest& send);
  bool waits_for_credit(const SendRequest& send) const;
  bool find_credit(SendRequest& send);
  void on_credit(Peer& peer, Count bytes);
  void on_credit_answer(Peer& peer, Count bytes);
  void ask_to_cancel(SendRequest& send);
  bool push(Peer& peer);
  bool advance_in_order(Peer& peer, IntrusiveList<Outgoing>& queue);
  bool advance_unsent(SendRequest& send);
  bool advance_uncredited(Peer& peer);
  bool advance_cleared(SendRequest& send);
  SendRequest* answered(RequestId id);
  void on_clear_to_send(SendRequest& send, const header::ClearToSend& clearance);
  void finish_if_done(SendRequest& send);
  void finish(SendRequest& send);

  Pool& pool_;
  Count eager_limit_;
  IntrusiveList<Peer> backlog_;
  IntrusiveList<Outgoing> unmatched_;  ///< The sends that have had no reply.
  RequestTable<SendRequest> sends_;
  Count running_ = 0;
  Count rendezvous_messages_ = 0;
  Count rendezvous_bytes_ = 0;
  std::uint64_t packets_ = 0;  ///< Counted to tell whether anything moved.
};

}  // namespace tutti::message
