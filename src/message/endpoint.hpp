#pragma once

#include <algorithm>
#include <optional>

#include "message/progress.hpp"

namespace tutti::message {

/// A message that a matched probe has set aside.
class MatchedMessage final : public Pooled<MatchedMessage, Object> {
 public:
  MatchedMessage(Pool& pool, Receiver& receiver, UnexpectedMessage& unexpected)
      : Pooled(pool), receiver_(receiver), unexpected_(&unexpected) {}
  MatchedMessage(const MatchedMessage&) = delete;
  MatchedMessage& operator=(const MatchedMessage&) = delete;
  ~MatchedMessage() override {
    if (unexpected_ != nullptr) receiver_.discard(*unexpected_);
  }

  const UnexpectedMessage& unexpected() const { return *unexpected_; }
  Route route() const { return {unexpected_->message.peer->id(), unexpected_->key}; }

  /// The communicator, as for a Request.
  const Object* owner() const { return owner_.get(); }
  void set_owner(const Object& owner) { owner_ = &owner; }

 private:
  friend class Endpoint;

  Receiver& receiver_;
  UnexpectedMessage* unexpected_;
  Ref<const Object> owner_;
};

/// What a probe found.
struct Probed {
  Status status;
  Ref<MatchedMessage> message;  ///< From a matched probe; null for MPI_PROC_NULL.
};

/// A rank's point-to-point messaging. Every function takes a Route to MPI_PROC_NULL, and requests
/// keep their datatypes alive. A truncated receive does not throw: it sets `Status::error`.
///
/// It outlives every request, and all that was made from its pool.
class alignas(2 * cache_line) Endpoint {
 public:
  Endpoint(const platform::Platform& platform, Settings settings);
  /// Another of the rank's endpoints, with an index from 1 below NodeMemory::most_endpoints. It has
  /// no network, and talks to the endpoints with that index on the node, whether or not they exist
  /// yet. It shares nothing that is written with `first` but the doorbell, and ends before it.
  Endpoint(Endpoint& first, int index);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  /// For a rank that had none at its start.
  void set_network(platform::Transport& network);

  int index() const { return peers_.endpoint_index(); }
  const platform::Platform& platform() const { return platform_; }
  const Settings& settings() const { return settings_; }
  Pool& pool() { return pool_; }
  PeerTable& peers() { return peers_; }
  Progress& progress() { return progress_; }
  EndpointLock& lock() { return progress_.lock(); }
  BarrierOrder& barriers() { return barriers_; }
  bool has_backlog() const { return sender_.has_backlog(); }

  void send(const Route& route, const SendBuffer& data, SendMode mode = SendMode::standard);
  Status receive(const Route& route, const ReceiveBuffer& buffer);
  /// The short way for a receive whose message is on its source's ring, or comes very soon. Gives
  /// the status to `store`, or returns false with nothing done.
  template <class Store>
  [[gnu::always_inline]] bool try_receive(const Route& route, const ReceiveBuffer& buffer,
                                          Store store) {
    if (!receiver_.has_nothing_waiting()) return false;
    Peer* peer = route.peer.rank != any_source ? peers_.find_quickly(route.peer)
                                               : progress_.watch_all_briefly();
    if (peer == nullptr || !peer->connection.has_inbound_ring()) return false;
    const platform::Packet* packet = peer->connection.peek();
    if (packet == nullptr) packet = progress_.watch_briefly(*peer);
    if (packet == nullptr || !is_whole_match(*packet, route.envelope, buffer)) return false;
    store(receive_from_ring(*peer, *packet, buffer));
    return true;
  }

  /// MPI_Sendrecv.
  Status exchange(const Route& to, const SendBuffer& data, const Route& from,
                  const ReceiveBuffer& buffer, SendMode mode = SendMode::standard);
  /// MPI_Sendrecv_replace.
  Status exchange_in_place(const Route& to, const Route& from, const ReceiveBuffer& buffer,
                           SendMode mode = SendMode::standard);

  /// The short way for a standard-mode message that fits one packet of a ring. False, with nothing
  /// done, if anything is in the way.
  [[gnu::always_inline]] bool try_send(const Route& route, const SendBuffer& data) {
    Peer* peer = peers_.find_quickly(route.peer);
    if (peer == nullptr || barriers_.owes_markers(*peer) || data.skipped != 0) return false;
    return Sender::try_send_tiny(*peer, route.envelope, data, 0) ||
           try_send_whole(*peer, route.envelope, data.address, data.bytes, data.layout);
  }
  Ref<Request> start_send(const Route& route, const SendBuffer& data,
                          SendMode mode = SendMode::standard) {
    Ref<Request> request = send_or_start(route, data, {mode});
    return request ? request : finished_request();
  }
  /// As `start_send`, but returns null if the message has gone already.
  Ref<Request> send_or_start(const Route& route, const SendBuffer& data, SendOptions options);
  Ref<Request> start_receive(const Route& route, const ReceiveBuffer& buffer);
  /// Starts a receive that is new, persistent, or has been given to `reuse`.
  [[gnu::always_inline]] void launch(ReceiveRequest& receive) {
    if (receive.source_.rank == no_process) [[unlikely]] {
      receive.outcome() = Status::from_no_process();
      return receive.complete_at_once();
    }
    post(receive);
  }
  /// The same, if it is not from MPI_PROC_NULL.
  [[gnu::always_inline]] void post(ReceiveRequest& receive) {
    progress_.expect(receive.source_);
    receiver_.start(receive);
  }
  Ref<Request> start_exchange(const Route& to, const SendBuffer& data, const Route& from,
                              const ReceiveBuffer& buffer, SendMode mode = SendMode::standard);
  Ref<Request> start_exchange_in_place(const Route& to, const Route& from,
                                       const ReceiveBuffer& buffer,
                                       SendMode mode = SendMode::standard);
  Ref<Request> finished_request() { return pool_.create<FinishedRequest>(pool_); }

