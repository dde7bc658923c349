#include "message/matcher.hpp"

namespace tutti::message {

PostedNode* PostedReceives::earliest_with_wildcards(const Envelope& message,
                                                    PostedNode* earliest) const {
  for (Pattern pattern = 1; pattern < pattern_count; ++pattern) {
    auto* other = static_cast<PostedNode*>(table_.oldest(with_wildcards(message, pattern)));
    if (other != nullptr && (earliest == nullptr || other->sequence < earliest->sequence)) {
      earliest = other;
    }
  }
  return earliest;
}

void HeldMessages::add(HeldNode& message) {
  table_.push(message);
  arrivals_.push_back(message);
  for (Pattern pattern = 1; pattern < pattern_count; ++pattern) {
    if (indexed_[pattern]) add_alias(message, pattern);
  }
}

void HeldMessages::remove(HeldNode& message) {
  table_.remove(message);
  decltype(arrivals_)::remove(message);
  while (HeldAlias* alias = message.aliases) {
    message.aliases = alias->next_alias;
    table_.remove(*alias);
    pool_.destroy(alias);
  }
  if (empty()) indexed_ = {};
}

HeldNode* HeldMessages::search(const Envelope& receive) {
  const Pattern pattern = pattern_of(receive);
  if (pattern == 0) return static_cast<HeldNode*>(table_.oldest(receive));
  if (!indexed_[pattern]) {
    if (with_wildcards(oldest().key, pattern) == receive) return &oldest();
    for (HeldNode& message : arrivals_) add_alias(message, pattern);
    indexed_[pattern] = true;
  }
  auto* alias = static_cast<HeldAlias*>(table_.oldest(receive));
  return alias != nullptr ? alias->message : nullptr;
}

void HeldMessages::add_alias(HeldNode& message, Pattern pattern) {
  auto* alias = pool_.create<HeldAlias>();
  alias->key = with_wildcards(message.key, pattern);
  alias->message = &message;
  alias->next_alias = std::exchange(message.aliases, alias);
  table_.push(*alias);
}

}  // namespace tutti::message
