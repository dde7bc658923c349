// The Receiver's handling of messages from peers that are past a barrier; see barrier_order.hpp.
//
// A deferred message is treated as if it were still in the network, which any program must allow
// for. Only a receive that names its source gets it at once, as that one cannot be mistaken.

#include "message/receiver.hpp"

namespace tutti::message {

void Receiver::on_marker(const Envelope& name, const Announcement& message) {
  barriers_.on_marker(*message.peer, name);
  is_deferring_ |= barriers_.has_peers_ahead();
  repay(*message.peer, message.bytes);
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
  HeldNode* deferred = deferred_.find(receive.key);
  if (deferred == nullptr || held_.find(receive.key) != nullptr) return;
  may_want_deferred_ = true;
  // An earlier receive that matches it has the first claim.
  if (receive.key.source == any_source || posted_.find(deferred->key) != nullptr) return;
  deferred_.remove(*deferred);
  held_.add(*deferred);
}

// This is not done when the barrier is seen, as the program may then cancel its wildcard receive.
void Receiver::release_deferred() {
  if (!barriers_.take_change()) return;
  // Set aside first, since a receive that completes may start another.
  std::vector<HeldMessage*> released;
  for (HeldNode& node : deferred_.arrivals()) {
    auto& held = static_cast<HeldMessage&>(node);
    if (!barriers_.hides(*held.message.peer, held.key.context)) released.push_back(&held);
  }
  for (HeldMessage* held : released) deferred_.remove(*held);
  is_deferring_ = barriers_.has_peers_ahead();
  for (HeldMessage* held : released) {
    if (PostedNode* posted = posted_.find(held->key)) {
      deliver(*posted, held->key, held->message, SendBuffer::raw(held->payload(), held->arrived));
      discard(*held);
    } else {
      held_.add(*held);
    }
  }
}

const HeldMessage* Receiver::wanted_deferred(const Envelope* probed) {
  if (const HeldNode* found = probed != nullptr ? deferred_.find(*probed) : nullptr) {
    return static_cast<const HeldMessage*>(found);
  }
  if (!may_want_deferred_) return nullptr;
  for (const HeldNode& node : deferred_.arrivals()) {
    if (posted_.find(node.key) != nullptr) return static_cast<const HeldMessage*>(&node);
  }
  may_want_deferred_ = false;
  return nullptr;
}

bool Receiver::pass_over(const Envelope* probed) {
  const HeldMessage* wanted = wanted_deferred(probed);
  const bool needs_no_help =
      wanted != nullptr && barriers_.count_poll(*wanted->message.peer, wanted->key.context);
  release_deferred();
  return needs_no_help;
}

bool Receiver::release_wanted(const Envelope* probed) {
  const HeldMessage* wanted = wanted_deferred(probed);
  if (wanted == nullptr) return false;
  barriers_.reveal(*wanted->message.peer, wanted->key.context);
  release_deferred();
  return true;
}

}  // namespace tutti::message
