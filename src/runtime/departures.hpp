#pragma once

#include <map>
#include <memory>

#include "message/standstill.hpp"
#include "platform/other_jobs.hpp"

namespace tutti::runtime {

class Needs;
class Rank;

/// Finds waits for processes of other jobs that have left MPI. No Judge can, as each knows one job.
class Departures {
 public:
  explicit Departures(Rank& rank) : rank_(rank) {}

  /// Whether the wait cannot end without such a process.
  bool block(const message::Standstill& standstill);
  /// Stops following all processes.
  void clear() { lifelines_.clear(); }

 private:
  bool block(const message::Want& want, const Needs& needs);
  bool has_left(ProcessId process);

  Rank& rank_;
  std::map<ProcessId, std::shared_ptr<platform::Lifeline>> lifelines_;
};

}  // namespace tutti::runtime
