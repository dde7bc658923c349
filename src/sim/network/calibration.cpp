#include "sim/network/calibration.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "collective/reduction_tree.hpp"
#include "sim/network/link_table.hpp"

namespace tutti::sim {
namespace {

using collective::CostModel;

/// Of all the shifts that make up an exchange between all pairs, so many are followed.
constexpr int sampled_shifts = 31;
/// Fewer if their routes have more links than this together, as on a long ring.
constexpr Count most_sampled_links = Count{1} << 23;
/// These keep the sums of the estimates within 64 bits on any machine.
constexpr double most_latency_bytes = 1 << 24;
constexpr double most_percent = 100 * 256;

Count percent_of(double factor) {
  return std::llround(std::clamp(100 * factor, 1.0, most_percent));
}

/// Adds up the routes of messages that start together.
class RouteTally {
 public:
  /// `bandwidth` gives the unit of time.
  RouteTally(const machine::Machine& machine, const Model& model, double bandwidth)
      : machine_(machine),
        bandwidth_(bandwidth),
        end_latency_(model.end_latency),
        overhead_((model.overheads.send.at(0) + model.overheads.receive.at(0)) /
                  model.latency.at(model.envelope_bytes)),
        links_(machine) {}

  /// Returns the latency.
  Count add(machine::HostId from, machine::HostId to) {
    route_.clear();
    try {
      machine_.route(from, to, route_);
    } catch (const Error&) {
      return 0;
    }
    double latency = overhead_ + (from != to ? end_latency_ : 0);
    last_load_ = 0;
    for (const machine::LinkId id : route_) {
      Use& use = links_[id];
      const machine::Link& link = links_.figures(use);
      use.messages = link.shared && use.pattern == pattern_ ? use.messages + 1 : 1;
      use.pattern = pattern_;
      use.in_all_patterns = link.shared ? use.in_all_patterns + 1 : 1;
      latency += link.latency;
      last_load_ = std::max(last_load_, use.messages * bandwidth_ / link.bandwidth);
      total_load_ = std::max(total_load_, use.in_all_patterns * bandwidth_ / link.bandwidth);
      shares_links_ |= link.shared;
    }
    ++routes_;
    links_followed_ += std::ssize(route_);
    latencies_ += latency;
    longest_ = std::max(longest_, latency);
    load_ = std::max(load_, last_load_);
    return in_bytes(latency);
  }

  /// Of the routes since the last call. The load is divided by `messages`.
  CostModel::Traffic take(int messages = 1) {
    ++pattern_;
    return {in_bytes(std::exchange(latencies_, 0) / std::max(std::exchange(routes_, 0), 1)),
            in_bytes(std::exchange(longest_, 0)), percent_of(std::exchange(load_, 0) / messages)};
  }

  /// The time of a byte on the busiest link of the last route, and of all that were ever added.
  double last_load() const { return last_load_; }
  double total_load() const { return total_load_; }
  Count links_followed() const { return links_followed_; }
  bool shares_links() const { return shares_links_; }

 private:
  struct Use {
    std::uint32_t kind = 0;
    int pattern = 0;
    int messages = 0;
    int in_all_patterns = 0;
  };

  Count in_bytes(double seconds) const {
    return std::llround(std::min(seconds * bandwidth_, most_latency_bytes));
  }

