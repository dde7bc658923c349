// The Receiver's handling of messages that their senders cancel.

#include "message/receiver.hpp"

namespace tutti::message {
namespace {

/// Searches the messages with the envelope of `oldest` from both ends, as programs cancel in the
/// order of sending or in reverse.
UnexpectedMessage* find_cancelled(EnvelopeNode* oldest, const Peer& peer, RequestId send) {
  if (oldest == nullptr) return nullptr;
  for (EnvelopeNode *front = oldest, *back = &oldest->preceding();;
       front = &front->following(), back = &back->preceding()) {
    for (EnvelopeNode* node : {front, back}) {
      auto* unexpected = static_cast<UnexpectedMessage*>(node);
      if (unexpected->message.send == send && unexpected->message.peer == &peer) return unexpected;
    }
    if (front == back || &front->following() == back) return nullptr;
  }
}

}  // namespace

// A message that is not found has been dropped already if it has a ticket. Otherwise it has been
// matched, and the sender gets the usual reply instead.
void Receiver::on_cancel(Peer& peer, const Envelope& envelope, const header::Cancel& cancel) {
  if (UnexpectedMessage* deferred = find_cancelled(deferred_.find(envelope), peer, cancel.send)) {
    deferred_.remove(*deferred);
    unexpected_.add(*deferred);
  }
  UnexpectedMessage* unexpected = find_cancelled(unexpected_.find(envelope), peer, cancel.send);
  if (unexpected != nullptr) drop_cancelled(*unexpected);
  if (cancel.ticket != Ticket::none) {
    sender_.reply(peer, header::TicketReturn{cancel.ticket});
  } else if (unexpected != nullptr) {
    sender_.reply(peer, header::Cancelled{cancel.send});
  }
}

void Receiver::on_abandon(const Abandonment& abandonment) {
  if (!finalizing_) return abandoned_.push_back(abandonment);
  const auto& [peer, envelope, send] = abandonment;
  // A receive whose request was freed may be waiting for a deferred message.
  barriers_.reveal(*peer, envelope.context);
  release_deferred();
  UnexpectedMessage* unexpected = find_cancelled(unexpected_.find(envelope), *peer, send);
  if (unexpected == nullptr) return;
  if (unexpected->message.ticket != Ticket::none)
    peer->connection.try_match(unexpected->message.ticket);
  drop_cancelled(*unexpected);
  sender_.reply(*peer, header::Cancelled{send});
}

void Receiver::set_finalizing(bool finalizing) {
  finalizing_ = finalizing;
  for (const Abandonment& abandonment : std::exchange(abandoned_, {})) on_abandon(abandonment);
}

UnexpectedMessage* Receiver::skip_cancelled(UnexpectedMessage* unexpected, const Envelope& wanted,
                                            Probe kind) {
  while (unexpected != nullptr && unexpected->message.ticket != Ticket::none) {
    transport::Connection& connection = unexpected->message.peer->connection;
    Ticket& ticket = unexpected->message.ticket;
    if (kind == Probe::look ? !connection.is_cancelled(ticket)
                            : connection.try_match(std::exchange(ticket, Ticket::none))) {
      break;
    }
    drop_cancelled(*unexpected);
    unexpected = static_cast<UnexpectedMessage*>(unexpected_.find(wanted));
  }
  return unexpected;
}

void Receiver::drop_cancelled(UnexpectedMessage& unexpected) {
  repay(unexpected.message);
  take(unexpected);
  discard(unexpected);
}

}  // namespace tutti::message
