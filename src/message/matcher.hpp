#pragma once

#include <array>
#include <cstdint>

#include "base/pool.hpp"
#include "message/envelope_table.hpp"

namespace tutti::message {

/// Which wildcards an envelope has: bit 0 for the source, bit 1 for the tag.
using Pattern = unsigned;
inline constexpr Pattern pattern_count = 4;

inline Pattern pattern_of(const Envelope& envelope) {
  return (envelope.source == any_source ? 1U : 0U) | (envelope.tag == any_tag ? 2U : 0U);
}

inline Envelope with_wildcards(const Envelope& exact, Pattern pattern) {
  return {exact.context, (pattern & 1U) != 0 ? any_source : exact.source,
          (pattern & 2U) != 0 ? any_tag : exact.tag};
}

struct PostedNode : EnvelopeNode {
  std::uint64_t sequence = 0;
};

/// The receives that wait for a message, filed under their envelope, wildcards and all.
class PostedReceives {
 public:
  bool empty() const { return table_.empty(); }

  void add(PostedNode& receive) {
    receive.sequence = next_sequence_++;
    table_.push(receive);
    if (pattern_of(receive.key) != 0) ++wildcards_;
  }

  void remove(PostedNode& receive) {
    table_.remove(receive);
    if (pattern_of(receive.key) != 0) --wildcards_;
  }

  /// The earliest receive that matches a message, or null.
  PostedNode* find(const Envelope& message) const {
    auto* exact = static_cast<PostedNode*>(table_.oldest(message));
    return wildcards_ == 0 ? exact : earliest_with_wildcards(message, exact);
  }

  std::vector<EnvelopeNode*> heads() const { return table_.heads(); }

 private:
  PostedNode* earliest_with_wildcards(const Envelope& message, PostedNode* earliest) const;

  EnvelopeTable table_;
  std::uint64_t next_sequence_ = 0;
  Count wildcards_ = 0;
};

struct UnexpectedAlias;

struct UnexpectedNode : EnvelopeNode, ListHook<UnexpectedNode> {
  UnexpectedAlias* aliases = nullptr;
};

/// Files an unexpected message under its envelope with some wildcards.
struct UnexpectedAlias : EnvelopeNode {
  UnexpectedNode* message;
  UnexpectedAlias* next_alias;
};

/// The messages that wait for a receive. They are also filed under a pattern of wildcards from the
/// first search with that pattern until none is left, so only programs that use one pay for it.
class UnexpectedMessages {
 public:
  explicit UnexpectedMessages(Pool& pool) : pool_(pool) {}

  bool empty() const { return arrivals_.empty(); }
  IntrusiveList<UnexpectedNode, UnexpectedNode>& arrivals() { return arrivals_; }
  UnexpectedNode& oldest() { return arrivals_.front(); }

  void add(UnexpectedNode& message);
  void remove(UnexpectedNode& message);

  /// The earliest message that matches a receive, or null.
  UnexpectedNode* find(const Envelope& receive) { return empty() ? nullptr : search(receive); }

 private:
  UnexpectedNode* search(const Envelope& receive);
  void add_alias(UnexpectedNode& message, Pattern pattern);

  Pool& pool_;
  EnvelopeTable table_;
  IntrusiveList<UnexpectedNode, UnexpectedNode> arrivals_;
  std::array<bool, pattern_count> indexed_{};
};

}  // namespace tutti::message
