#include "message/sender.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "message/barrier_order.hpp"

namespace tutti::message {

using platform::Outlet;
using platform::Packet;
using platform::PacketKind;
using platform::Transfer;

namespace {

/// Below this, the system call and the pinning of pages cost more than the second copy.
constexpr Count smallest_crowded_single_copy = 128 * kibibyte;
/// With a core each, both ranks copy at once, and the ring wins until the message outgrows a
/// core's own cache.
constexpr Count smallest_near_single_copy = 2 * mebibyte;
/// One large message in this many goes through the ring anyway, to keep the Copier's verdict fresh.
constexpr unsigned offers_per_sample = 16;

std::uint64_t name_of(SendRequest& send) { return std::bit_cast<std::uintptr_t>(&send); }
SendRequest& send_named(std::uint64_t name) { return *std::bit_cast<SendRequest*>(name); }

}  // namespace

Sender::Sender(PeerTable& peers, Pool& pool, const Settings& settings,
               const platform::Waiting& waiting)
    : peers_(peers),
      pool_(pool),
      eager_limit_(settings.eager_limit),
      smallest_single_copy_(settings.smallest_single_copy),
      pipeline_(settings.smallest_piece, settings.largest_piece),
      crowded_(waiting.crowded()) {}

Sender::~Sender() {
  for (Peer& peer : backlog_) {
    while (!peer.controls.empty()) pool_.destroy(&peer.controls.pop_front());
  }
}

bool Sender::try_send_whole(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                            std::uint8_t label) {
  if (data.bytes > eager_limit_ || data.bytes > piece_size(peer, data.bytes) ||
      peer.credit < charge_for(data.bytes) || !peer.unsent.empty() ||
      !emit_whole(peer, envelope, data, label)) {
    return false;
  }
  peer.credit -= charge_for(data.bytes);
  return true;
}

void Sender::start(SendRequest& send, Peer& peer) {
  const Count bytes = send.data_.bytes;
  // A synchronous message in pieces could be overtaken by its own withdrawal.
  send.eager_ = bytes <= eager_limit_ && peer.credit >= charge_for(bytes) &&
                (send.options_.mode == SendMode::standard || bytes <= piece_size(peer, bytes));
  send.eager_ |=
      send.route_.envelope.context == note_context || send.options_.label == marker_label;
  if (send.eager_) peer.credit -= charge_for(bytes);
  send.peer_ = &peer;
  send.sent_ = send.granted_ = send.taken_ = 0;
  send.stage_ = SendRequest::Stage::unsent;
  send.begin();
  ++running_;
  peer.unsent.push_back(send);
  push(peer);
}

void Sender::cancel(SendRequest& send) {
  if (send.done()) return;
  Peer& peer = *send.peer_;
  if (send.stage_ == SendRequest::Stage::unsent) {
    send.unlink();
    if (send.eager_) peer.credit += charge_for(send.data_.bytes);
    send.outcome().cancelled = true;
    finish(send);
  } else if (send.stage_ == SendRequest::Stage::unmatched) {
    withdraw(send);
  }
}

void Sender::withdraw(SendRequest& send) {
  Peer& peer = *send.peer_;
  const shm::Ticket ticket = send.ticket_;
  send.stage_ = SendRequest::Stage::withdrawing;
  // Then it is matched, and the usual reply is on its way.
  if (ticket != shm::Ticket::none && !peer.outbound.gate().punch(ticket)) return;
  send_control(peer, PacketKind::withdraw,
               {.send = name_of(send), .receive = static_cast<std::uint64_t>(ticket)},
               send.route_.envelope);
  if (ticket == shm::Ticket::none) return;
  send.ticket_ = shm::Ticket::none;
  send.unlink();
  send.outcome().cancelled = true;
  finish(send);
}

void Sender::abandon_unmatched(JobId job) {
  for (SendRequest& send : unmatched_) {
    if (send.stage_ != SendRequest::Stage::unmatched || send.options_.label != 0 ||
        send.peer_->id.job != job) {
      continue;
    }
    send.stage_ = SendRequest::Stage::withdrawing;
    send_control(*send.peer_, PacketKind::abandon, {.send = name_of(send)}, send.route_.envelope);
  }
}

/// Gives the ticket as a packet holds it. Blocking sends and collectives cannot be cancelled.
std::uint64_t Sender::issue_ticket(SendRequest& send) {
  if (send.peer_->has_ring() && !send.options_.attended && send.options_.label == 0) {
    send.ticket_ = send.peer_->tickets.issue();
  }
  return static_cast<std::uint64_t>(send.ticket_);
}

void Sender::send_control(Peer& peer, PacketKind kind, const Transfer& transfer,
                          const Envelope& envelope) {
  const ControlPacket control{{}, kind, envelope, transfer};
  if (peer.controls.empty() && emit_control(peer, control)) return;
  peer.controls.push_back(*pool_.create<ControlPacket>(control));
  if (!peer.linked()) backlog_.push_back(peer);
}

void Sender::on_reply(Peer& peer, PacketKind kind, const Transfer& transfer) {
  if (kind == PacketKind::credit) {
    peer.credit += transfer.bytes;
    return;
  }
  if (kind == PacketKind::withdrawn && transfer.receive != 0) {
    peer.tickets.take_back(static_cast<shm::Ticket>(transfer.receive));
    return;
  }
  SendRequest& send = send_named(transfer.send);
  peer.tickets.take_back(std::exchange(send.ticket_, shm::Ticket::none));
  if (send.stage_ != SendRequest::Stage::matched) send.unlink();
  send.stage_ = SendRequest::Stage::matched;
  if (kind == PacketKind::accept) {
    on_accept(send, transfer);
  } else if (kind == PacketKind::taken) {
    send.taken_ += transfer.bytes;
    finish_if_delivered(send);
  } else {
    TUTTI_ASSERT(kind == PacketKind::withdrawn);
    send.outcome().cancelled = true;
    finish(send);
  }
}

void Sender::copy_offered(std::uint64_t send, const ReceiveBuffer& to) {
  datatype::copy(send_named(send).data_.window(0, to.bytes), to);
}

bool Sender::push_backlog() {
  bool moved = false;
  for (Peer& peer : backlog_) moved |= push(peer);
  return moved;
}

bool Sender::push(Peer& peer) {
  const std::uint64_t before = packets_;
  while (!peer.controls.empty() && emit_control(peer, peer.controls.front())) {
    pool_.destroy(&peer.controls.pop_front());
  }
  if (peer.controls.empty()) {
    while (!peer.unsent.empty() && advance_unsent(peer.unsent.front())) {
    }
    while (!peer.accepted.empty() && advance_accepted(peer.accepted.front())) {
    }
  }
  const bool waiting = !peer.controls.empty() || !peer.unsent.empty() || !peer.accepted.empty();
  if (waiting && !peer.linked()) backlog_.push_back(peer);
  if (!waiting && peer.linked()) peer.unlink();
  return packets_ != before;
}

/// True if the send has left the queue.
bool Sender::advance_unsent(SendRequest& send) {
  Peer& peer = *send.peer_;
  const Count bytes = send.data_.bytes;
  if (!send.eager_ || send.options_.mode != SendMode::standard) {
    if (!(send.eager_ ? emit_piece(send, PacketKind::first, bytes) : emit_offer(send)))
      return false;
    send.granted_ = send.sent_;
    send.stage_ = SendRequest::Stage::unmatched;
    send.unlink();
    unmatched_.push_back(send);
    return true;
  }
  if (send.sent_ == 0 && bytes <= piece_size(peer, bytes)) {
    if (!emit_whole(peer, send.route_.envelope, send.data_, send.options_.label)) return false;
  } else {
    while (send.sent_ < bytes) {
      if (!emit_piece(send, send.sent_ == 0 ? PacketKind::first : PacketKind::next, bytes)) {
        return false;
      }
      send.stage_ = SendRequest::Stage::in_pieces;
    }
  }
  send.unlink();
  finish(send);
  return true;
}

/// True if the send has left the queue.
bool Sender::advance_accepted(SendRequest& send) {
  // Stops after a while even if a ring's reader keeps up, so that what arrives is not left waiting.
  const int most_pieces = send.peer_->has_ring() ? 4 : std::numeric_limits<int>::max();
  for (int pieces = 0; send.sent_ < send.granted_; ++pieces) {
    if (pieces == most_pieces || !emit_piece(send, PacketKind::data, send.granted_)) return false;
  }
  send.unlink();
  finish_if_delivered(send);
  return true;
}

void Sender::on_accept(SendRequest& send, const Transfer& transfer) {
  Peer& peer = *send.peer_;
  send.receive_ = transfer.receive;
  send.granted_ = transfer.position;
  if (transfer.address != 0 && !peer.has_ring()) {
    peer.balance += 2;  // Its end arrives as a packet on each side.
    peers_.link()->deliver(peer.id, transfer.address,
                           {send.data_.address, static_cast<std::size_t>(send.granted_)},
                           name_of(send));
    return;
  }
  if (transfer.address != 0) {
    platform::ProcessMemory* memory = peers_.direct_access(peer);
    if (memory != nullptr &&
        memory->write(peer.presence->card, send.data_.address, transfer.address, send.granted_)) {
      send.sent_ = send.granted_;
      send_control(peer, PacketKind::written, {.bytes = send.sent_, .receive = send.receive_});
      return;  // The receiver has yet to say how its own half went.
    }
    peer.reach = Peer::Reach::denied;
  }
  if (!send.linked()) peer.accepted.push_back(send);
  push(peer);
}

void Sender::finish_if_delivered(SendRequest& send) {
  if (send.sent_ + send.taken_ == send.data_.bytes) finish(send);
}

void Sender::finish(SendRequest& send) {
  TUTTI_ASSERT(!send.linked());
  --running_;
  send.complete();
}

/// It follows the Copier's verdict, and so may change in the middle of a message.
Count Sender::piece_size(const Peer& peer, Count message_bytes) const {
  // Ranks that share cores gain nothing from a pipeline, as every core is busy anyway. But
  // between near cores, what fits in the crates stays in the cache.
  constexpr Count all_crates = shm::CrateStock::most_per_rank * shm::CrateStock::crate_bytes;
  const bool suits_crates = message_bytes <= all_crates && peer.copier.reader_is_near();
  if (!peer.has_ring() || (crowded_ && !suits_crates)) return peer.max_bulk_bytes;
  return std::min(pipeline_.piece_of(message_bytes, peer.copier.reader_is_far()),
                  peer.max_bulk_bytes);
}

Sender::Load Sender::load(Peer& peer, const SendBuffer& bulk) {
  if (bulk.bytes > 0 && peer.crates.can_carry(bulk.bytes) && peer.copier.may_divert(bulk.bytes)) {
    Packet* packet = peers_.claim(peer, 0).packet;
    if (packet == nullptr) return {};
    const shm::Crate crate = peer.crates.take();
    write_cached(bulk, peer.crates.at(crate));
    return {packet, crate};
  }
  const Outlet outlet = peers_.claim(peer, bulk.bytes);
  if (outlet.packet == nullptr || bulk.bytes == 0) return {outlet.packet};
  if (peer.has_ring()) {
    write_shared(peer.copier, pool_, bulk, outlet.bulk);
  } else {
    datatype::pack(bulk, outlet.bulk);
  }
  return {outlet.packet};
}

void Sender::publish(Peer& peer, shm::Crate crate) {
  peers_.publish(peer, crate);
  ++packets_;
}

bool Sender::emit_whole(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                        std::uint8_t label) {
  const bool fits_inline = data.bytes <= Packet::inline_capacity;
  const auto [packet, crate] = load(peer, fits_inline ? SendBuffer{} : data);
  if (packet == nullptr) return false;
  if (fits_inline) datatype::pack(data, packet->inline_payload.data());
  fill(*packet, PacketKind::whole, envelope, data.bytes, label);
  publish(peer, crate);
  return true;
}

bool Sender::emit_control(Peer& peer, const ControlPacket& control) {
  const Outlet outlet = peers_.claim(peer, 0);
  if (outlet.packet == nullptr) return false;
  fill(*outlet.packet, control.kind, control.envelope, 0, 0);
  outlet.packet->transfer = control.transfer;
  publish(peer);
  return true;
}

/// Sends the next piece of the bytes before `end`.
bool Sender::emit_piece(SendRequest& send, PacketKind kind, Count end) {
  Peer& peer = *send.peer_;
  const bool wants_reply = send.options_.mode != SendMode::standard;
  const bool is_only_piece = kind == PacketKind::first && wants_reply;
  const Count length =
      is_only_piece ? end : std::min(end - send.sent_, piece_size(peer, send.data_.bytes));
  const auto [packet, crate] = load(peer, send.data_.window(send.sent_, length));
  if (packet == nullptr) return false;
  fill(*packet, kind, send.route_.envelope, length, send.options_.label);
  std::uint64_t receive = kind == PacketKind::data ? send.receive_ : 0;
  if (is_only_piece) receive = issue_ticket(send);
  packet->transfer = {.bytes = send.data_.bytes,
                      .position = send.sent_,
                      .send = wants_reply ? name_of(send) : 0,
                      .receive = receive};
  publish(peer, crate);
  send.sent_ += length;
  return true;
}

bool Sender::emit_offer(SendRequest& send) {
  Peer& peer = *send.peer_;
  const Outlet outlet = peers_.claim(peer, 0);
  if (outlet.packet == nullptr) return false;
  const bool direct =
      peer.has_ring() ? prefers_single_copy(peer, send.data_) : send.data_.contiguous();
  fill(*outlet.packet, PacketKind::offer, send.route_.envelope, 0, send.options_.label);
  outlet.packet->transfer = {
      .bytes = send.data_.bytes,
      .position = send.options_.attended && !crowded_ ? 1 : 0,
      .send = name_of(send),
      .receive = issue_ticket(send),
      .address = direct ? std::bit_cast<std::uintptr_t>(send.data_.address) : 0};
  publish(peer);
  ++offers_;
  offered_bytes_ += send.data_.bytes;
  return true;
}

// Between cores that share no cache, two copies through the ring beat one by the kernel; but they
// need both ranks to be running.
bool Sender::prefers_single_copy(Peer& peer, const SendBuffer& data) const {
  if (!data.contiguous()) return false;
  bool faster = false;
  if (crowded_) {
    faster = data.bytes >= smallest_crowded_single_copy;
  } else if (smallest_single_copy_ > 0) {
    faster = data.bytes >= smallest_single_copy_;
  } else {
    faster = data.bytes >= smallest_near_single_copy && peer.copier.reader_is_near() &&
             ++peer.offers % offers_per_sample != 0;
  }
  return faster && peers_.direct_access(peer) != nullptr;
}

}  // namespace tutti::message
