// How a sender that is out of credit gets more, from its receiver's CreditPool.

#include <algorithm>

#include "message/receiver.hpp"

namespace tutti::message {

// The sender's side

// Waiting holds up the envelopes behind, which costs bandwidth where a round trip is long. So it is
// left out where a request to send will do as the question, and a simulation keeps it to sends that
// block anyway. Only the program's own messages can rely on being buffered.
bool Sender::waits_for_credit(const SendRequest& send) const {
  const Peer& peer = *send.peer_;
  const Count bytes = send.data_.bytes;
  return bytes <= eager_limit_ && send.options_.mode == SendMode::standard &&
         is_point_to_point(send.route_.envelope.context) &&
         charge_for(bytes) <= peer.account.share - peer.repayment &&
         !peer.connection.takes_late_eager(bytes) && !can_offer(send) &&
         (send.options_.attended || peer.connection.is_real());
}

/// For the first in its queue. True once the send is eager, or is known to be a rendezvous.
bool Sender::find_credit(SendRequest& send) {
  using enum Peer::Asking;
  Peer& peer = *send.peer_;
  if (send.data_.bytes > eager_limit_ || send.options_.mode != SendMode::standard) return true;
  if (peer.credit >= charge_for(send.data_.bytes)) {
    peer.credit -= charge_for(send.data_.bytes);
    send.eager_ = true;
    if (peer.asking == asked) peer.asking = outdated;
    return true;
  }
  if (!waits_for_credit(send)) return true;
  if (peer.asking == no && peer.connection.send(Packet::of(header::CreditRequest{}))) {
    peer.asking = asked;
    ++packets_;
  }
  return peer.asking == refused;
}

void Sender::on_credit(Peer& peer, Count bytes) {
  peer.credit += bytes;
  if (peer.asking == Peer::Asking::refused) peer.asking = Peer::Asking::no;
  if (!peer.uncredited_sends.empty()) push(peer);
}

void Sender::on_credit_answer(Peer& peer, Count bytes) {
  using enum Peer::Asking;
  peer.credit += bytes;
  const bool is_enough =
      peer.unsent.empty() || peer.unsent.front().is_control ||
      peer.credit >= charge_for(static_cast<SendRequest&>(peer.unsent.front()).data_.bytes);
  peer.asking = peer.asking == asked && !is_enough ? refused : no;
  push(peer);
}

// The receiver's side

void Receiver::on_credit_request(Peer& peer) {
  peer.owed += credit_pool_.lend(peer.account);
  const Count bytes = std::max<Count>(peer.owed, 0);
  peer.owed -= bytes;
  sender_.reply(peer, header::CreditAnswer{bytes});
}

void Receiver::lend_credit(Peer& peer) {
  peer.owed += credit_pool_.lend(peer.account);
  if (peer.owed >= peer.repayment) return_credit(peer);
}

}  // namespace tutti::message
