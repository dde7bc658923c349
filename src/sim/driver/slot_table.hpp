#pragma once

#include <span>
#include <unordered_map>

#include "host/jobs/spawn_request.hpp"
#include "sim/driver/plan.hpp"
#include "sim/segment.hpp"

namespace tutti::sim {

/// Gives the processes of a simulation their slots on the segment, and their hosts.
class SlotTable {
 public:
  /// What the names on the segment need, with room for those of spawned jobs' hosts.
  static Count name_bytes_for(const SimPlan& plan);

  /// Gives slots to the first job.
  SlotTable(const SimPlan& plan, SharedSegment segment);

  /// Gives slots to a spawned job after all others. Throws a CommandError, and then gives none.
  void add(const host::SpawnRequest& request, int parent_slot);

 private:
  struct UsedHost {
    int ranks = 0;
    std::uint32_t name = 0;
    int ranks_of_job = 0;  ///< Of the last job that was added.
  };

  void share_cores();
  void add_job(std::span<const machine::HostId> hosts);
  void choose_hosts(const platform::SpawnedProgram& program, const std::string& folder,
                    int parent_slot, std::vector<machine::HostId>& hosts) const;

  const SimPlan& plan_;
  SharedSegment segment_;
  std::unordered_map<machine::HostId, UsedHost> used_;
  std::size_t name_bytes_ = 0;
};

}  // namespace tutti::sim
