#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/segment.hpp"

namespace tutti::sim {

/// Things that are due at some time. Those due at once come in the order of their entry.
template <class Item>
class EventQueue {
 public:
  std::size_t size() const { return entries_.size(); }
  Nanoseconds next_time() const { return entries_.empty() ? never : entries_.front().time; }
  const Item& next() const { return entries_.front().item; }

  void add(Nanoseconds time, Item item) {
    entries_.push_back({time, sequence_++, std::move(item)});
    std::ranges::push_heap(entries_, is_later);
  }

  Item take_next() {
    std::ranges::pop_heap(entries_, is_later);
    Item item = std::move(entries_.back().item);
    entries_.pop_back();
    return item;
  }

  template <class Predicate>
  void remove_if(Predicate is_void) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_void(entry.item); });
    std::ranges::make_heap(entries_, is_later);
  }

 private:
  struct Entry {
    Nanoseconds time;
    std::uint64_t sequence;
    Item item;
  };

  static constexpr auto is_later = [](const Entry& first, const Entry& second) {
    return first.time != second.time ? first.time > second.time : first.sequence > second.sequence;
  };

  std::vector<Entry> entries_;
  std::uint64_t sequence_ = 0;
};

}  // namespace tutti::sim
