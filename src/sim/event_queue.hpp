#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "sim/segment.hpp"

namespace tutti::sim {

/// Things that are due at some time. Those due at once come in the order of their entry.
///
/// Ranks in step make very many things due at once. So the heap holds lists of items with the same
/// time, and most items go in and out in constant time.
template <class Item>
class EventQueue {
 public:
  std::size_t size() const { return size_; }
  Nanoseconds next_time() const { return lists_.empty() ? never : lists_.front().time; }
  const Item& next() const { return nodes_[lists_.front().first].item; }

  void add(Nanoseconds time, Item item) {
    const Index node = take_node(std::move(item));
    Tail& tail = tail_for(time);
    if (tail.node != none && tail.time == time) {
      nodes_[tail.node].next = node;
    } else {
      lists_.push_back({time, sequence_++, node});
      std::ranges::push_heap(lists_, is_later);
    }
    tail = {time, node};
  }

  Item take_next() {
    List& list = lists_.front();
    const Index node = std::exchange(list.first, nodes_[list.first].next);
    if (list.first == none) {
      if (Tail& tail = tail_for(list.time); tail.node == node) tail.node = none;
      std::ranges::pop_heap(lists_, is_later);
      lists_.pop_back();
    }
    Item item = std::move(nodes_[node].item);
    give_back(node);
    return item;
  }

  template <class Predicate>
  void remove_if(Predicate is_void) {
    tails_.fill({});
    for (List& list : lists_) {
      for (Index* link = &list.first; *link != none;) {
        if (is_void(nodes_[*link].item)) {
          give_back(std::exchange(*link, nodes_[*link].next));
        } else {
          link = &nodes_[*link].next;
        }
      }
    }
    std::erase_if(lists_, [](const List& list) { return list.first == none; });
    std::ranges::make_heap(lists_, is_later);
  }

 private:
  using Index = std::uint32_t;
  static constexpr Index none = ~Index{0};
  static constexpr int tail_bits = 8;

  struct Node {
    Item item;
    Index next;
  };

  struct List {
    Nanoseconds time;
    std::uint64_t sequence;
    Index first;
  };

  /// The end of the newest list for a time. If another time takes its place, a further list begins.
  struct Tail {
    Nanoseconds time = 0;
    Index node = none;
  };

  static constexpr auto is_later = [](const List& first, const List& second) {
    return first.time != second.time ? first.time > second.time : first.sequence > second.sequence;
  };

  Tail& tail_for(Nanoseconds time) {
    return tails_[static_cast<std::uint64_t>(time) * 0x9e37'79b9'7f4a'7c15 >> (64 - tail_bits)];
  }

  Index take_node(Item item) {
    ++size_;
    if (spare_ == none) {
      nodes_.push_back({std::move(item), none});
      return static_cast<Index>(nodes_.size() - 1);
    }
    const Index node = std::exchange(spare_, nodes_[spare_].next);
    nodes_[node] = {std::move(item), none};
    return node;
  }

  void give_back(Index node) {
    nodes_[node].next = std::exchange(spare_, node);
    --size_;
  }

  std::vector<Node> nodes_;
  Index spare_ = none;
  std::size_t size_ = 0;
  std::vector<List> lists_;
  std::uint64_t sequence_ = 0;
  std::array<Tail, 1 << tail_bits> tails_{};
};

}  // namespace tutti::sim
