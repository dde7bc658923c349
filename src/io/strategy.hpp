#pragma once

#include "io/direct.hpp"
#include "io/members.hpp"

namespace tutti::io {

/// One rank's share in a collective read or write.
struct Share {
  const Members& members;
  Storage& storage;
  Hints hints;  ///< A copy, as they may change while a nonblocking call runs.
  Movement movement;
  Count moved = 0;
  Failure failure{};
};

/// Moves the data in two phases or directly, whichever suits the shares of all ranks.
Task move_collectively(Peers peers, Share* share);

}  // namespace tutti::io
