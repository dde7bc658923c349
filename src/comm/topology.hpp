#pragma once

#include <cstdint>

#include "base/object.hpp"
#include "collective/operations.hpp"

namespace tutti::comm {

/// One rank's view of a communicator's virtual topology. It never changes, so duplicates share it.
class Topology : public Object {
 public:
  enum class Kind : std::uint8_t { cartesian, graph, distributed_graph };

  virtual Kind kind() const = 0;
  /// The spans last as long as the topology.
  virtual collective::Neighbours neighbours() const = 0;
};

}  // namespace tutti::comm
