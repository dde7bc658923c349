#pragma once

#include <span>
#include <vector>

#include "io/region.hpp"

// A region as numbers that another rank can be sent. It keeps the region's loops, so it is short
// for a regular one, and never more than a few numbers for each run.

namespace tutti::io {

/// `region` is ascending and not empty.
std::vector<Count> outline_of(const Region& region);

/// The region that an outline stands for.
class OutlinedRegion {
 public:
  explicit OutlinedRegion(std::span<const Count> outline);

  const Region& region() const { return region_; }

 private:
  Ref<const Datatype> tile_;
  Region region_;
};

}  // namespace tutti::io