  const machine::Machine& machine_;
  double bandwidth_;
  double end_latency_;
  double overhead_;  ///< Before the latency factor, which the cost model applies to all.
  LinkTable<Use> links_;
  std::vector<machine::LinkId> route_;
  int pattern_ = 1;
  int routes_ = 0;
  Count links_followed_ = 0;
  double latencies_ = 0;
  double longest_ = 0;
  double load_ = 0;
  double last_load_ = 0;
  double total_load_ = 0;
  bool shares_links_ = false;
};

std::vector<machine::HostId> in_order_of_first_use(std::span<const machine::HostId> hosts) {
  std::vector<bool> seen(static_cast<std::size_t>(std::ranges::max(hosts)) + 1);
  std::vector<machine::HostId> distinct;
  for (const machine::HostId host : hosts) {
    if (!seen[host]) distinct.push_back(host);
    seen[host] = true;
  }
  return distinct;
}

double bandwidth_between(const machine::Machine& machine, const Model& model, machine::HostId from,
                         machine::HostId to) {
  RouteTally tally(machine, model, 1);
  tally.add(from, to);
  return tally.last_load() > 0 ? 1 / tally.last_load() : machine::Parts().link.bandwidth;
}

/// Follows the steps of an algorithm, in which a host passes on what it has received.
class Relay {
 public:
  Relay(RouteTally& tally, std::span<const machine::HostId> hosts)
      : tally_(tally), hosts_(hosts), ready_(hosts.size()), reached_(hosts.size()) {}

  void send(int from, int to) {
    reached_[to] = std::max(reached_[to], ready_[from] + tally_.add(hosts_[from], hosts_[to]));
  }

  CostModel::Traffic end_step() {
    CostModel::Traffic traffic = tally_.take();
    traffic.latency = std::ranges::max(reached_) - std::ranges::max(ready_);
    ready_ = reached_;
    return traffic;
  }

