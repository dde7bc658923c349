#pragma once

#include <cstdint>
#include <list>
#include <span>

#include "message/barrier_order.hpp"
#include "message/census.hpp"
#include "message/matcher.hpp"
#include "message/sender.hpp"
#include "transport/rendezvous.hpp"

namespace tutti::message {

/// A message as its first packet describes it.
struct Announcement {
  Peer* peer = nullptr;
  Count bytes = 0;
  Count eager_bytes = 0;  ///< All of them, unless it is a rendezvous.
  RequestId send{};       ///< Set if the sender wants a reply.
  NoteId note = no_note;
  std::uint8_t label = 0;
  Ticket ticket{};  ///< Set while the sender can cancel it unasked.
  bool is_rendezvous = false;
  bool is_staged = false;  ///< Its eager bytes come in large crates; see crated.cpp.
  bool is_folded = false;  ///< Its eager bytes were left out; see Transport::is_folded.
  // As in its request to send:
  bool lacks_credit = false;
  transport::Source source;

  bool is_charged() const { return !is_rendezvous || (eager_bytes > 0 && !is_staged); }
};

struct StagedPiece {
  platform::LargeCrate crate;
  std::uint8_t start;
  std::uint32_t bytes;
};

/// A message that arrived before its receive. Its eager bytes follow it in memory, unless they came
/// late. If they are staged, a list of their pieces does.
struct UnexpectedMessage : UnexpectedNode, Uncredited {
  Announcement message;
  Count arrived = 0;
  std::byte* late_payload = nullptr;
  bool is_cut_short = false;  ///< Its sender has failed.
  std::uint8_t staged_count = 0;

  StagedPiece* staged_pieces() { return reinterpret_cast<StagedPiece*>(this + 1); }
  std::byte* payload() {
    return late_payload != nullptr ? late_payload : reinterpret_cast<std::byte*>(this + 1);
  }
  static std::size_t size_for(const Announcement& message) {
    if (message.is_folded) return sizeof(UnexpectedMessage);
    return sizeof(UnexpectedMessage) + (message.is_staged
                                            ? shm::LargeCrates::most_held * sizeof(StagedPiece)
                                            : static_cast<std::size_t>(message.eager_bytes));
  }
};

class ReceiveRequest final : public Pooled<ReceiveRequest>, public PostedNode {
 public:
  ReceiveRequest(Endpoint& endpoint, const Route& route, const ReceiveBuffer& buffer);

  void cancel() override;
  void explain(Standstill& standstill) const override;
  Route route() const { return {source_, key}; }
  /// Gives a spare request the arguments of its next use.
  [[gnu::always_inline]] void reuse(const Route& route, const ReceiveBuffer& buffer) {
    key = route.envelope;
    source_ = route.peer;
    buffer_ = buffer;
    keep_layout(buffer.layout);
  }

 private:
  friend class Receiver;
  friend class Endpoint;

  void launch() override;

  Endpoint& endpoint_;
  ProcessId source_;
  ReceiveBuffer buffer_;
  Count missing_ = 0;     ///< Bytes that the sender has yet to deliver.
  Peer* peer_ = nullptr;  ///< Set with `id_`, during a rendezvous.
  RequestId id_{};
  Count end_ = 0;                    ///< Of what the sender has been asked for.
  std::uint64_t unwritten_key_ = 0;  ///< Of a buffer that the network is yet to write.
};

/// The receiving half of the protocols.
class Receiver final : public platform::Destinations {
 public:
  Receiver(PeerTable& peers, Sender& sender, BarrierOrder& barriers, Pool& pool);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver();

  /// Whether a blocking receive may take the next matching packet straight from its ring.
  bool nothing_precedes(const Envelope& wanted) {
    return posted_.empty() && !is_deferring_ && unexpected_.find(wanted) == nullptr;
  }

  /// Then that holds for any receive.
  bool has_nothing_waiting() const {
    return posted_.empty() && !is_deferring_ && unexpected_.empty();
  }

  /// Frees the sender's credit for a message that was sent unasked.
  void repay(Peer& peer, Count bytes) {
    peer.owed += charge_for(bytes);
    if (peer.owed >= peer.repayment) [[unlikely]] {
      return_credit(peer);
    }
  }

  [[gnu::always_inline]] void start(ReceiveRequest& receive) {
    if (is_deferring_ || !unexpected_.empty()) [[unlikely]] {
      return search_and_start(receive);
    }
    posted_.add(receive);
    receive.begin();
  }
  /// Starts a receive of a message that `take` returned.
  void start_matched(ReceiveRequest& receive, UnexpectedMessage& unexpected);
  void cancel(ReceiveRequest& receive);

