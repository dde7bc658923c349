// How the Sender turns the first send of a queue into packets.

#include <algorithm>

#include "message/sender.hpp"
#include "transport/rendezvous.hpp"

namespace tutti::message {

using transport::Connection;

namespace {

/// Such packets answer this rank's own sends, so they come to an end.
bool has_unread_reply(const Connection& connection) {
  using enum platform::PacketKind;
  const Packet* next = connection.shares_memory() ? connection.peek() : nullptr;
  return next != nullptr && (next->kind == taken_over || next->kind == clear_to_send ||
                             next->kind == finished || next->kind == credit);
}

}  // namespace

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
  // Pieces that the receiver has fetched already would fill the arena, and hold up later messages.
  if (!send.options_.attended && has_unread_reply(connection)) return false;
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
