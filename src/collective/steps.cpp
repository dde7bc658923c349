#include "collective/steps.hpp"

#include <algorithm>
#include <bit>

#include "collective/reduction_tree.hpp"
#include "collective/tuning.hpp"

namespace tutti::collective {
namespace {

Steps::Traffic at_distance(const CostModel::ByDistance& table, int hosts) {
  const std::size_t bits = std::bit_width(static_cast<unsigned>(hosts));
  return table[std::min(bits, table.size()) - 1];
}

Steps::Traffic loaded(Steps::Traffic traffic, Count messages) {
  traffic.load_percent *= messages;
  return traffic;
}

/// For a step that the cost model has no chains of messages for.
Steps::Traffic in_slow_chain(Steps::Traffic traffic) {
  traffic.latency = (traffic.latency + traffic.longest_latency) / 2;
  return traffic;
}

bool is_power_of_two(int number) { return std::has_single_bit(static_cast<unsigned>(number)); }

}  // namespace

int Steps::hosts_apart(int distance) const {
  switch (crowd_.order) {
    case Crowd::Order::blocks: return std::min(distance / crowd_.width, crowd_.hosts - 1);
    case Crowd::Order::round_robin: return distance % crowd_.hosts;
    default: return crowd_.hosts / 2;
  }
}

Steps::Traffic Steps::inside(int of_rank, int of_host) const {
  switch (costs_.sharing) {
    case CostModel::Sharing::of_rank: return loaded(costs_.inside_host, of_rank);
    case CostModel::Sharing::of_host: return loaded(costs_.inside_host, of_host);
    default: return costs_.inside_host;
  }
}

Steps::Traffic Steps::shift(int distance) const {
  if (const int hosts = hosts_apart(distance); hosts > 0) {
    return loaded(at_distance(costs_.shift, hosts), Count{crowd_.width} * crowd_.abreast);
  }
  const Traffic near = inside(1, crowd_.width);
  if (crowd_.hosts == 1 || crowd_.order != Crowd::Order::blocks) return near;
  // The last ranks of each host send to the next. A chain of such steps does so now and then.
  const Traffic far = loaded(costs_.next, distance);
  return {near.latency + (far.latency - near.latency) * distance / crowd_.width,
          far.longest_latency, std::max(near.load_percent, far.load_percent)};
}

Steps::Traffic Steps::ring() const {
  return hosts_apart(1) == 0 ? shift(1) : loaded(costs_.next, Count{crowd_.width} * crowd_.abreast);
}

int Steps::pairs() const { return crowd_.ranks - ReductionTree(crowd_.ranks).leaves(); }

bool Steps::has_hosts_as_branches() const {
  return crowd_.hosts > 1 && crowd_.order == Crowd::Order::blocks &&
         crowd_.least_width == crowd_.width && is_power_of_two(crowd_.width);
}

/// For hosts that are branches of the ReductionTree. `senders` are those of a host without pairs.
Steps::Traffic Steps::among_leaves(const CostModel::ByDistance& table, int distance,
                                   int senders) const {
  if (distance >= crowd_.width) {
    return loaded(at_distance(table, distance / crowd_.width), Count{senders} * crowd_.abreast);
  }
  // A host of pairs has half as many leaves, so its last level is that of the pairs of hosts.
  if (2 * distance < crowd_.width || is_power_of_two(crowd_.hosts)) return inside(1, senders);
  return loaded(costs_.pairing, std::max(senders / 2, 1));
}

Steps::Traffic Steps::swap(int distance) const {
  if (has_hosts_as_branches()) return among_leaves(costs_.swap, distance, crowd_.width);
  // The leaves after the pairs are displaced by their number, and may then straddle hosts.
  const int span = ranks_apart(distance);
  const bool is_aligned = is_power_of_two(crowd_.width) && pairs() % distance == 0;
  return is_aligned && hosts_apart(span) == 0 ? inside(1, crowd_.width)
                                              : in_slow_chain(shift(span));
}

Steps::Traffic Steps::rise(int distance) const {
  return has_hosts_as_branches() ? among_leaves(costs_.rise, distance, 1)
                                 : level(ranks_apart(distance));
}

Steps::Traffic Steps::pairing() const {
  return crowd_.width == 1 ? loaded(costs_.pairing, crowd_.abreast) : level(1);
}

Steps::Traffic Steps::level(int distance) const {
  const int hosts = hosts_apart(distance);
  if (hosts == 0) return inside(1, std::max(crowd_.width / 2 / distance, 1));
  Traffic traffic = at_distance(costs_.fan, hosts);
  const Count senders =
      crowd_.order == Crowd::Order::blocks ? 1 : Count{crowd_.width} * hosts / distance;
  traffic.load_percent = 100 * std::max<Count>(senders, 1) * crowd_.abreast;
  return traffic;
}

Steps::Traffic Steps::fan(int distance) const {
  const int hosts = hosts_apart(distance);
  if (hosts == 0) {
    const auto children = static_cast<int>(std::bit_width(static_cast<unsigned>(distance)));
    return inside(children, std::max(children, crowd_.width / 2 / distance));
  }
  Traffic traffic = level(distance);
  traffic.load_percent = traffic.load_percent * at_distance(costs_.fan, hosts).load_percent / 100;
  return traffic;
}

// It stands for one or two levels of a BinomialTree.
Steps::Traffic Steps::wide_fan(int stride, int children) const {
  const int distance = children > 1 ? 2 * stride : stride;
  Traffic traffic = fan(distance);
  traffic.latency = std::max(traffic.latency, level(stride).latency);
  // Half as many children again, but the nearer ones have a head start on the link.
  traffic.load_percent += (traffic.load_percent - level(distance).load_percent) / 8;
  return traffic;
}

Steps::Traffic Steps::shuffle() const {
  if (crowd_.hosts == 1) return inside(1, crowd_.ranks);
  // Routes are made for shifts. Reversed bits put about sqrt(ranks) messages on one link.
  const int root = 1 << std::bit_width(static_cast<unsigned>(crowd_.ranks)) / 2;
  return loaded(in_slow_chain(costs_.any_shift),
                Count{std::max(crowd_.width, root)} * crowd_.abreast);
}

const CostModel::Band& Steps::band(Count bytes) const {
  int index = costs_.band_count - 1;
  while (index > 0 && bytes + costs_.envelope_bytes <= costs_.bands[index].above_bytes) --index;
  return costs_.bands[index];
}

Count Steps::latency(Count of_route, Count bytes) const {
  return of_route * band(bytes).latency_percent / 100;
}

Count Steps::volume(Count bytes, Count load_percent) const {
  return (bytes + costs_.envelope_bytes) * band(bytes).volume_percent / 100 * load_percent / 100;
}

Count Steps::time(const Traffic& traffic, Count bytes) const {
  // A message that waits for its receive keeps all ranks in step with the slowest pair.
  const Count of_route = bytes > segment_bytes ? traffic.longest_latency : traffic.latency;
  return latency(of_route, bytes) + volume(bytes, traffic.load_percent) + 2 * per_message();
}

/// So many messages share a link. The near ones use it while the far ones are on their way.
Count Steps::crowded(const Traffic& traffic, Count bytes, Count messages) const {
  const Count all = volume(bytes, traffic.load_percent * messages * crowd_.abreast);
  return std::max(latency(traffic.longest_latency, bytes) + all / 4,
                  latency(traffic.latency, bytes) + all);
}

Count Steps::star(Count bytes, int others) const {
  const int neighbours = std::min(crowd_.width - 1, others);
  Count longest = time(inside(neighbours, neighbours), bytes);
  if (others > neighbours) {
    Traffic traffic = costs_.star;
    if (2 * others < crowd_.ranks) {
      traffic.latency = traffic.longest_latency = level(others).longest_latency;
    }
    longest = std::max(longest, crowded(traffic, bytes, others - neighbours));
  }
  return longest + others * per_message();
}

Count Steps::all_pairs(Count bytes, int owners) const {
  const int neighbours = crowd_.width - 1;
  const int owners_in_host = std::min(owners, crowd_.width);
  Count longest = time(inside(neighbours, neighbours * owners_in_host), bytes);
  if (crowd_.hosts > 1) {
    const Count strangers = crowd_.ranks - crowd_.width;
    // Owners lie side by side, so a quarter of the ranks load their links as much as all would.
    const Count of_host =
        std::min(strangers * owners_in_host, strangers * crowd_.width * 4 * owners / crowd_.ranks);
    longest = std::max(longest, crowded(costs_.all_pairs, bytes, of_host));
    if (owners < crowd_.ranks) {
      longest = std::max(longest, crowded(costs_.star, bytes, strangers * owners_in_host));
    }
  }
  return longest + (Count{crowd_.ranks} + owners) * per_message();
}

}  // namespace tutti::collective
