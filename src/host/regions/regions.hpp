#pragma once

#include "platform/shared_regions.hpp"

namespace tutti::host {

/// Regions that are anonymous files, whose descriptors go over abstract Unix sockets between
/// processes of one user. Nothing has a name in the file system, so nothing is ever left behind.
class AnonymousRegions final : public platform::SharedRegions {
 public:
  std::unique_ptr<platform::Region> open() override;
};

}  // namespace tutti::host
