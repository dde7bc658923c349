#include "message/matcher.hpp"

namespace tutti::message {

PostedNode* PostedReceives::search(const Envelope& message) {
  // Filing a receive and finding it again costs about as much as passing over so many.
  constexpr int longest_walk = 16;
  if (PostedNode* filed = table_.empty() ? nullptr : search_table(message)) return filed;
  for (int steps = 0; PostedNode & receive : recent_) {
    if (matches(receive.key, message)) return &receive;
    if (++steps == longest_walk) {
      file_recent();
      return search_table(message);
    }
  }
  return nullptr;
}

PostedNode* PostedReceives::search_table(const Envelope& message) const {
  auto* earliest = static_cast<PostedNode*>(table_.oldest(message));
  for (Pattern pattern = 1; wildcards_ > 0 && pattern < pattern_count; ++pattern) {
    auto* other = static_cast<PostedNode*>(table_.oldest(with_wildcards(message, pattern)));
    if (other != nullptr && (earliest == nullptr || other->sequence < earliest->sequence)) {
      earliest = other;
    }
  }
  return earliest;
}

void PostedReceives::remove_from_table(PostedNode& receive) {
  table_.remove(receive);
  receive.sequence = 0;
  if (pattern_of(receive.key) != 0) --wildcards_;
}

void PostedReceives::file_recent() {
  while (!recent_.empty()) {
    table_.reserve();
    PostedNode& receive = recent_.pop_front();
    receive.sequence = ++last_sequence_;
    table_.push(receive);
    if (pattern_of(receive.key) != 0) ++wildcards_;
  }
}

void UnexpectedMessages::add(UnexpectedNode& message) {
  table_.push(message);
  arrivals_.push_back(message);
  for (Pattern pattern = 1; pattern < pattern_count; ++pattern) {
    if (indexed_[pattern]) add_alias(message, pattern);
  }
}

void UnexpectedMessages::remove(UnexpectedNode& message) {
  table_.remove(message);
  decltype(arrivals_)::remove(message);
  while (UnexpectedAlias* alias = message.aliases) {
    message.aliases = alias->next_alias;
    table_.remove(*alias);
    pool_.destroy(alias);
  }
  if (empty()) indexed_ = {};
}

UnexpectedNode* UnexpectedMessages::search(const Envelope& receive) {
  const Pattern pattern = pattern_of(receive);
  if (pattern == 0) return static_cast<UnexpectedNode*>(table_.oldest(receive));
  if (!indexed_[pattern]) {
    if (with_wildcards(oldest().key, pattern) == receive) return &oldest();
    for (UnexpectedNode& message : arrivals_) add_alias(message, pattern);
    indexed_[pattern] = true;
  }
  auto* alias = static_cast<UnexpectedAlias*>(table_.oldest(receive));
  return alias != nullptr ? alias->message : nullptr;
}

void UnexpectedMessages::add_alias(UnexpectedNode& message, Pattern pattern) {
  auto* alias = pool_.create<UnexpectedAlias>();
  alias->key = with_wildcards(message.key, pattern);
  alias->message = &message;
  alias->next_alias = std::exchange(message.aliases, alias);
  table_.push(*alias);
}

}  // namespace tutti::message
