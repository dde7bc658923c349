#pragma once

#include "os/system.hpp"
#include "sim/driver/plan.hpp"
#include "sim/segment.hpp"

namespace tutti::sim {

/// The anonymous file behind one run's segment, mapped and set up for the plan, with no slot taken.
class SegmentFile {
 public:
  SegmentFile(const SimPlan& plan, const SimOptions& options);
  SegmentFile(const SegmentFile&) = delete;
  SegmentFile& operator=(const SegmentFile&) = delete;
  ~SegmentFile();

  SharedSegment segment() const { return SharedSegment(start_); }
  /// Where the calling process's descendants find it. The kernel lets no other user in, and a
  /// script need not pass a descriptor on.
  std::string path() const;

 private:
  os::Descriptor file_;
  void* start_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace tutti::sim