  enum class Probe : bool { look, match };
  /// The earliest unexpected message that matches and is not cancelled, or null. After Probe::match
  /// it cannot be cancelled any more, and the caller must `take` it.
  UnexpectedMessage* probe(const Envelope& wanted, Probe kind) {
    if (is_deferring_) [[unlikely]] {
      release_deferred();
    }
    return find_unexpected(wanted, kind);
  }
  /// Hides an unexpected message from every other receive.
  void take(UnexpectedMessage& unexpected) { unexpected_.remove(unexpected); }
  void discard(UnexpectedMessage& unexpected);

  /// Handles and consumes a whole message on a ring that fits its posted receive. False, with
  /// nothing done, for any other packet.
  [[gnu::always_inline]] bool try_deliver(Peer& peer, const Packet& packet) {
    if (packet.kind != platform::PacketKind::eager || is_deferring_) return false;
    auto* receive = static_cast<ReceiveRequest*>(posted_.find(packet.envelope));
    const Count bytes = packet.length;
    if (receive == nullptr || bytes > receive->buffer_.bytes) return false;
    posted_.remove(*receive);
    Status& status = receive->outcome();
    status.source = packet.envelope.source;
    status.tag = packet.envelope.tag;
    status.bytes = status.message_bytes = bytes;
    status.label = packet.label;
    status.note = peer.note;
    copy_from_ring(peer, packet, receive->buffer_, bytes);
    peer.connection.consume_eager(bytes);
    repay(peer, bytes);
    ++completed_;
    receive->complete();
    return true;
  }
  [[gnu::always_inline]] void copy_from_ring(const Peer& peer, const Packet& packet,
                                             const ReceiveBuffer& buffer, Count bytes) const {
    if (bytes <= Packet::inline_capacity && buffer.contiguous()) {
      shm::copy_tiny(buffer.address, packet.body.data(), bytes);
    } else {
      peer.connection.read_payload(buffer.window(0, bytes), !posted_.empty());
    }
  }

  enum class Outcome : std::uint8_t { handled, buffered, left };
  /// Acts on a packet, but leaves a message that no receive wants unless `may_buffer`.
  Outcome on_packet(Peer& peer, const Packet& packet, const std::byte* payload, bool may_buffer);
  std::byte* destination_of(ProcessId from, const Packet& piece) override;

  /// While this is true, each poll calls `take_over_stalled`.
  bool watches_pipelines() const { return watches_pipelines_; }
  /// Fetches part of a message whose sender has stopped sending it. True if it did.
  bool take_over_stalled(const platform::Platform& platform);

  // A deferred message is wanted if it matches a posted receive, or `probed` where that is not
  // null.

  /// While this is false, the four functions after it have nothing to do.
  bool is_deferring() const { return is_deferring_; }
  bool defers_wanted() { return is_deferring_ && wanted_deferred(nullptr) != nullptr; }
  /// Precedes a poll that may return empty-handed. True if enough of them would release a wanted
  /// message, with no help from other ranks.
  bool pass_over(const Envelope* probed);
  /// For a call that would block otherwise. True if there was such a message.
  bool release_wanted(const Envelope* probed);
  /// Lets those be matched that no barrier hides any more.
  void release_deferred();

  /// One for each envelope that is asked for.
  std::vector<Route> posted_routes();
  /// In the order of their arrival, until `visit` returns false.
  template <class Visit>
  void for_each_unexpected(Visit visit) {
    for (UnexpectedMessages* messages : {&unexpected_, &deferred_}) {
      for (const UnexpectedNode& unexpected : messages->arrivals()) {
        if (!visit(static_cast<const UnexpectedMessage&>(unexpected))) return;
      }
    }
  }

  Count posted_receives();
  Count unexpected_messages() {
    return static_cast<Count>(unexpected_.arrivals().count() + deferred_.arrivals().count());
  }
  Count unexpected_bytes();
  Count ever_unexpected() const { return ever_unexpected_; }
  void set_watcher(UnexpectedWatcher* watcher) { watcher_ = watcher; }
  void set_note_reader(NoteReader& reader) { note_reader_ = &reader; }

  /// Counts the receives that have got their message.
  Count completed() const { return completed_; }

  bool expects_several() const { return posted_.has_several(); }
  bool expects_more() const { return !posted_.empty() || !idle(); }
  /// True when no matched message is still arriving.
  bool idle() const { return arriving_ == 0; }
  /// Whether anything but an unexpected message may point to a peer.
  bool refers_to_peers() const {
    return !idle() || !abandoned_.empty() || barriers_.has_peers_ahead();
  }
  /// While it is set the program posts no more receives, so abandoned messages can go.
  void set_finalizing(bool finalizing);

