// The Receiver's handling of messages from peers that are past a barrier; see barrier_order.hpp.
//
// A deferred message is treated as if it were still in the network, which any program must allow
// for. Only a receive that names its source gets it at once, as that one cannot be mistaken.

#include "message/receiver.hpp"

namespace tutti::message {

void Receiver::on_marker(const Peer& peer, const header::BarrierMarker& marker) {
  barriers_.on_marker(peer, marker);
  is_deferring_ |= barriers_.has_peers_ahead();
}

bool Receiver::must_defer(const Envelope& envelope, const Peer& peer) {
  release_deferred();
  if (!is_point_to_point(envelope.context) || !barriers_.hides(peer, envelope.context))
    return false;
  const PostedNode* posted = posted_.find(envelope);
  if (posted == nullptr) return true;
  const bool is_deferred =
      posted->key.source == any_source || deferred_.find(posted->key) != nullptr;
  may_want_deferred_ |= is_deferred;
  return is_deferred;
}

void Receiver::release_deferred_for(const ReceiveRequest& receive) {
  release_deferred();
  UnexpectedNode* deferred = deferred_.find(receive.key);
  if (deferred == nullptr || unexpected_.find(receive.key) != nullptr) return;
  may_want_deferred_ = true;
  // An earlier receive that matches it has the first claim.
  if (receive.key.source == any_source || posted_.find(deferred->key) != nullptr) return;
  deferred_.remove(*deferred);
  unexpected_.add(*deferred);
}

// This is not done when the barrier is seen, as the program may then cancel its wildcard receive.
void Receiver::release_deferred() {
  if (!barriers_.take_change()) return;
  // Set aside first, since a receive that completes may start another.
  std::vector<UnexpectedMessage*> released;
  for (UnexpectedNode& node : deferred_.arrivals()) {
    auto& unexpected = static_cast<UnexpectedMessage&>(node);
    if (!barriers_.hides(*unexpected.message.peer, unexpected.key.context))
      released.push_back(&unexpected);
  }
  for (UnexpectedMessage* unexpected : released) deferred_.remove(*unexpected);
  is_deferring_ = barriers_.has_peers_ahead();
  for (UnexpectedMessage* unexpected : released) {
    PostedNode* posted = posted_.find(unexpected->key);
    if (posted == nullptr) {
      unexpected_.add(*unexpected);
    } else if (claim(*posted, unexpected->message)) {
      match_unexpected(static_cast<ReceiveRequest&>(*posted), *unexpected);
    } else {
      discard(*unexpected);
    }
  }
}

const UnexpectedMessage* Receiver::wanted_deferred(const Envelope* probed) {
  if (const UnexpectedNode* found = probed != nullptr ? deferred_.find(*probed) : nullptr) {
    return static_cast<const UnexpectedMessage*>(found);
  }
  if (!may_want_deferred_) return nullptr;
  for (const UnexpectedNode& node : deferred_.arrivals()) {
    if (posted_.find(node.key) != nullptr) return static_cast<const UnexpectedMessage*>(&node);
  }
  may_want_deferred_ = false;
  return nullptr;
}

bool Receiver::pass_over(const Envelope* probed) {
  const UnexpectedMessage* wanted = wanted_deferred(probed);
  const bool needs_no_help =
      wanted != nullptr && barriers_.count_poll(*wanted->message.peer, wanted->key.context);
  release_deferred();
  return needs_no_help;
}

bool Receiver::release_wanted(const Envelope* probed) {
  const UnexpectedMessage* wanted = wanted_deferred(probed);
  if (wanted == nullptr) return false;
  barriers_.reveal(*wanted->message.peer, wanted->key.context);
  release_deferred();
  return true;
}

}  // namespace tutti::message
