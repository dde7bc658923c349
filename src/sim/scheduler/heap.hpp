#pragma once

#include <cstddef>
#include <thread>

#include "base/types.hpp"

namespace tutti::sim {

/// The memory of messages under way. It tunes malloc for the whole of the scheduler's process.
///
/// Every hand-over empties the TLB, so the heap is put on huge pages. And the messages can be as
/// large as all the ranks' buffers, so past a limit their pages go back as those fill.
class Heap {
 public:
  /// `spare_cpu` faults pages in ahead of their use. It is `undefined` among light ranks, which
  /// share the heap, and must find no thread in their process.
  explicit Heap(int spare_cpu);

  /// Puts what others have added to the heap on huge pages too.
  void follow_growth();

  void* allocate(Count bytes);
  void free(void* block, Count bytes);

 private:
  int spare_cpu_;
  Count page_bytes_;
  Count most_kept_;
  Count held_ = 0;
  std::byte* start_;
  std::byte* end_;
  std::jthread faulting_;
};

}  // namespace tutti::sim
