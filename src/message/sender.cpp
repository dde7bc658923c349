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
      if (send.options_.attended || !peer.connection.shares_memory()) {
        push(peer);
      } else if (!peer.linked()) {
        // The receiver may have taken over since, so the packets behind this one are read first.
        backlog_.push_back(peer);
      }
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

}  // namespace tutti::message
