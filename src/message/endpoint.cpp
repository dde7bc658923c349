#include "message/endpoint.hpp"

namespace tutti::message {
namespace {

platform::Platform without_network(platform::Platform platform) {
  platform.network = nullptr;
  return platform;
}

}  // namespace

SendRequest::SendRequest(Endpoint& endpoint, const Route& route, const SendBuffer& data,
                         SendOptions options)
    : Pooled(endpoint.pool()), endpoint_(endpoint), route_(route), data_(data), options_(options) {
  keep_layout(data.layout);
}

void SendRequest::launch() {
  if (options_.mode == SendMode::standard && endpoint_.try_send(route_, data_)) {
    return complete_at_once();
  }
  endpoint_.launch(*this);
}

void SendRequest::cancel() {
  endpoint_.sender_.cancel(*this);
  endpoint_.progress_.notify_threads();
}

// In any other stage it moves as soon as the peer polls.
void SendRequest::explain(Standstill& standstill) const {
  if (stage_ != Stage::unmatched) return standstill.add_service("a transfer that is under way");
  const bool is_synchronous = options_.mode == SendMode::synchronous;
  standstill.wants.push_back(
      {is_synchronous ? Want::Kind::synchronous_send : Want::Kind::standard_send, route_});
}

ReceiveRequest::ReceiveRequest(Endpoint& endpoint, const Route& route, const ReceiveBuffer& buffer)
    : Pooled(endpoint.pool()), endpoint_(endpoint) {
  reuse(route, buffer);
}

void ReceiveRequest::launch() { endpoint_.launch(*this); }

void ReceiveRequest::cancel() {
  endpoint_.receiver_.cancel(*this);
  endpoint_.progress_.notify_threads();
}

void ReceiveRequest::explain(Standstill& standstill) const {
  if (!linked()) return standstill.add_service("a transfer that is under way");
  standstill.wants.push_back({Want::Kind::receive, route()});
}

Endpoint::Endpoint(const platform::Platform& platform, Settings settings)
    : platform_(platform),
      settings_(std::move(settings)),
      peers_(platform_, settings_, pool_),
      barriers_(pool_, platform_.clock),
      sender_(pool_, settings_),
      receiver_(peers_, sender_, barriers_, pool_),
      progress_(platform_, peers_, sender_, receiver_) {
  if (platform_.network != nullptr) set_network(*platform_.network);
}

Endpoint::Endpoint(Endpoint& first, int index)
    : platform_(without_network(first.platform_)),
      settings_(first.settings_),
      peers_(first.peers_, index, platform_, pool_),
      barriers_(pool_, platform_.clock),
      sender_(pool_, settings_),
      receiver_(peers_, sender_, barriers_, pool_),
      progress_(platform_, peers_, sender_, receiver_) {
  TUTTI_ASSERT(index > 0);
}

Endpoint::~Endpoint() {
  if (peers_.network() != nullptr) peers_.network()->set_destinations(nullptr);
}

void Endpoint::set_network(platform::Transport& network) {
  peers_.set_network(network);
  network.set_destinations(&receiver_);
}

Ref<Request> Endpoint::send_or_start(const Route& route, const SendBuffer& data,
                                     SendOptions options) {
  if (route.peer.rank == no_process) return {};
  Peer& peer = peers_[route.peer];
  const std::optional<Cork> with_markers = send_markers(peer, route.envelope);
  if (send_at_once(peer, route.envelope, data, options)) return {};
  const Ref<SendRequest> send = pool_.create<SendRequest>(*this, route, data, options);
  sender_.start(*send, peer);
  return send;
}

void Endpoint::launch(SendRequest& send) {
  if (send.route_.peer.rank != no_process) {
    Peer& peer = peers_[send.route_.peer];
    const std::optional<Cork> with_markers = send_markers(peer, send.route_.envelope);
    if (!send_at_once(peer, send.route_.envelope, send.data_, send.options_)) {
      sender_.start(send, peer);
      return;
    }
  }
  send.complete_at_once();
}

/// If any have to precede the message, the result has them leave together with it.
inline std::optional<Cork> Endpoint::send_markers(Peer& peer, const Envelope& envelope) {
  if (!barriers_.owes_markers(peer) || !is_point_to_point(envelope.context)) [[likely]] {
    return std::nullopt;
  }
  progress_.cork();
  barriers_.send_markers(peer, [&](const BarrierMarker& name) { sender_.send_marker(peer, name); });
  return std::optional<Cork>(std::in_place, progress_);
}

bool Endpoint::send_at_once(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                            SendOptions options) {
  progress_.expect(peer.connection.presence());
  if (sender_.short_of_credit(peer, data.bytes)) [[unlikely]] {
    // A rank that only sends has not seen the credit that came back. Looking for it on a network is
    // a system call, and there is no hurry if the data follows when it is found.
    constexpr unsigned sends_per_look = 64;
    if (options.attended || peer.uncredited_sends.empty() || ++shortages_ % sends_per_look == 0) {
      progress_.catch_up(peer);
    }
  }
  return options.mode == SendMode::standard &&
         (Sender::try_send_tiny(peer, envelope, data, options.label) ||
          (data.bytes > transport::Connection::smallest_in_large_crate && !options.attended &&
           sender_.try_send_in_crate(peer, envelope, data, options.label)) ||
          sender_.try_send_whole(peer, envelope, data, options.label));
}

void Endpoint::send(const Route& route, const SendBuffer& data, SendMode mode) {
  const Ref<Request> send = send_or_start(route, data, {.mode = mode, .attended = true});
  if (send) wait_for_send(*send);
  progress_.keep_moving();
}

void Endpoint::wait_for_send(const Request& send) {
  wait(send);
  if (send.status().error != ErrorClass::success) [[unlikely]] {
    fail(send.status().error, "{}", send.failure());
  }
}

bool Endpoint::try_send_whole(Peer& peer, Envelope envelope, const std::byte* address, Count bytes,
                              const datatype::Datatype* layout) {
  // A longer message may be better in pieces, depending on whether the caller waits.
  constexpr Count crate_bytes = transport::Connection::smallest_in_large_crate;
  if (bytes > crate_bytes) [[unlikely]] {
    return bytes <= 2 * crate_bytes &&
           sender_.try_send_in_crate(peer, envelope, {address, bytes, layout}, 0);
  }
  return peer.connection.shares_memory() &&
         sender_.try_send_whole(peer, envelope, {address, bytes, layout}, 0);
}

Ref<Request> Endpoint::start_receive(const Route& route, const ReceiveBuffer& buffer) {
  auto* receive = pool_.create<ReceiveRequest>(*this, route, buffer);
  Ref<Request> request = receive;
  launch(*receive);
  return request;
}

Ref<Request> Endpoint::start_receive(MatchedMessage& message, const ReceiveBuffer& buffer) {
  TUTTI_ASSERT(message.unexpected_ != nullptr);
  auto* receive = pool_.create<ReceiveRequest>(*this, Route{}, buffer);
  Ref<Request> request = receive;
  receiver_.start_matched(*receive, *std::exchange(message.unexpected_, nullptr));
  return request;
}

Status Endpoint::receive(const Route& route, const ReceiveBuffer& buffer) {
  Peer* peer = peers_.find_quickly(route.peer);
  if (peer != nullptr && peer->connection.has_inbound_ring() &&
      receiver_.nothing_precedes(route.envelope)) {
    const Packet* packet = peer->connection.peek();
    if (packet == nullptr) packet = progress_.watch(*peer, route.envelope);
    if (packet != nullptr && is_whole_match(*packet, route.envelope, buffer)) {
      return receive_from_ring(*peer, *packet, buffer);
    }
    if (packet != nullptr && packet->kind == platform::PacketKind::crated) {
      if (const auto status = try_receive_crated(*peer, *packet, route.envelope, buffer))
        return *status;
    }
  }
  const Ref<Request> receive = start_receive(route, buffer);
  wait(*receive);
  return receive->status();
}

Ref<Request> Endpoint::prepare_send(const Route& route, const SendBuffer& data, SendMode mode) {
  Ref<Request> send = pool_.create<SendRequest>(*this, route, data, SendOptions{mode});
  send->set_persistent();
  return send;
}

Ref<Request> Endpoint::prepare_receive(const Route& route, const ReceiveBuffer& buffer) {
  Ref<Request> receive = pool_.create<ReceiveRequest>(*this, route, buffer);
  receive->set_persistent();
  return receive;
}

std::optional<Probed> Endpoint::try_probe(const Route& route, Probe kind) {
  if (route.peer.rank == no_process) return Probed{Status::from_no_process(), {}};
  UnexpectedMessage* unexpected = nullptr;
  if (!progress_.test(
          [&] { return (unexpected = receiver_.probe(route.envelope, kind)) != nullptr; },
          awaiting_message(route), &route.envelope)) {
    return {};
  }
  return claim_probed(*unexpected, kind);
}

Probed Endpoint::probe(const Route& route, Probe kind) {
  if (route.peer.rank == no_process) return {Status::from_no_process(), {}};
  progress_.expect(route.peer);
  UnexpectedMessage* unexpected = nullptr;
  const auto is_found = [&] {
    do {
      unexpected = receiver_.probe(route.envelope, kind);
    } while (unexpected == nullptr && receiver_.is_deferring() &&
             receiver_.release_wanted(&route.envelope));
    return unexpected != nullptr;
  };
  progress_.wait_until(is_found, awaiting_message(route));
  return claim_probed(*unexpected, kind);
}

Probed Endpoint::claim_probed(UnexpectedMessage& unexpected, Probe kind) {
  Probed probed{{unexpected.key.source, unexpected.key.tag, unexpected.message.bytes,
                 unexpected.message.bytes},
                {}};
  if (kind == Probe::match) {
    probed.message = pool_.create<MatchedMessage>(pool_, receiver_, unexpected);
    receiver_.take(unexpected);
  }
  return probed;
}

void Endpoint::flush() {
  receiver_.release_deferred();
  while (progress_.poll()) {
  }
  progress_.wait_until(
      [&] { return sender_.idle() && receiver_.idle() && peers_.inbox().is_empty(); },
      [this](Standstill& standstill) { explain_sends(standstill); });
}

void Endpoint::abandon_unmatched() {
  receiver_.set_finalizing(true);
  progress_.wait_until([&] { return !sender_.has_backlog(); },
                       [this](Standstill& standstill) { explain_sends(standstill); });
  sender_.abandon_unmatched(platform().bootstrap.job().self.job);
}

std::vector<Route> Endpoint::unmatched_routes() {
  std::vector<Route> routes = receiver_.posted_routes();
  sender_.for_each_unmatched([&](const SendRequest& send) { routes.push_back(send.route_); });
  return routes;
}

void Endpoint::explain_sends(Standstill& standstill) {
  sender_.for_each_unmatched([&](const SendRequest& send) { standstill.add(send); });
}

Count Endpoint::measure(Figure figure) {
  const auto packets = [&](auto count) {
    shm::Position sum = 0;
    for (const auto& peer : peers_.all()) sum += (peer->connection.*count)();
    return static_cast<Count>(sum);
  };
  switch (figure) {
    case Figure::unexpected_messages: return receiver_.unexpected_messages();
    case Figure::unexpected_bytes: return receiver_.unexpected_bytes();
    case Figure::posted_receives: return receiver_.posted_receives();
    case Figure::running_sends: return sender_.running();
    case Figure::peers: return peers_.size();
    case Figure::messages_ever_unexpected: return receiver_.ever_unexpected();
    case Figure::rendezvous_messages: return sender_.rendezvous_messages();
    case Figure::rendezvous_bytes: return sender_.rendezvous_bytes();
    case Figure::ring_packets_sent: return packets(&transport::Connection::packets_sent);
    case Figure::ring_packets_received: break;
  }
  return packets(&transport::Connection::packets_received);
}

void Endpoint::take_leave() {
  receiver_.set_finalizing(false);
  progress_.stop_serving();
  platform::Transport* network = peers_.network();
  if (network == nullptr) return;
  network->take_leave();
  progress_.wait_until([&] { return network->settled(); });
}

}  // namespace tutti::message
