#include "message/receiver.hpp"

#include <algorithm>

namespace tutti::message {

using platform::PacketKind;

namespace {

Announcement announcement_in(const Packet& packet, const std::byte* payload, Peer& peer) {
  Announcement message{.peer = &peer,
                       .bytes = packet.length,
                       .eager_bytes = packet.length,
                       .note = peer.note,
                       .label = packet.label,
                       .is_folded = payload == nullptr && packet.length > 0};
  if (packet.kind == PacketKind::eager_first) {
    const auto first = packet.as<header::EagerFirst>();
    message.bytes = message.eager_bytes = first.bytes;
    message.send = first.send;
    message.ticket = first.ticket;
  } else if (packet.kind == PacketKind::request_to_send) {
    const auto proposal = packet.as<header::RequestToSend>();
    message.bytes = proposal.bytes;
    message.eager_bytes = proposal.eager_bytes;
    message.send = proposal.send;
    message.ticket = proposal.ticket;
    message.is_rendezvous = true;
    message.is_staged = proposal.eager_bytes > 0 && peer.connection.shares_memory();
    message.lacks_credit = proposal.lacks_credit;
    message.source = {proposal.address, proposal.key, proposal.method, proposal.attended};
  }
  return message;
}

}  // namespace

Receiver::Receiver(PeerTable& peers, Sender& sender, BarrierOrder& barriers, Pool& pool)
    : peers_(peers),
      sender_(sender),
      pool_(pool),
      unexpected_(pool),
      barriers_(barriers),
      deferred_(pool) {}

Receiver::~Receiver() {
  for (UnexpectedMessages* messages : {&unexpected_, &deferred_}) {
    while (!messages->empty()) {
      auto& unexpected = static_cast<UnexpectedMessage&>(messages->oldest());
      messages->remove(unexpected);
      discard(unexpected);
    }
  }
  while (!posted_.empty()) {
    for (EnvelopeNode* node : posted_.heads()) cancel(static_cast<ReceiveRequest&>(*node));
  }
}

void Receiver::search_and_start(ReceiveRequest& receive) {
  if (is_deferring_) [[unlikely]] {
    release_deferred_for(receive);
  }
  if (UnexpectedMessage* unexpected = find_unexpected(receive.key, Probe::match)) {
    take(*unexpected);
    start_matched(receive, *unexpected);
    return;
  }
  posted_.add(receive);
  receive.begin();
}

void Receiver::start_matched(ReceiveRequest& receive, UnexpectedMessage& unexpected) {
  receive.begin();
  match_unexpected(receive, unexpected);
}

/// For a receive that is running, and not posted.
void Receiver::match_unexpected(ReceiveRequest& receive, UnexpectedMessage& unexpected) {
  if (unexpected.is_cut_short) [[unlikely]] {
    receive.outcome() = {.source = unexpected.key.source,
                         .tag = unexpected.key.tag,
                         .error = ErrorClass::proc_aborted};
    receive.complete();
  } else if (unexpected.message.is_staged) {
    match(receive, unexpected.key, unexpected.message, {},
          {unexpected.staged_pieces(), unexpected.staged_count});
  } else {
    match(receive, unexpected.key, unexpected.message,
          SendBuffer::raw(unexpected.message.is_folded ? nullptr : unexpected.payload(),
                          unexpected.arrived));
  }
  discard(unexpected);
}

void Receiver::cancel(ReceiveRequest& receive) {
  if (!receive.linked()) return;
  posted_.remove(receive);
  receive.outcome() = {.cancelled = true};
  receive.forget_spares();
  receive.complete();
}

void Receiver::discard(UnexpectedMessage& unexpected) {
  Peer& peer = *unexpected.message.peer;
  --peer.unexpected_messages;
  if (peer.buffering == &unexpected) peer.buffering = nullptr;
  unexpected.stop_waiting_for_credit();
  if (unexpected.message.is_charged()) {
    peer.owed -= credit_pool_.release(peer.account, charge_for(unexpected.message.eager_bytes));
  }
  for (const StagedPiece& piece : std::span(unexpected.staged_pieces(), unexpected.staged_count)) {
    peer.connection.large_crates().keep(piece.crate);
  }
  if (unexpected.late_payload != nullptr) {
    pool_.deallocate(unexpected.late_payload,
                     static_cast<std::size_t>(std::exchange(unexpected.message.eager_bytes, 0)));
  }
  pool_.deallocate(&unexpected, UnexpectedMessage::size_for(unexpected.message));
}

Receiver::Outcome Receiver::on_packet(Peer& peer, const Packet& packet, const std::byte* payload,
                                      bool may_buffer) {
  const SendBuffer piece = SendBuffer::raw(payload, packet.length);
  switch (packet.kind) {
    case PacketKind::eager:
    case PacketKind::eager_first:
    case PacketKind::request_to_send:
      return on_envelope(packet.envelope, announcement_in(packet, payload, peer), piece,
                         may_buffer);
    case PacketKind::crated: return on_crated(peer, packet, may_buffer);
    case PacketKind::eager_next: on_next(peer, packet.as<header::EagerNext>().offset, piece); break;
    case PacketKind::late_eager: on_late_eager(peer, packet.as<header::LateEager>(), piece); break;
    case PacketKind::data: on_data(packet.as<header::Data>(), piece); break;
    case PacketKind::written: on_written(packet.as<header::Written>()); break;
    case PacketKind::cancel: on_cancel(peer, packet.envelope, packet.as<header::Cancel>()); break;
    case PacketKind::abandon:
      on_abandon({&peer, packet.envelope, packet.as<header::Abandon>().send});
      break;
    case PacketKind::barrier_marker:
      on_marker(peer, packet.as<header::BarrierMarker>());
      return Outcome::buffered;  // It ends no wait, so the caller goes on to the message behind it.
    case PacketKind::credit_request: on_credit_request(peer); break;
    case PacketKind::peer_failed: on_failure(peer); break;
    default: sender_.on_reply(peer, packet);
  }
  return Outcome::handled;
}

Receiver::Outcome Receiver::on_envelope(const Envelope& envelope, const Announcement& message,
                                        const SendBuffer& piece, bool may_buffer) {
  const bool is_deferred = is_deferring_ && must_defer(envelope, *message.peer);
  if (PostedNode* posted = is_deferred ? nullptr : posted_.find(envelope)) {
    if (claim(*posted, message))
      match(static_cast<ReceiveRequest&>(*posted), envelope, message, piece);
    return Outcome::handled;
  }
  if (!may_buffer) return Outcome::left;
  if (envelope.context == note_context) [[unlikely]] {
    on_note(message, piece);
  } else {
    buffer(is_deferred ? deferred_ : unexpected_, envelope, message, piece);
  }
  return Outcome::buffered;
}

/// False if the sender has cancelled the message, and the receive then stays posted.
bool Receiver::claim(PostedNode& posted, const Announcement& message) {
  if (message.ticket != Ticket::none && !message.peer->connection.try_match(message.ticket)) {
    repay(message);
    return false;
  }
  posted_.remove(posted);
  return true;
}

void Receiver::buffer(UnexpectedMessages& place, const Envelope& envelope,
                      const Announcement& message, const SendBuffer& piece) {
  auto* unexpected = new (pool_.allocate(UnexpectedMessage::size_for(message))) UnexpectedMessage;
  unexpected->key = envelope;
  unexpected->message = message;
  unexpected->arrived = piece.bytes;
  ++message.peer->unexpected_messages;
  if (!message.is_folded) datatype::pack(piece, unexpected->payload());
  if (piece.bytes < message.eager_bytes) message.peer->buffering = unexpected;
  if (message.lacks_credit) message.peer->uncredited_arrivals.push_back(*unexpected);
  hold(message);
  place.add(*unexpected);
  ++ever_unexpected_;
  if (watcher_ != nullptr) watcher_->on_unexpected(envelope, message.bytes);
}

// A request to send that lacked credit asks for more.
inline void Receiver::hold(const Announcement& message) {
  Peer& peer = *message.peer;
  if (message.is_charged()) credit_pool_.hold(peer.account, charge_for(message.eager_bytes));
  if (!peer.uncredited_arrivals.empty()) [[unlikely]] {
    lend_credit(peer);
  }
}

void Receiver::on_note(const Announcement& message, const SendBuffer& piece) {
  static_assert(max_note_bytes <= platform::Transport::largest_unsplit);
  Peer& peer = *message.peer;
  const std::string_view note(reinterpret_cast<const char*>(piece.address), piece.bytes);
  if (note_reader_ != nullptr) peer.note = note_reader_->read(peer.id(), note);
  if (message.send != RequestId::none) sender_.reply(peer, header::Finished{message.send});
  repay(message);
}

// Data

void Receiver::match(ReceiveRequest& receive, const Envelope& envelope, const Announcement& message,
                     const SendBuffer& arrived, std::span<const StagedPiece> staged) {
  Status& status = receive.outcome();
  status.source = envelope.source;
  status.tag = envelope.tag;
  status.bytes = std::min(message.bytes, receive.buffer_.bytes);
  status.message_bytes = message.bytes;
  status.label = message.label;
  status.note = message.note;
  if (status.bytes < message.bytes) status.error = ErrorClass::truncate;
  ++arriving_;
  Peer& peer = *message.peer;
  receive.missing_ = message.eager_bytes;
  if (message.is_rendezvous) {
    receive.missing_ += fetch(receive, message);
  } else if (message.send != RequestId::none) {
    sender_.reply(peer, header::Finished{message.send});
  }
  store(receive, 0, arrived);
  const Count stored = staged.empty() ? arrived.bytes : store_staged(receive, peer, staged);
  repay(message);
  if (stored < message.eager_bytes) {
    peer.filling = &receive;
    peer.eager_end = message.eager_bytes;
  }
  account(receive, stored);
}

/// Makes an eager message of the rendezvous, if that is still waiting for its receive.
void Receiver::on_late_eager(Peer& peer, const header::LateEager& late, const SendBuffer& piece) {
  auto& waiting = peer.uncredited_arrivals;
  auto* unexpected = waiting.empty() ? nullptr : &static_cast<UnexpectedMessage&>(waiting.front());
  if (unexpected == nullptr || unexpected->message.send != late.send) {
    if (const ReceiveRequest* receive = pipeline_of(peer, late.send))
      on_data({receive->id_}, piece);
    return repay(peer, late.bytes);
  }
  unexpected->stop_waiting_for_credit();
  if (Ticket& ticket = unexpected->message.ticket; ticket != Ticket::none) {
    if (!peer.connection.try_match(ticket)) return repay(peer, late.bytes);
    ticket = Ticket::none;
  }
  if (late.bytes > 0) {
    unexpected->late_payload =
        static_cast<std::byte*>(pool_.allocate(static_cast<std::size_t>(late.bytes)));
    peer.buffering = unexpected;
  }
  Announcement& message = unexpected->message;
  message.is_rendezvous = false;
  message.eager_bytes = late.bytes;
  sender_.reply(peer, header::Finished{std::exchange(message.send, RequestId::none), late.bytes});
  hold(message);
  on_next(peer, 0, piece);
}

void Receiver::on_next(Peer& peer, Count offset, const SendBuffer& piece) {
  if (ReceiveRequest* receive = peer.filling) {
    store(*receive, offset, piece);
    if (offset + piece.bytes == peer.eager_end) peer.filling = nullptr;
    account(*receive, piece.bytes);
  } else if (UnexpectedMessage* unexpected = peer.buffering) {
    if (!unexpected->message.is_folded && piece.address != nullptr &&
        piece.address != unexpected->payload() + offset)
      datatype::pack(piece, unexpected->payload() + offset);
    unexpected->arrived += piece.bytes;
    if (unexpected->arrived == unexpected->message.eager_bytes) peer.buffering = nullptr;
  }
}

/// Drops what lies beyond a buffer that is too short.
void Receiver::store(ReceiveRequest& receive, Count offset, const SendBuffer& piece) {
  const ReceiveBuffer& buffer = receive.buffer_;
  const Count length = std::min(piece.bytes, buffer.bytes - offset);
  if (length <= 0 || piece.address == nullptr ||
      (buffer.contiguous() && piece.address == buffer.address + offset))
    return;
  if (length <= cache_line && buffer.contiguous()) {
    shm::copy_tiny(buffer.address + offset, piece.address, length);
  } else {
    transport::read_shared(piece.address, buffer.window(offset, length));
  }
}

void Receiver::account(ReceiveRequest& receive, Count delivered) {
  receive.missing_ -= delivered;
  if (receive.missing_ > 0) return;
  receives_.remove(std::exchange(receive.id_, RequestId::none));
  --arriving_;
  ++completed_;
  receive.complete();
}

// Receives that are only posted stay so, and the peer's whole messages can still be received.
void Receiver::on_failure(Peer& peer) {
  sender_.on_failure(peer);
  if (UnexpectedMessage* unexpected = std::exchange(peer.buffering, nullptr))
    unexpected->is_cut_short = true;
  if (ReceiveRequest* receive = std::exchange(peer.filling, nullptr)) fail_receive(*receive);
  receives_.for_each([&](ReceiveRequest& receive) {
    if (receive.peer_ == &peer) fail_receive(receive);
  });
}

void Receiver::fail_receive(ReceiveRequest& receive) {
  receive.unwritten_key_ = 0;
  receive.outcome().error = ErrorClass::proc_aborted;
  account(receive, receive.missing_);
}

// Figures

std::vector<Route> Receiver::posted_routes() {
  std::vector<Route> routes;
  for (EnvelopeNode* node : posted_.heads()) {
    routes.push_back(static_cast<ReceiveRequest*>(node)->route());
  }
  return routes;
}

Count Receiver::posted_receives() {
  Count receives = 0;
  for (EnvelopeNode* oldest : posted_.heads()) {
    ++receives;
    for (auto* node = &oldest->following(); node != oldest; node = &node->following()) ++receives;
  }
  return receives;
}

Count Receiver::unexpected_bytes() {
  Count bytes = 0;
  for_each_unexpected([&](const UnexpectedMessage& unexpected) {
    if (!unexpected.message.is_staged) bytes += unexpected.arrived;
    return true;
  });
  return bytes;
}

void Receiver::return_credit(Peer& peer) {
  sender_.reply(peer, header::Credit{std::exchange(peer.owed, 0)});
}

}  // namespace tutti::message
