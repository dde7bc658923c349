#include "message/sender.hpp"

#include <algorithm>
#include <bit>

#include "transport/rendezvous.hpp"

namespace tutti::message {

using platform::PacketKind;
using transport::Connection;

/// The pool does not align a Packet, so it is kept as bytes.
struct Sender::ControlPacket : Outgoing {
  explicit ControlPacket(const Packet& packet)
      : Outgoing{.is_control = true}, bytes(std::bit_cast<decltype(bytes)>(packet)) {}

  std::array<std::byte, sizeof(Packet)> bytes;
};

Sender::Sender(Pool& pool, const Settings& settings)
    : pool_(pool), eager_limit_(settings.eager_limit) {}

Sender::~Sender() {
  for (Peer& peer : backlog_) {
    for (IntrusiveList<Outgoing>* queue : {&peer.replies, &peer.unsent}) {
      for (Outgoing& outgoing : *queue) {
        if (outgoing.is_control) drop_control(outgoing);
      }
    }
  }
}

// Starting and cancelling

void Sender::start(SendRequest& send, Peer& peer) {
  const Count bytes = send.data_.bytes;
  send.peer_ = &peer;
  // A synchronous message in pieces could be overtaken by its own cancellation.
  send.eager_ =
      bytes <= eager_limit_ && peer.credit >= charge_for(bytes) &&
      (send.options_.mode == SendMode::standard || peer.connection.fits_one_packet(send.data_));
  // It must not take the credit that an earlier one may be waiting for.
  if (!peer.unsent.empty() && waits_for_credit(send)) send.eager_ = false;
  send.eager_ |= send.route_.envelope.context == note_context;
  if (send.eager_) peer.credit -= charge_for(bytes);
  send.sent_ = send.end_ = send.skipped_ = send.lent_ = 0;
  send.is_sent_late_ = false;
  send.stage_ = SendRequest::Stage::unsent;
  send.begin();
  ++running_;
  peer.unsent.push_back(send);
  push(peer);
}

void Sender::cancel(SendRequest& send) {
  if (send.done()) return;
  if (send.stage_ == SendRequest::Stage::unsent) {
    send.unlink();
    if (send.eager_) send.peer_->credit += charge_for(send.data_.bytes);
    send.outcome().cancelled = true;
    finish(send);
  } else if (send.stage_ == SendRequest::Stage::unmatched) {
    ask_to_cancel(send);
  }
}

void Sender::ask_to_cancel(SendRequest& send) {
  Peer& peer = *send.peer_;
  const Ticket ticket = send.ticket_;
  send.stage_ = SendRequest::Stage::cancelling;
  send.stop_waiting_for_credit();
  // Then it is matched, and the usual reply is on its way.
  if (ticket != Ticket::none && !peer.connection.try_cancel(ticket)) return;
  reply(peer, header::Cancel{send.id_, ticket}, send.route_.envelope);
  if (ticket == Ticket::none) return;
  send.ticket_ = Ticket::none;
  send.unlink();
  send.outcome().cancelled = true;
  finish(send);
}

void Sender::abandon_unmatched(JobId job) {
  for (Outgoing& outgoing : unmatched_) {
    auto& send = static_cast<SendRequest&>(outgoing);
    if (send.stage_ != SendRequest::Stage::unmatched || send.options_.label != 0 ||
        send.peer_->id().job != job) {
      continue;
    }
    send.stage_ = SendRequest::Stage::cancelling;
    send.stop_waiting_for_credit();
    reply(*send.peer_, header::Abandon{send.id_}, send.route_.envelope);
  }
}

// Replies

void Sender::on_reply(Peer& peer, const Packet& packet) {
  switch (packet.kind) {
    case PacketKind::credit: on_credit(peer, packet.as<header::Credit>().bytes); break;
    case PacketKind::credit_answer:
      on_credit_answer(peer, packet.as<header::CreditAnswer>().bytes);
      break;
    case PacketKind::ticket_return:
      peer.connection.take_back(packet.as<header::TicketReturn>().ticket);
      break;
    case PacketKind::clear_to_send: {
      const auto clearance = packet.as<header::ClearToSend>();
      if (SendRequest* send = answered(clearance.send)) on_clear_to_send(*send, clearance);
      break;
    }
    case PacketKind::finished: {
      const auto [id, bytes] = packet.as<header::Finished>();
      if (SendRequest* send = answered(id)) {
        send->skipped_ += bytes;
        finish_if_done(*send);
      }
      break;
    }
    case PacketKind::taken_over: on_taken_over(packet.as<header::TakenOver>()); break;
    case PacketKind::cancelled:
      if (SendRequest* send = answered(packet.as<header::Cancelled>().send)) {
        send->outcome().cancelled = true;
        send->skipped_ = send->data_.bytes - send->sent_;
        finish_if_done(*send);
      }
      break;
    default: {
      const auto [id, bytes] = packet.as<header::Sent>();
      if (SendRequest* send = sends_.find(id)) {
        send->lent_ -= bytes;
        finish_if_done(*send);
      }
    }
  }
}

/// The send that has got a reply, unless it has failed before.
SendRequest* Sender::answered(RequestId id) {
  SendRequest* send = sends_.find(id);
  if (send == nullptr || send->stage_ == SendRequest::Stage::cleared) return send;
  send->peer_->connection.take_back(std::exchange(send->ticket_, Ticket::none));
  send->unlink();
  send->stop_waiting_for_credit();
  send->stage_ = SendRequest::Stage::cleared;
  return send;
}

// A second one follows if the receiver's own half of a kernel copy has failed.
void Sender::on_clear_to_send(SendRequest& send, const header::ClearToSend& clearance) {
  Peer& peer = *send.peer_;
  send.receive_ = clearance.receive;
  send.end_ = clearance.end;
  if (send.is_sent_late_) {
    send.sent_ = send.end_;
    return finish_if_done(send);
  }
  const SendBuffer part = send.data_.window(send.sent_, send.end_ - send.sent_);
  switch (transport::Rendezvous(peer.connection).write(clearance, part, send.id_)) {
    case Connection::Progress::refused:
      if (!send.linked()) peer.cleared.push_back(send);
      push(peer);
      return;
    case Connection::Progress::pending: send.lent_ += part.bytes; break;
    case Connection::Progress::done: reply(peer, header::Written{send.receive_, part.bytes});
  }
  send.sent_ = send.end_;
  finish_if_done(send);
}

void Sender::on_failure(Peer& peer) {
  const auto end_with_error = [&](SendRequest& send) {
    if (send.peer_ != &peer) return;
    if (send.linked()) send.unlink();
    send.stop_waiting_for_credit();
    if (send.stage_ == SendRequest::Stage::unsent && send.eager_) {
      peer.credit += charge_for(send.data_.bytes);
    }
    send.outcome().error = ErrorClass::proc_aborted;
    finish(send);
  };
  for (IntrusiveList<Outgoing>* queue : {&peer.replies, &peer.unsent}) {
    while (!queue->empty()) {
      Outgoing& first = queue->front();
      first.is_control ? drop_control(first) : end_with_error(static_cast<SendRequest&>(first));
    }
  }
  sends_.for_each(end_with_error);
  peer.asking = Peer::Asking::no;
}

void Sender::copy_own(RequestId send, const ReceiveBuffer& to) const {
  datatype::copy(sends_.find(send)->data_.window(0, to.bytes), to);
}

void Sender::finish_if_done(SendRequest& send) {
  if (send.stage_ == SendRequest::Stage::cleared && send.lent_ == 0 &&
      send.sent_ + send.skipped_ == send.data_.bytes) {
    finish(send);
  }
}

void Sender::finish(SendRequest& send) {
  TUTTI_ASSERT(!send.linked());
  sends_.remove(std::exchange(send.id_, RequestId::none));
  --running_;
  send.complete();
}

// The queues

void Sender::send_control(Peer& peer, IntrusiveList<Outgoing>& queue, const Packet& packet) {
  if (queue.empty() && peer.connection.send(packet)) return;
  queue.push_back(*pool_.create<ControlPacket>(packet));
  if (!peer.linked()) backlog_.push_back(peer);
}

void Sender::drop_control(Outgoing& control) {
  control.unlink();
  pool_.destroy(&static_cast<ControlPacket&>(control));
}

bool Sender::push_backlog() {
  bool moved = false;
  for (Peer& peer : backlog_) moved |= push(peer);
  return moved;
}

bool Sender::push(Peer& peer) {
  const std::uint64_t before = packets_;
  if (advance_in_order(peer, peer.replies)) {
    advance_in_order(peer, peer.unsent);
    while (!peer.cleared.empty() &&
           advance_cleared(static_cast<SendRequest&>(peer.cleared.front()))) {
    }
  }
  const bool waiting = !peer.replies.empty() || !peer.unsent.empty() || !peer.cleared.empty() ||
                       (!peer.uncredited_sends.empty() && !advance_uncredited(peer));
  if (waiting && !peer.linked()) backlog_.push_back(peer);
  if (!waiting && peer.linked()) peer.unlink();
  return packets_ != before;
}

/// True if the queue is empty now.
bool Sender::advance_in_order(Peer& peer, IntrusiveList<Outgoing>& queue) {
  while (!queue.empty()) {
    Outgoing& first = queue.front();
    if (!first.is_control) {
      if (!advance_unsent(static_cast<SendRequest&>(first))) return false;
      continue;
    }
    if (!peer.connection.send(std::bit_cast<Packet>(static_cast<ControlPacket&>(first).bytes))) {
      return false;
    }
    ++packets_;
    drop_control(first);
  }
  return true;
}

/// True if the send has left the queue.
bool Sender::advance_unsent(SendRequest& send) {
  if (!send.peer_->replies.empty()) return false;
  if (!send.eager_ && !find_credit(send)) return false;
  const Count bytes = send.data_.bytes;
  if (send.eager_ && send.options_.mode == SendMode::standard) {
    if (advance_eager(send)) return true;
    if (!can_offer(send) || !offer(send)) return false;
  } else if (!(send.eager_ ? emit(send, bytes, header::EagerFirst{bytes, id_of(send)})
                           : emit_request_to_send(send))) {
    return false;
  }
  send.unlink();
  send.stage_ = SendRequest::Stage::unmatched;
  unmatched_.push_back(send);
  return true;
}

/// True if the send has left the queue.
bool Sender::advance_eager(SendRequest& send) {
  do {
    if (!emit_eager_piece(send)) return false;
    send.stage_ = SendRequest::Stage::in_pieces;
  } while (send.sent_ < send.data_.bytes);
  send.unlink();
  send.stage_ = SendRequest::Stage::cleared;
  finish_if_done(send);
  return true;
}

/// False if it has run out of room, and not of credit. Each send still waits for its reply.
bool Sender::advance_uncredited(Peer& peer) {
  while (!peer.uncredited_sends.empty()) {
    auto& send = static_cast<SendRequest&>(peer.uncredited_sends.front());
    const Count bytes = send.data_.bytes;
    if (peer.credit < charge_for(bytes)) break;
    const auto fill = [&](Packet& packet) {
      packet.set(header::LateEager{send.id_, bytes}, {}, bytes);
    };
    if (!peer.connection.send(send.data_, fill)) return false;
    peer.credit -= charge_for(bytes);
    send.is_sent_late_ = peer.connection.shares_memory();
    send.stop_waiting_for_credit();
    ++packets_;
  }
  return true;
}

/// True if the send has left the queue.
bool Sender::advance_cleared(SendRequest& send) {
  const Connection& connection = send.peer_->connection;
  for (int pieces = 0; send.sent_ < send.end_; ++pieces) {
    if (pieces == connection.pieces_per_turn() ||
        !emit_piece(send, send.end_, header::Data{send.receive_, send.sent_})) {
      return false;
    }
  }
  transport::order_memory();
  send.unlink();
  finish_if_done(send);
  return true;
}

// Packets

RequestId Sender::id_of(SendRequest& send) {
  if (send.id_ == RequestId::none) send.id_ = sends_.add(send);
  return send.id_;
}

/// Blocking sends and collectives cannot be cancelled.
Ticket Sender::issue_ticket(SendRequest& send) {
  if (!send.options_.attended && send.options_.label == 0) {
    send.ticket_ = send.peer_->connection.issue_ticket();
  }
  return send.ticket_;
}

/// Sends a packet with the next `length` bytes of the message.
template <class Header>
bool Sender::emit(SendRequest& send, Count length, Header header) {
  Connection& connection = send.peer_->connection;
  const SendBuffer payload = send.data_.window(send.sent_, length);
  const auto fill = [&](Packet& packet) {
    if constexpr (requires { header.ticket; }) {
      if (header.send != RequestId::none) header.ticket = issue_ticket(send);
    }
    packet.set(header, send.route_.envelope, length, send.options_.label);
  };
  if (connection.reads_in_place(payload)) {
    const Connection::Progress progress = connection.send_in_place(
        Packet::of(header, send.route_.envelope, length, send.options_.label), payload,
        id_of(send));
    if (progress == Connection::Progress::refused) return false;
    if (progress == Connection::Progress::pending) send.lent_ += length;
  } else if (!connection.send(payload, fill)) {
    return false;
  }
  send.sent_ += length;
  ++packets_;
  return true;
}

/// Sends the next piece, which reaches up to `end` at most.
template <class Header>
bool Sender::emit_piece(SendRequest& send, Count end, const Header& header) {
  Connection& connection = send.peer_->connection;
  const Count crated = connection.crated_piece_bytes(send.data_, send.options_.attended);
  const Count length =
      std::min(end - send.sent_, crated > 0 ? crated : connection.piece_bytes(send.data_));
  if (crated == 0) return emit(send, length, header);
  if (!connection.send_in_crate(header, send.route_.envelope, send.data_.window(send.sent_, length),
                                send.options_.label)) {
    return false;
  }
  send.sent_ += length;
  ++packets_;
  return true;
}

bool Sender::emit_eager_piece(SendRequest& send) {
  Connection& connection = send.peer_->connection;
  const Count bytes = send.data_.bytes;
  if (send.sent_ > 0) return emit_piece(send, bytes, header::EagerNext{send.sent_});
  // A sender that may leave MPI must not be caught by a full arena in the middle of a message.
  const bool may_leave = connection.shares_memory() && !send.options_.attended &&
                         send.options_.label == 0 && bytes > Connection::smallest_in_large_crate;
  if (may_leave && bytes > connection.largest_bulk()) {
    connection.gather_crates(divide_up(bytes, connection.piece_for_crates(send.data_, false)),
                             shm::LargeCrates::Need::insists);
  }
  const bool is_whole =
      connection.crated_piece_bytes(send.data_, send.options_.attended) == 0 &&
      bytes <= (may_leave ? connection.largest_bulk() : connection.piece_bytes(send.data_));
  if (!is_whole || connection.reads_in_place(send.data_)) {
    return emit_piece(send, bytes, header::EagerFirst{bytes});
  }
  if (!connection.send_eager(send.route_.envelope, send.data_, send.options_.label)) return false;
  send.sent_ = bytes;
  ++packets_;
  return true;
}

bool Sender::offer(SendRequest& send) {
  Peer& peer = *send.peer_;
  header::RequestToSend proposal = transport::Rendezvous(peer.connection).offer(send.data_);
  proposal.send = id_of(send);
  proposal.lacks_credit = true;
  if (!emit(send, 0, proposal)) return false;
  if (std::exchange(send.eager_, false)) peer.credit += charge_for(proposal.bytes);
  peer.uncredited_sends.push_back(send);
  return true;
}

bool Sender::emit_request_to_send(SendRequest& send) {
  if (can_offer(send)) return offer(send);
  Peer& peer = *send.peer_;
  // Half of the credit is kept for eager messages, as programs rely on their being buffered.
  const Count spare_credit = peer.credit - 2 * peer.repayment - charge_for(0);
  const Count most_eager = spare_credit >= eager_limit_ ? eager_limit_ : 0;
  auto [proposal, staged_piece_bytes] =
      transport::Rendezvous(peer.connection)
          .propose(send.data_, send.options_.attended, most_eager);
  proposal.send = id_of(send);
  proposal.lacks_credit = proposal.bytes <= eager_limit_ && proposal.eager_bytes == 0 &&
                          send.options_.mode == SendMode::standard &&
                          peer.connection.takes_late_eager(proposal.bytes);
  const Count carried = staged_piece_bytes > 0 ? 0 : proposal.eager_bytes;
  if (!emit(send, carried, proposal)) return false;
  if (staged_piece_bytes > 0) stage(send, proposal.eager_bytes, staged_piece_bytes);
  if (proposal.lacks_credit) peer.uncredited_sends.push_back(send);
  if (carried > 0) peer.credit -= charge_for(carried);
  ++rendezvous_messages_;
  rendezvous_bytes_ += send.data_.bytes;
  return true;
}

}  // namespace tutti::message
