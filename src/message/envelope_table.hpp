#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/intrusive_list.hpp"
#include "platform/packet.hpp"

namespace tutti::message {

/// A member of an EnvelopeTable. Those with equal keys form a circle in order of entry, and only
/// the oldest is in the hash chain, so a long queue never slows the search for another key.
struct EnvelopeNode : ListHook<EnvelopeNode> {
  Envelope key;
  EnvelopeNode* next_key = nullptr;
  EnvelopeNode** chained_from = nullptr;  ///< Null unless this is the oldest of its key.

  /// The next younger node with the same key, or after the youngest the oldest.
  EnvelopeNode& following() { return static_cast<EnvelopeNode&>(*next); }
  EnvelopeNode& preceding() { return static_cast<EnvelopeNode&>(*previous); }
};

/// A first-in, first-out queue for each envelope. Every operation takes constant time.
class EnvelopeTable {
 public:
  bool empty() const { return keys_ == 0; }

  EnvelopeNode* oldest(const Envelope& key) const {
    EnvelopeNode* node = buckets_[bucket_of(key)];
    while (node != nullptr && node->key != key) node = node->next_key;
    return node;
  }

  /// Makes sure that the next `push` cannot fail.
  void reserve() {
    if (keys_ == buckets_.size()) grow();
  }

  void push(EnvelopeNode& node) {
    if (EnvelopeNode* first = oldest(node.key)) {
      node.chained_from = nullptr;
      node.link_before(*first);
      return;
    }
    reserve();
    node.next = node.previous = &node;
    chain(node, buckets_[bucket_of(node.key)]);
    ++keys_;
  }

  void remove(EnvelopeNode& node) {
    if (EnvelopeNode** place = node.chained_from) {
      *place = node.next_key;
      if (node.next_key != nullptr) node.next_key->chained_from = place;
      if (node.next == &node) {
        --keys_;
      } else {
        chain(node.following(), *place);
      }
    }
    node.unlink();
  }

  /// The oldest node of each key.
  std::vector<EnvelopeNode*> heads() const {
    std::vector<EnvelopeNode*> found;
    found.reserve(keys_);
    for (EnvelopeNode* node : buckets_) {
      for (; node != nullptr; node = node->next_key) found.push_back(node);
    }
    return found;
  }

 private:
  std::size_t bucket_of(const Envelope& key) const {
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    const std::uint64_t source = static_cast<std::uint32_t>(key.source);
    const std::uint64_t mixed =
        key.context * golden_ratio + (source << 29) + static_cast<std::uint32_t>(key.tag);
    return mixed * golden_ratio >> shift_;
  }

  static void chain(EnvelopeNode& node, EnvelopeNode*& place) {
    node.next_key = std::exchange(place, &node);
    node.chained_from = &place;
    if (node.next_key != nullptr) node.next_key->chained_from = &node.next_key;
  }

  [[gnu::noinline]] void grow() {
    const std::vector<EnvelopeNode*> nodes = heads();
    buckets_ = std::vector<EnvelopeNode*>(4 * buckets_.size());
    shift_ -= 2;
    for (EnvelopeNode* node : nodes) chain(*node, buckets_[bucket_of(node->key)]);
  }

  std::vector<EnvelopeNode*> buckets_ = std::vector<EnvelopeNode*>(16);
  int shift_ = 64 - 4;
  std::size_t keys_ = 0;
};

}  // namespace tutti::message
