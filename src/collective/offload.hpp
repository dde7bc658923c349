#pragma once

#include "collective/task.hpp"
#include "op/reducer.hpp"

namespace tutti::collective {

/// Runs some collectives outside the rank. A platform::Bootstrap that is one too is asked first.
/// All ranks of an operation get the same answer, and after true the operation is done.
class Offload {
 public:
  virtual bool try_barrier(Peers peers) = 0;
  virtual bool try_allreduce(Peers peers, const void* in, void* out, Count count,
                             op::Reducer reducer) = 0;

 protected:
  ~Offload() = default;
};

}  // namespace tutti::collective