 private:
  RouteTally& tally_;
  std::span<const machine::HostId> hosts_;
  std::vector<Count> ready_;
  std::vector<Count> reached_;
};

/// Takes `step(distance)` for the distances below `limit`, which is 2 or more. The last stands for
/// longer ones too, as a spawned job may have more hosts than the first.
template <class Step>
CostModel::ByDistance by_distance(int limit, Step step) {
  CostModel::ByDistance table;
  for (std::size_t bit = 0; bit < table.size(); ++bit) {
    table[bit] = 1 << bit < limit ? step(1 << bit) : table[bit - 1];
  }
  return table;
}

CostModel::Traffic shift_by(int distance, std::span<const machine::HostId> hosts,
                            RouteTally& tally) {
  for (int host = 0; host < std::ssize(hosts); ++host) {
    tally.add(hosts[host], hosts[(host + distance) % std::ssize(hosts)]);
  }
  return tally.take();
}

void calibrate_movements(RouteTally& tally, std::span<const machine::HostId> hosts,
                         CostModel& costs) {
  const auto count = static_cast<int>(hosts.size());
  costs.next = shift_by(1, hosts, tally);
  Relay circle(tally, hosts);
  costs.shift = by_distance(count, [&](int distance) {
    for (int host = 0; host < count; ++host) circle.send(host, (host + distance) % count);
    return circle.end_step();
  });
  Relay tree(tally, hosts);
  costs.fan = by_distance(count, [&](int distance) {
    for (int child = distance; child < count; child += 2 * distance)
      tree.send(child, child - distance);
    CostModel::Traffic traffic = tree.end_step();
    if (2 * distance > count) traffic.latency = traffic.longest_latency;
    for (int child = 1; child <= distance; child *= 2) tally.add(hosts[0], hosts[child]);
    traffic.load_percent = percent_of(tally.last_load());
    tally.take();
    return traffic;
  });
  for (int host = 1; host < count; ++host) tally.add(hosts[host], hosts[0]);
  costs.star = tally.take(count - 1);
}

void calibrate_reductions(RouteTally& tally, std::span<const machine::HostId> hosts,
                          CostModel& costs) {
  const collective::ReductionTree tree(static_cast<int>(hosts.size()));
  const auto fold_pairs = [&](Relay& relay, int root) {
    for (int leaf = 0; tree.is_pair(leaf); ++leaf) {
      relay.send(tree.holder(leaf, 1, root) ^ 1, tree.holder(leaf, 1, root));
    }
    const CostModel::Traffic traffic = relay.end_step();
    return tree.is_pair(0) ? traffic : costs.next;
  };
  Relay doubling(tally, hosts);
  costs.pairing = fold_pairs(doubling, undefined);
  costs.swap = by_distance(tree.leaves(), [&](int distance) {
    for (int leaf = 0; leaf < tree.leaves(); ++leaf) {
      doubling.send(tree.last_rank(leaf), tree.last_rank(leaf ^ distance));
    }
    return doubling.end_step();
  });
  Relay rising(tally, hosts);
  fold_pairs(rising, 0);
  costs.rise = by_distance(tree.leaves(), [&](int width) {
    for (int leaf = 0; leaf < tree.leaves(); leaf += 2 * width) {
      const int holder = tree.holder(leaf, 2 * width, 0);
      const int left = tree.holder(leaf, width, 0);
      rising.send(left == holder ? tree.holder(leaf + width, width, 0) : left, holder);
    }
    return rising.end_step();
  });
}

/// `tally` is a fresh one.
void calibrate_all_pairs(RouteTally tally, std::span<const machine::HostId> hosts,
                         CostModel& costs) {
  const int others = static_cast<int>(hosts.size()) - 1;
  const int wanted = std::min(others, sampled_shifts);
  CostModel::Traffic sum{.load_percent = 0};
  int shifts = 0;
  for (; shifts < wanted && tally.links_followed() < most_sampled_links; ++shifts) {
    // Steps of the golden ratio spread evenly along every axis of a grid.
    const double fraction = std::fmod((shifts + 1) * std::numbers::phi, 1);
    const int distance = 1 + (wanted == others ? shifts : static_cast<int>(fraction * others));
    const CostModel::Traffic traffic = shift_by(distance, hosts, tally);
    sum.latency += traffic.latency;
    sum.load_percent += traffic.load_percent;
    sum.longest_latency = std::max(sum.longest_latency, traffic.longest_latency);
  }
  const Count longest = std::max(sum.longest_latency, costs.star.longest_latency);
  costs.any_shift = {sum.latency / shifts, longest, sum.load_percent / shifts};
  costs.all_pairs = {sum.latency / shifts, longest, percent_of(tally.total_load() / shifts)};
}

void copy_bands(const Model& model, CostModel& costs) {
  std::set<Count> starts{0};
  for (const Factors* factors : {&model.latency, &model.bandwidth}) {
    for (const auto& [bytes, factor] : factors->steps()) starts.insert(std::max<Count>(bytes, 0));
  }
  // Of more steps than there is room for, an even selection.
  const std::vector<Count> sizes(starts.begin(), starts.end());
  const std::size_t count = std::min(sizes.size(), costs.bands.size());
  for (std::size_t index = 0; index < count; ++index) {
    const Count above = sizes[index * sizes.size() / count];
    costs.bands[index] = {above, percent_of(model.latency.at(above + 1)),
                          percent_of(1 / model.bandwidth.at(above + 1))};
  }
  costs.band_count = static_cast<int>(count);
}

}  // namespace

CostModel calibrate(const machine::Machine& machine, const Model& model,
                    std::span<const machine::HostId> hosts) {
  const std::vector<machine::HostId> distinct = in_order_of_first_use(hosts);
  const double bandwidth =
      bandwidth_between(machine, model, distinct[0], distinct[distinct.size() > 1 ? 1 : 0]);
  CostModel costs;
  costs.envelope_bytes = model.envelope_bytes;
  // Flows share a link at once, where real messages queue. So all that a sender has credit for, by
  // default, arrives together.
  costs.burst_bytes = std::max(32 * mebibyte / std::ssize(hosts), 256 * kibibyte);
  copy_bands(model, costs);

  RouteTally loopback(machine, model, bandwidth);
  loopback.add(distinct[0], distinct[0]);
  costs.inside_host = loopback.take();
  costs.sharing = loopback.shares_links() ? CostModel::Sharing::of_host : CostModel::Sharing::none;
  if (distinct.size() > 1) {
    RouteTally tally(machine, model, bandwidth);
    calibrate_movements(tally, distinct, costs);
    calibrate_reductions(tally, distinct, costs);
    calibrate_all_pairs(RouteTally(machine, model, bandwidth), distinct, costs);
  }
  return costs;
}

}  // namespace tutti::sim
