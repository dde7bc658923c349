#include "io/strategy.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "io/two_phase.hpp"

namespace tutti::io {
namespace {

/// On one host, a longer run costs more to copy to an aggregator than its system call does.
constexpr Count long_run_to_read = 4 * kibibyte;
constexpr Count long_run_to_write = 32 * kibibyte;
/// So few system calls take less time than the rounds of messages that would save them.
constexpr Count few_runs = 16;
/// Hosts that write less than a typical stripe each take a server's lock from each other.
constexpr Count long_run_on_several_hosts = mebibyte;

Count long_run(const Share& share) {
  if (share.members.hosts() > 1)
    return std::max(long_run_on_several_hosts, share.hints.stripe_bytes);
  return share.movement.direction == Direction::read ? long_run_to_read : long_run_to_write;
}

Count choice_for(const Share& share) {
  if (share.members.size() == 1) return Hints::disable;
  return share.movement.direction == Direction::read ? share.hints.aggregate_reads
                                                     : share.hints.aggregate_writes;
}

/// Sets `stretch` to the part of the file to aggregate, or leaves it empty.
Task survey(Peers peers, Share* share, Stretch* stretch) {
  const Region& region = share->movement.region;
  const bool counts = region.bytes() > 0 && region.ascending();
  const Count runs = counts ? region.runs() : 0;
  const Offset start = counts ? region.start() : std::numeric_limits<Offset>::max();
  const Offset end = counts ? region.end() : 0;
  const bool alone = share->members.hosts() == 1;
  const bool fine = runs > (alone ? few_runs : 0) && region.bytes() / runs < long_run(*share);

  std::array<Count, 4> most{-start, end, fine ? 1 : 0, region.ascending() ? 0 : 1};
  Task step = share->members.maxima(peers, most);
  co_await step;
  const Stretch all{-most[0], most[1]};
  const bool forced = choice_for(*share) == Hints::enable;
  if (all.is_empty() || most[3] != 0 || (most[2] == 0 && !forced)) co_return;
  if (!forced) {
    std::array<Count, 3> total{region.bytes(), runs, counts ? end - start : 0};
    step = share->members.sums(peers, total);
    co_await step;
    const bool interleaved = total[2] > all.end - all.start;
    if (total[0] / total[1] >= long_run(*share) || (alone && !interleaved)) co_return;
  }
  *stretch = all;
}

}  // namespace

Task move_collectively(Peers peers, Share* share) {
  Stretch stretch;
  if (choice_for(*share) != Hints::disable) {
    Task step = survey(peers, share, &stretch);
    co_await step;
  }
  if (stretch.is_empty()) {
    share->failure.attempt(
        [share] { share->moved = move_directly(share->storage, share->hints, share->movement); });
    co_return;
  }
  try {
    Task step = move_in_two_phases(peers, share, stretch);
    co_await step;
  } catch (const std::bad_alloc&) {
    // The others would wait for this rank's messages for ever.
    peers.execution().end_job("the rank ran out of memory; try a smaller cb_buffer_size");
  }
}

}  // namespace tutti::io
