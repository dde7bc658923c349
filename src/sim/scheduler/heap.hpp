#pragma once

#include <cstddef>

#include "base/types.hpp"

namespace tutti::sim {

/// The memory of messages under way. It tunes malloc for the whole of the scheduler's process.
///
/// Every hand-over empties the TLB, so the heap is put on huge pages. And the messages can be as
/// large as all the ranks' buffers, so past a limit their pages go back as those fill.
class Heap {
 public:
  Heap();

  void* allocate(Count bytes);
  void free(void* block, Count bytes);

 private:
  Count page_bytes_;
  Count most_kept_;
  Count held_ = 0;
  std::byte* start_;
  std::byte* end_;
};

}  // namespace tutti::sim
