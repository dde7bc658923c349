#pragma once

#include <functional>
#include <queue>

#include "base/types.hpp"

namespace tutti::replay {

/// Gives out the lowest number that is free, so that each pass of a loop has the same ones.
class Slots {
 public:
  explicit Slots(Count first = 0) : end_(first) {}

  Count take() {
    if (free_.empty()) return end_++;
    const Count slot = free_.top();
    free_.pop();
    return slot;
  }
  void give_back(Count slot) { free_.push(slot); }

 private:
  std::priority_queue<Count, std::vector<Count>, std::greater<>> free_;
  Count end_;
};

}  // namespace tutti::replay
