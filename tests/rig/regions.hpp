#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "platform/shared_regions.hpp"
#include "rig/rig.hpp"
#include "rig/scheduler.hpp"

namespace tutti::rig {

/// What has been sent to each address. All ranks of a job share it.
using RegionPost = std::vector<std::shared_ptr<std::vector<std::byte>>>;

/// One rank's regions, which are blocks of the heap.
class FakeRegions final : public platform::SharedRegions {
 public:
  FakeRegions(Scheduler& scheduler, RegionPost& post, Sharing sharing)
      : scheduler_(scheduler), post_(post), sharing_(sharing) {}

  std::unique_ptr<platform::Region> open() override;

 private:
  class Region;

  Scheduler& scheduler_;
  RegionPost& post_;
  Sharing sharing_;
};

}  // namespace tutti::rig