  /// Inactive persistent requests.
  Ref<Request> prepare_send(const Route& route, const SendBuffer& data, SendMode mode);
  Ref<Request> prepare_receive(const Route& route, const ReceiveBuffer& buffer);

  using Probe = Receiver::Probe;
  std::optional<Probed> try_probe(const Route& route, Probe kind);
  Probed probe(const Route& route, Probe kind);
  /// MPI_Imrecv. A message is received once.
  Ref<Request> start_receive(MatchedMessage& message, const ReceiveBuffer& buffer);

  /// For several requests, use `progress().wait_until` and `progress().test`.
  void wait(const Request& request) {
    progress_.wait_until([&] { return request.done(); },
                         [&](Standstill& standstill) { standstill.add(request); });
  }
  bool test(const Request& request) {
    return progress_.test([&] { return request.done(); },
                          [&](Standstill& standstill) { standstill.add(request); });
  }

  /// Handles what has arrived, and waits until every send has completed, every matched message has
  /// arrived and every reply has left. MPI_Finalize calls it before its barrier, for freed
  /// requests, and again after it.
  void flush();
  /// From here to `take_leave`, a message between two such ranks that is not matched is dropped.
  void abandon_unmatched();
  /// Of the receives and then the sends that wait for their match.
  std::vector<Route> unmatched_routes();
  /// Adds the sends that wait for their receive.
  void explain_sends(Standstill& standstill);
  /// Whether a message that has been matched is still arriving.
  bool is_receiving() const { return !receiver_.idle(); }
  /// Follows the last `flush` before the process may exit.
  void take_leave();

  /// The figures about queues take time in proportion to their length.
  Count measure(Figure figure);
  void set_note_reader(NoteReader& reader) { receiver_.set_note_reader(reader); }
  /// As Receiver::for_each_unexpected.
  template <class Visit>
  void for_each_unexpected(Visit visit) {
    receiver_.for_each_unexpected(visit);
  }
  void set_watcher(UnexpectedWatcher* watcher) { receiver_.set_watcher(watcher); }

 private:
  friend class SendRequest;
  friend class ReceiveRequest;

  static bool is_whole_match(const platform::Packet& packet, const Envelope& wanted,
                             const ReceiveBuffer& buffer) {
    // The ring implies the source.
    return packet.kind == platform::PacketKind::eager &&
           packet.envelope.context == wanted.context &&
           (packet.envelope.tag == wanted.tag || wanted.tag == any_tag) &&
           packet.length <= buffer.bytes;
  }

  [[gnu::always_inline]] Status receive_from_ring(Peer& peer, const platform::Packet& packet,
                                                  const ReceiveBuffer& buffer) {
    // Equal to the length, but with a bound that the compiler can see.
    const Count bytes = std::min<Count>(packet.length, buffer.bytes);
    const Status status{.source = packet.envelope.source,
                        .tag = packet.envelope.tag,
                        .bytes = bytes,
                        .message_bytes = bytes,
                        .note = peer.note};
    receiver_.copy_from_ring(peer, packet, buffer, bytes);
    peer.connection.expect_reply();
    peer.connection.consume_eager(bytes);
    receiver_.repay(peer, bytes);
    progress_.keep_moving(&peer);
    return status;
  }

  /// The same for a packet in a large crate, if it is a whole message that matches.
  std::optional<Status> try_receive_crated(Peer& peer, const platform::Packet& packet,
                                           const Envelope& wanted, const ReceiveBuffer& buffer);

  /// Its arguments fit in registers.
  bool try_send_whole(Peer& peer, Envelope envelope, const std::byte* address, Count bytes,
                      const datatype::Datatype* layout);
  void wait_for_send(const Request& send);
  bool send_at_once(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                    SendOptions options);
  std::optional<Cork> send_markers(Peer& peer, const Envelope& envelope);
  void launch(SendRequest& send);
  Probed claim_probed(UnexpectedMessage& unexpected, Probe kind);

  const platform::Platform platform_;
  const Settings settings_;
  Pool pool_;
  PeerTable peers_;
  BarrierOrder barriers_;
  Sender sender_;
  Receiver receiver_;
  Progress progress_;
  unsigned shortages_ = 0;
};

}  // namespace tutti::message
