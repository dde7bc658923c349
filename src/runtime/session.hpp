#pragma once

#include "comm/lineage.hpp"
#include "runtime/rank.hpp"

namespace tutti::runtime {

/// One user of the rank beside the world model, from MPI_Session_init to MPI_Session_finalize.
class Session final : public comm::Lineage {
 public:
  using Lineage::Lineage;

  /// Activates the rank. A null `info` is MPI_INFO_NULL.
  static Ref<Session> start(Rank& rank, const comm::Info* info,
                            const comm::ErrorHandler& error_handler);
  void finalize(Rank& rank);

  /// For MPI_Session_get_info.
  Ref<comm::Info> describe() const;

 private:
  ThreadLevel thread_level_ = ThreadLevel::single;
};

}  // namespace tutti::runtime
