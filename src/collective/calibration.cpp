#include "collective/calibration.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "collective/host_layout.hpp"
#include "collective/operations.hpp"
#include "datatype/basic.hpp"

namespace tutti::collective {
namespace {

constexpr int most_timed_pairs = 3;
/// The first trip of each size pays for connecting and for page faults.
constexpr int fewest_trips = 3;
constexpr int most_trips = 16;
/// For the trips of one size, unless the fewest take longer.
constexpr platform::Nanoseconds time_for_trips = 300'000;
constexpr Count long_probe_bytes = 4 * segment_bytes;

Count nearest_power_of_two(Count number, Count least, Count most) {
  const auto raised = static_cast<std::uint64_t>(std::clamp(number, least, most) * 17 / 12);
  return static_cast<Count>(std::bit_floor(raised));
}

void keep_least(Timings* timings, Timings::Figure figure, Count time) {
  timings->least[figure] = std::min(timings->least[figure], time);
}

/// The first rank of one of the first hosts times its messages with that of a host half way round,
/// which in a large job lies beyond the nearest switch. Other ranks get `undefined`.
int timing_partner(Peers peers) {
  const HostLayout* layout = peers.layout();
  const int hosts = layout != nullptr ? layout->hosts() : peers.size();
  const auto first_rank = [&](int host) { return layout ? layout->rank_at(host, 0) : host; };
  for (int pair = 0; pair < std::min(most_timed_pairs, hosts / 2); ++pair) {
    if (peers.rank() == first_rank(pair)) return first_rank(pair + hosts / 2);
    if (peers.rank() == first_rank(pair + hosts / 2)) return first_rank(pair);
  }
  return undefined;
}

/// The first byte of a message says whether it is the last of its size.
Task time_trips(Peers peers, int partner, ReceiveBuffer probe, Timings::Figure figure,
                Timings* timings) {
  platform::Clock& clock = peers.endpoint().platform().clock;
  const platform::Nanoseconds deadline = clock.now() + time_for_trips;
  Batch batch(peers);
  bool is_last = false;
  for (int trip = 1; !is_last; ++trip) {
    const platform::Nanoseconds start = clock.now();
    is_last = trip == most_trips || (trip >= fewest_trips && start > deadline);
    probe.address[0] = static_cast<std::byte>(is_last);
    batch.send(partner, probe);
    co_await batch;
    if (figure == Timings::short_message) {
      keep_least(timings, Timings::short_send, clock.now() - start);
    }
    batch.receive(partner, probe);
    co_await batch;
    keep_least(timings, figure, (clock.now() - start) / 2);
  }
}

Task echo_trips(Peers peers, int partner, ReceiveBuffer probe) {
  Batch batch(peers);
  do {
    batch.receive(partner, probe);
    co_await batch;
    batch.send(partner, probe);
    co_await batch;
  } while (probe.address[0] == std::byte{0});
}

void time_reduction(platform::Clock& clock, Timings* timings) {
  const Ref<op::Operation> sum = op::make_builtin(op::Builtin::sum);
  const Ref<datatype::Datatype> type = datatype::make_basic(datatype::Basic::c_double);
  const op::Reducer reducer(*sum, *type);
  constexpr Count count = segment_bytes / sizeof(double);
  std::vector<double> operands(2 * count);
  for (int run = 0; run < most_trips; ++run) {
    const platform::Nanoseconds start = clock.now();
    reducer.combine(operands.data(), &operands[count], &operands[count], count);
    keep_least(timings, Timings::segment_reduced, clock.now() - start);
  }
}

Task time_pair(Peers peers, int partner, Timings* timings) {
  static constexpr std::array<std::pair<Timings::Figure, Count>, 4> sizes{
      {{Timings::short_message, 8},
       {Timings::whole_segment, segment_bytes},
       {Timings::beyond_segment, segment_bytes + 8},
       {Timings::long_message, long_probe_bytes}}};
  const bool leads = peers.rank() < partner;
  std::vector<std::byte> memory(long_probe_bytes);
  for (const auto& size : sizes) {
    const ReceiveBuffer probe = ReceiveBuffer::raw(memory.data(), size.second);
    Task trips;
    if (leads) {
      trips = time_trips(peers, partner, probe, size.first, timings);
    } else {
      trips = echo_trips(peers, partner, probe);
    }
    co_await trips;
  }
  if (leads) time_reduction(peers.endpoint().platform().clock, timings);
}

/// Leaves the least of each time and the most of each count, on all ranks.
Task share_figures(Peers peers, Calibration* calibration) {
  const Ref<op::Operation> least = op::make_builtin(op::Builtin::min);
  const Ref<datatype::Datatype> type = datatype::make_basic(datatype::Basic::int64);
  std::array<Count, Timings::figure_count + 3> words{
      -calibration->nonblockings, -calibration->persistents, -calibration->timings.measurements};
  std::ranges::copy(calibration->timings.least, words.begin() + 3);
  const op::Reducer reducer(*least, *type);
  Task reduction = allreduce(peers, words.data(), words.data(), std::ssize(words), reducer);
  co_await reduction;
  calibration->nonblockings = -words[0];
  calibration->persistents = -words[1];
  calibration->timings.measurements = -words[2];
  std::ranges::copy(std::span(words).subspan(3), calibration->timings.least.begin());
}

}  // namespace

LinkCosts costs_from(const Timings& timings) {
  using enum Timings::Figure;
  const auto time = [&](Timings::Figure figure) {
    return std::clamp<Count>(timings.least[figure], 1, Count{1} << 32);
  };
  const Count message = time(short_message);
  // In whole messages: none, or the request and its answer.
  const Count handshake = time(beyond_segment) - time(whole_segment) > message ? 2 : 0;
  // A network may need longer messages for its full speed, and a cache shorter ones. No segment is
  // much faster than a short message, so a smaller difference is noise.
  const Count of_long = (time(long_message) - (1 + handshake) * message) / 4;
  const Count segment =
      std::max(std::min(time(whole_segment) - message, of_long), divide_up(message, 16));
  const auto in_bytes = [&](Count nanoseconds) { return nanoseconds * segment_bytes / segment; };

  LinkCosts costs;
  costs.message = nearest_power_of_two(in_bytes(message), kibibyte, 256 * kibibyte);
  // A send over loopback delivers the message too. Some of the time is still latency.
  costs.per_message = std::min(nearest_power_of_two(in_bytes(time(short_send)), 64, mebibyte),
                               costs.message * 3 / 8);
  costs.handshake = handshake * costs.message;
  costs.reduce_percent = nearest_power_of_two(100 * time(segment_reduced) / segment, 1, 512);
  return costs;
}

Task calibrate(Peers peers, Calibration* calibration, int measurements) {
  Task step = share_figures(peers, calibration);
  co_await step;
  if (calibration->timings.measurements >= measurements) co_return;
  ++calibration->timings.measurements;
  if (const int partner = timing_partner(peers); partner != undefined) {
    step = time_pair(peers, partner, &calibration->timings);
    co_await step;
  }
  step = share_figures(peers, calibration);
  co_await step;
}

}  // namespace tutti::collective
