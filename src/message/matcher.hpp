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
  std::uint64_t sequence = 0;  ///< Zero unless it is in the table.
};

/// The receives that wait for a message. Most are matched in about the order of their posting, so
/// they start in a list. A search that goes far into it moves them all to a table, where they are
/// filed under their envelope, wildcards and all. So the table has the older ones.
class PostedReceives {
 public:
  bool empty() const { return recent_.empty() && table_.empty(); }

  /// Counts only those in the list.
  bool has_several() const { return recent_.has_several(); }

  void add(PostedNode& receive) { recent_.push_back(receive); }

  [[gnu::always_inline]] void remove(PostedNode& receive) {
    receive.sequence == 0 ? receive.unlink() : remove_from_table(receive);
  }

  /// The earliest receive that matches a message, or null.
  [[gnu::always_inline]] PostedNode* find(const Envelope& message) {
    if (table_.empty() && !recent_.empty() && matches(recent_.front().key, message)) [[likely]] {
      return &recent_.front();
    }
    return search(message);
  }

  /// The oldest receive of each envelope.
  std::vector<EnvelopeNode*> heads() {
    file_recent();
    return table_.heads();
  }

 private:
  static bool matches(const Envelope& wanted, const Envelope& message) {
    return wanted.context == message.context &&
           (wanted.tag == message.tag || wanted.tag == any_tag) &&
           (wanted.source == message.source || wanted.source == any_source);
  }

  PostedNode* search(const Envelope& message);
  PostedNode* search_table(const Envelope& message) const;
  void remove_from_table(PostedNode& receive);
  void file_recent();

  IntrusiveList<PostedNode, EnvelopeNode> recent_;
  EnvelopeTable table_;
  std::uint64_t last_sequence_ = 0;
  Count wildcards_ = 0;  ///< In the table.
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
