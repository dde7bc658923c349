// What recording and replaying ask of a simulation.

#include "platform/work_meter.hpp"

#include <sys/single_threaded.h>

#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

namespace tutti::sim {

TUTTI_EXPORT bool tutti_simulation_work_1(platform::WorkReading* reading) {
  if (!this_rank.is_attached()) return false;
  const RankSlot& slot = this_rank.segment().slot(this_rank.rank());
  // Each thread has a charge of its own.
  *reading = {.computed = slot.computed,
              .waits_for_cores = slot.shares_cores && __libc_single_threaded != 0,
              .charged = this_rank.timekeeper().charged(),
              .speed = slot.speed,
              .reference_speed = slot.speed * slot.slowdown};
  return true;
}
static_assert(std::is_same_v<decltype(tutti_simulation_work_1), platform::ReadWork>);

}  // namespace tutti::sim