 private:
  struct Abandonment {
    Peer* peer;
    Envelope envelope;
    RequestId send;
  };

  /// A message that comes in pieces from a sender that may leave MPI; see takeover.cpp.
  struct Pipeline {
    RequestId receive;
    RequestId send;
    transport::Source source;
    shm::Position packets_seen = 0;  ///< From the sender, at the last look.
    Count taken_bytes = 0;           ///< Since then.
    Count still_looks = 0;           ///< In a row, that found that number.
  };

  UnexpectedMessage* find_unexpected(const Envelope& wanted, Probe kind) {
    auto* unexpected = static_cast<UnexpectedMessage*>(unexpected_.find(wanted));
    if (unexpected == nullptr || unexpected->message.ticket == Ticket::none) return unexpected;
    return skip_cancelled(unexpected, wanted, kind);
  }
  void search_and_start(ReceiveRequest& receive);
  Outcome on_envelope(const Envelope& envelope, const Announcement& message,
                      const SendBuffer& piece, bool may_buffer);
  bool claim(PostedNode& posted, const Announcement& message);
  void match_unexpected(ReceiveRequest& receive, UnexpectedMessage& unexpected);
  void buffer(UnexpectedMessages& place, const Envelope& envelope, const Announcement& message,
              const SendBuffer& piece);
  void on_marker(const Peer& peer, const header::BarrierMarker& marker);
  bool must_defer(const Envelope& envelope, const Peer& peer);
  void release_deferred_for(const ReceiveRequest& receive);
  const UnexpectedMessage* wanted_deferred(const Envelope* probed);
  [[gnu::cold]] void on_note(const Announcement& message, const SendBuffer& piece);
  void on_late_eager(Peer& peer, const header::LateEager& late, const SendBuffer& piece);
  Outcome on_crated(Peer& peer, const Packet& packet, bool may_buffer);
  static Count store_staged(ReceiveRequest& receive, Peer& peer,
                            std::span<const StagedPiece> pieces);
  void watch_pipeline(const ReceiveRequest& receive, const Announcement& message);
  void drop_finished_pipelines();
  ReceiveRequest* pipeline_of(const Peer& peer, RequestId send);
  bool take_over(Pipeline& pipeline, ReceiveRequest& receive);
  void on_next(Peer& peer, Count offset, const SendBuffer& piece);
  void on_data(const header::Data& data, const SendBuffer& piece);
  void on_written(const header::Written& written);
  [[gnu::cold]] void on_failure(Peer& peer);
  void on_cancel(Peer& peer, const Envelope& envelope, const header::Cancel& cancel);
  void on_abandon(const Abandonment& abandonment);
  UnexpectedMessage* skip_cancelled(UnexpectedMessage* unexpected, const Envelope& wanted,
                                    Probe kind);
  void drop_cancelled(UnexpectedMessage& unexpected);
  void repay(const Announcement& message) {
    if (message.is_charged()) repay(*message.peer, message.eager_bytes);
  }
  void match(ReceiveRequest& receive, const Envelope& envelope, const Announcement& message,
             const SendBuffer& arrived, std::span<const StagedPiece> staged = {});
  Count fetch(ReceiveRequest& receive, const Announcement& message);
  void clear_to_send(ReceiveRequest& receive, const Announcement& message, platform::Method method,
                     Count bytes);
  static void store(ReceiveRequest& receive, Count offset, const SendBuffer& piece);
  void account(ReceiveRequest& receive, Count delivered);
  void fail_receive(ReceiveRequest& receive);
  void return_credit(Peer& peer);
  void on_credit_request(Peer& peer);
  void lend_credit(Peer& peer);
  void hold(const Announcement& message);

  PeerTable& peers_;
  Sender& sender_;
  Pool& pool_;
  PostedReceives posted_;
  bool is_deferring_ = false;
  bool watches_pipelines_ = false;
  bool may_want_deferred_ = false;  ///< False if no posted receive matches a deferred message.
  UnexpectedMessages unexpected_;
  Count arriving_ = 0;
  Count completed_ = 0;
  Count ever_unexpected_ = 0;
  UnexpectedWatcher* watcher_ = nullptr;
  NoteReader* note_reader_ = nullptr;
  bool finalizing_ = false;
  std::vector<Abandonment> abandoned_;  ///< They wait for `finalizing_`.
  BarrierOrder& barriers_;
  UnexpectedMessages deferred_;
  RequestTable<ReceiveRequest> receives_;
  CreditPool credit_pool_{peers_.settings().unexpected_limit};
  std::list<Pipeline> pipelines_;
  platform::Nanoseconds next_look_ = 0;
};

}  // namespace tutti::message
