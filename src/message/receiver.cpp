#include "message/receiver.hpp"

#include <algorithm>
#include <bit>

namespace tutti::message {

using platform::Packet;
using platform::PacketKind;

namespace {

std::uint64_t name_of(ReceiveRequest& receive) { return std::bit_cast<std::uintptr_t>(&receive); }
ReceiveRequest& receive_named(std::uint64_t name) { return *std::bit_cast<ReceiveRequest*>(name); }

Announcement announcement_in(const Packet& packet, Peer& peer) {
  if (packet.kind == PacketKind::whole) {
    return {.peer = &peer, .bytes = packet.length, .note = peer.note, .label = packet.label};
  }
  const bool offered = packet.kind == PacketKind::offer;
  return {.peer = &peer,
          .bytes = packet.transfer.bytes,
          .send = packet.transfer.send,
          .address = packet.transfer.address,
          .note = peer.note,
          .label = packet.label,
          .ticket = static_cast<shm::Ticket>(packet.transfer.receive),
          .offered = offered,
          .attended = offered && packet.transfer.position != 0};
}

/// Searches the messages with the envelope of `oldest` from both ends, as programs cancel in the
/// order of sending or in reverse.
HeldMessage* find_withdrawn(EnvelopeNode* oldest, const Peer& peer, std::uint64_t send) {
  if (oldest == nullptr) return nullptr;
  for (EnvelopeNode *front = oldest, *back = &oldest->preceding();;
       front = &front->following(), back = &back->preceding()) {
    for (EnvelopeNode* node : {front, back}) {
      auto* held = static_cast<HeldMessage*>(node);
      if (held->message.send == send && held->message.peer == &peer) return held;
    }
    if (front == back || &front->following() == back) return nullptr;
  }
}

}  // namespace

Receiver::Receiver(PeerTable& peers, Sender& sender, BarrierOrder& barriers, Pool& pool)
    : peers_(peers),
      sender_(sender),
      pool_(pool),
      held_(pool),
      barriers_(barriers),
      deferred_(pool) {}

Receiver::~Receiver() {
  for (HeldMessages* messages : {&held_, &deferred_}) {
    while (!messages->empty()) {
      auto& held = static_cast<HeldMessage&>(messages->oldest());
      messages->remove(held);
      discard(held);
    }
  }
  while (!posted_.empty()) {
    for (EnvelopeNode* node : posted_.heads()) cancel(static_cast<ReceiveRequest&>(*node));
  }
}

void Receiver::start(ReceiveRequest& receive) {
  if (is_deferring_) [[unlikely]] {
    release_deferred_for(receive);
  }
  if (HeldMessage* held = find_held(receive.key, Probe::match)) {
    take(*held);
    start_matched(receive, *held);
    return;
  }
  posted_.add(receive);
  receive.begin();
}

void Receiver::start_matched(ReceiveRequest& receive, HeldMessage& held) {
  receive.begin();
  match(receive, held.key, held.message, SendBuffer::raw(held.payload(), held.arrived));
  discard(held);
}

void Receiver::cancel(ReceiveRequest& receive) {
  if (!receive.linked()) return;
  posted_.remove(receive);
  receive.outcome().cancelled = true;
  receive.complete();
}

void Receiver::discard(HeldMessage& held) {
  Peer& peer = *held.message.peer;
  if (peer.holding == &held) peer.holding = nullptr;
  pool_.deallocate(&held, HeldMessage::size_for(held.message));
}

Receiver::Outcome Receiver::on_packet(Peer& peer, const Packet& packet, const std::byte* payload,
                                      bool may_hold) {
  const SendBuffer piece = SendBuffer::raw(payload, packet.length);
  const platform::Transfer& transfer = packet.transfer;
  switch (packet.kind) {
    case PacketKind::whole:
    case PacketKind::first:
    case PacketKind::offer:
      return on_envelope(packet.envelope, announcement_in(packet, peer), piece, may_hold);
    case PacketKind::next: on_next(peer, transfer.position, piece); break;
    case PacketKind::data:
      store(receive_named(transfer.receive), transfer.position, piece);
      account(receive_named(transfer.receive), piece.bytes);
      break;
    case PacketKind::written: account(receive_named(transfer.receive), transfer.bytes); break;
    case PacketKind::withdraw: on_withdraw(peer, packet.envelope, transfer); break;
    case PacketKind::abandon: on_abandon(peer, packet.envelope, transfer); break;
    default: sender_.on_reply(peer, packet.kind, transfer);
  }
  return Outcome::handled;
}

Receiver::Outcome Receiver::on_envelope(const Envelope& envelope, const Announcement& message,
                                        const SendBuffer& piece, bool may_hold) {
  const bool is_deferred = is_deferring_ && must_defer(envelope, *message.peer);
  if (PostedNode* posted = is_deferred ? nullptr : posted_.find(envelope)) {
    deliver(*posted, envelope, message, piece);
    return Outcome::handled;
  }
  if (!may_hold) return Outcome::left;
  if (envelope.context == note_context) [[unlikely]] {
    on_note(message, piece);
  } else if (message.label == marker_label) [[unlikely]] {
    on_marker(envelope, message);
  } else {
    hold(is_deferred ? deferred_ : held_, envelope, message, piece);
  }
  return Outcome::held;
}

/// The receive stays posted if the sender has cancelled the message.
void Receiver::deliver(PostedNode& posted, const Envelope& envelope, const Announcement& message,
                       const SendBuffer& arrived) {
  if (message.ticket != shm::Ticket::none && !message.peer->inbound.gate().punch(message.ticket)) {
    if (!message.offered) repay(*message.peer, message.bytes);
    return;
  }
  posted_.remove(posted);
  match(static_cast<ReceiveRequest&>(posted), envelope, message, arrived);
}

void Receiver::hold(HeldMessages& place, const Envelope& envelope, const Announcement& message,
                    const SendBuffer& piece) {
  auto* held = new (pool_.allocate(HeldMessage::size_for(message))) HeldMessage;
  held->key = envelope;
  held->message = message;
  held->arrived = piece.bytes;
  datatype::pack(piece, held->payload());
  if (!message.offered && piece.bytes < message.bytes) message.peer->holding = held;
  place.add(*held);
  ++ever_held_;
  if (watcher_ != nullptr) watcher_->on_held(envelope, message.bytes);
}

void Receiver::on_note(const Announcement& message, const SendBuffer& piece) {
  Peer& peer = *message.peer;
  const std::string_view note(reinterpret_cast<const char*>(piece.address), piece.bytes);
  if (note_reader_ != nullptr) peer.note = note_reader_->read(peer.id, note);
  if (message.send != 0) sender_.send_control(peer, PacketKind::taken, {.send = message.send});
  repay(peer, message.bytes);
}

void Receiver::on_next(Peer& peer, Count position, const SendBuffer& piece) {
  if (ReceiveRequest* receive = peer.filling) {
    store(*receive, position, piece);
    if (receive->missing_ == piece.bytes) peer.filling = nullptr;
    account(*receive, piece.bytes);
  } else if (HeldMessage* held = peer.holding) {
    datatype::pack(piece, held->payload() + position);
    held->arrived += piece.bytes;
    if (held->arrived == held->message.bytes) peer.holding = nullptr;
  }
}

// A message that is not found has been dropped already if it has a ticket. Otherwise it has been
// matched, and the sender gets the usual reply instead.
void Receiver::on_withdraw(Peer& peer, const Envelope& envelope,
                           const platform::Transfer& transfer) {
  if (HeldMessage* deferred = find_withdrawn(deferred_.find(envelope), peer, transfer.send)) {
    deferred_.remove(*deferred);
    held_.add(*deferred);
  }
  HeldMessage* held = find_withdrawn(held_.find(envelope), peer, transfer.send);
  if (held == nullptr && transfer.receive == 0) return;
  if (held != nullptr) drop_cancelled(*held);
  sender_.send_control(peer, PacketKind::withdrawn, transfer);
}

void Receiver::on_abandon(Peer& peer, const Envelope& envelope,
                          const platform::Transfer& transfer) {
  if (!finalizing_) return abandoned_.push_back({&peer, envelope, transfer});
  // A receive whose request was freed may be waiting for a deferred message.
  barriers_.reveal(peer, envelope.context);
  release_deferred();
  HeldMessage* held = find_withdrawn(held_.find(envelope), peer, transfer.send);
  if (held == nullptr) return;
  if (held->message.ticket != shm::Ticket::none) peer.inbound.gate().punch(held->message.ticket);
  drop_cancelled(*held);
  sender_.send_control(peer, PacketKind::withdrawn, transfer);
}

void Receiver::set_finalizing(bool finalizing) {
  finalizing_ = finalizing;
  for (const auto& [peer, envelope, transfer] : std::exchange(abandoned_, {})) {
    on_abandon(*peer, envelope, transfer);
  }
}

HeldMessage* Receiver::skip_cancelled(HeldMessage* held, const Envelope& wanted, Probe kind) {
  while (held != nullptr && held->message.ticket != shm::Ticket::none) {
    shm::TicketGate& gate = held->message.peer->inbound.gate();
    if (kind == Probe::look ? !gate.is_punched(held->message.ticket)
                            : gate.punch(std::exchange(held->message.ticket, shm::Ticket::none))) {
      break;
    }
    drop_cancelled(*held);
    held = static_cast<HeldMessage*>(held_.find(wanted));
  }
  return held;
}

void Receiver::drop_cancelled(HeldMessage& held) {
  if (!held.message.offered) repay(*held.message.peer, held.message.bytes);
  take(held);
  discard(held);
}

void Receiver::match(ReceiveRequest& receive, const Envelope& envelope, const Announcement& message,
                     const SendBuffer& arrived) {
  Status& status = receive.outcome();
  status.source = envelope.source;
  status.tag = envelope.tag;
  status.bytes = std::min(message.bytes, receive.buffer_.bytes);
  status.message_bytes = message.bytes;
  status.label = message.label;
  status.note = message.note;
  if (status.bytes < message.bytes) status.error = ErrorClass::truncate;
  ++arriving_;
  if (message.offered) {
    fetch(receive, message);
    return;
  }
  Peer& peer = *message.peer;
  if (message.send != 0) sender_.send_control(peer, PacketKind::taken, {.send = message.send});
  store(receive, 0, arrived);
  repay(peer, message.bytes);
  receive.missing_ = message.bytes;
  if (arrived.bytes < message.bytes) peer.filling = &receive;
  account(receive, arrived.bytes);
}

/// Gets an offered message moving. What this side does not copy itself, the sender delivers.
void Receiver::fetch(ReceiveRequest& receive, const Announcement& message) {
  Peer& peer = *message.peer;
  const Count wanted = receive.status().bytes;
  Count from_sender = 0;
  if (peers_.is_self(peer)) {
    Sender::copy_offered(message.send, receive.buffer_.window(0, wanted));
  } else if (const std::optional<Count> rest = copy_directly(receive, message)) {
    from_sender = *rest;
  } else if (wanted > 0) {
    from_sender = wanted;
    sender_.send_control(peer, PacketKind::accept,
                         {.position = wanted,
                          .send = message.send,
                          .receive = name_of(receive),
                          .address = await_delivery(receive, message)});
  }
  if (from_sender == 0 || from_sender < message.bytes) {
    sender_.send_control(peer, PacketKind::taken,
                         {.bytes = message.bytes - from_sender, .send = message.send});
  }
  receive.missing_ = from_sender;
  account(receive, 0);
}

/// Reads the message from the sender's memory, or its second half while a waiting sender writes the
/// first. Returns how much is left to the sender, or nothing if it has to send everything.
std::optional<Count> Receiver::copy_directly(ReceiveRequest& receive, const Announcement& message) {
  Peer& peer = *message.peer;
  if (message.address == 0 || !receive.buffer_.contiguous()) return {};
  platform::ProcessMemory* memory = peers_.direct_access(peer);
  if (memory == nullptr) return {};
  const Count wanted = receive.status().bytes;
  const Count half = message.attended ? wanted / 2 & -cache_line : 0;
  std::byte* buffer = receive.buffer_.address;
  if (half > 0) {
    sender_.send_control(peer, PacketKind::accept,
                         {.position = half,
                          .send = message.send,
                          .receive = name_of(receive),
                          .address = std::bit_cast<std::uintptr_t>(buffer)});
  }
  if (memory->read(peer.presence->card, message.address + static_cast<std::uintptr_t>(half),
                   displaced(buffer, half), wanted - half)) {
    return half;
  }
  peer.reach = Peer::Reach::denied;
  return {};
}

/// The key under which the link puts the message straight into the buffer, or 0.
std::uint64_t Receiver::await_delivery(ReceiveRequest& receive, const Announcement& message) {
  if (message.peer->has_ring() || message.address == 0 || !receive.buffer_.contiguous()) return 0;
  return peers_.link()->await_delivery(
      message.peer->id, {receive.buffer_.address, static_cast<std::size_t>(receive.status().bytes)},
      name_of(receive));
}

/// Drops what lies beyond a buffer that is too short.
void Receiver::store(ReceiveRequest& receive, Count position, const SendBuffer& piece) {
  const Count length = std::min(piece.bytes, receive.buffer_.bytes - position);
  if (length <= 0) return;
  if (length <= cache_line && receive.buffer_.contiguous()) {
    shm::copy_tiny(receive.buffer_.address + position, piece.address, length);
  } else {
    read_shared(piece.address, receive.buffer_.window(position, length));
  }
}

void Receiver::account(ReceiveRequest& receive, Count delivered) {
  receive.missing_ -= delivered;
  if (receive.missing_ > 0) return;
  --arriving_;
  ++completed_;
  receive.complete();
}

std::vector<Route> Receiver::posted_routes() const {
  std::vector<Route> routes;
  for (EnvelopeNode* node : posted_.heads()) {
    routes.push_back(static_cast<ReceiveRequest*>(node)->route());
  }
  return routes;
}

Count Receiver::posted_receives() const {
  Count receives = 0;
  for (EnvelopeNode* oldest : posted_.heads()) {
    ++receives;
    for (auto* node = &oldest->following(); node != oldest; node = &node->following()) ++receives;
  }
  return receives;
}

Count Receiver::held_bytes() {
  Count bytes = 0;
  for_each_held([&](const HeldMessage& held) {
    bytes += held.arrived;
    return true;
  });
  return bytes;
}

void Receiver::return_credit(Peer& peer) {
  sender_.send_control(peer, PacketKind::credit, {.bytes = std::exchange(peer.owed, 0)});
}

}  // namespace tutti::message
