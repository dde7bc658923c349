#include "sim/network/network.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/error.hpp"
#include "machine/profile.hpp"

namespace tutti::sim {
namespace {

/// Routes with less latency are shaken as if they had this much.
constexpr double least_noise_scale = 100e-9;
constexpr double most_noise = 400;
/// The way back is half of what a message costs to simulate, and for these it is 3 bytes at most.
constexpr Count largest_unacknowledged = 64;
constexpr double unlimited = std::numeric_limits<float>::max();

[[noreturn]] void fail_as_endless() {
  fail(ErrorClass::other,
       "the simulated time would pass its limit of {:.0f} years; check the machine's bandwidths, "
       "latencies and speeds",
       to_seconds(longest_time) / (365.25 * 86400));
}

}  // namespace

Network::Network(const machine::Machine& machine, Model model, Noise noise, Tolerance tolerance)
    : machine_(machine),
      model_(std::move(model)),
      noise_(noise),
      random_(noise.seed),
      sharing_(tolerance),
      links_(machine) {
  if (model_.file_bandwidth) file_system_ = sharing_.add_resource(*model_.file_bandwidth);
}

void Network::transfer(Token token, machine::HostId from, machine::HostId to, Count bytes) {
  const Count sent = bytes + model_.envelope_bytes;
  double latency = 0;
  for (const machine::LinkId link : route(from, to)) {
    LinkState& state = links_[link];
    state.bytes += sent;
    latency += latency_of(links_.figures(state));
  }
  latency = felt_latency(latency, from != to, sent);
  const Nanoseconds start = sharing_.now() + to_nanoseconds(latency + draw_noise(latency));
  if (start >= longest_time) fail_as_endless();
  starts_.add(start, Activity{token, sent, from, to, 0, Kind::message, 0});
}

Nanoseconds Network::draw_delay(machine::HostId from, machine::HostId to) {
  if (noise_.seed == 0) return 0;
  double latency = 0;
  for (const machine::LinkId link : route(from, to)) {
    latency += latency_of(links_.figures(links_[link]));
  }
  const Nanoseconds delay =
      to_nanoseconds(draw_noise(felt_latency(latency, from != to, model_.envelope_bytes)));
  if (sharing_.now() + delay >= longest_time) fail_as_endless();
  return delay;
}

void Network::start_work(Token token, machine::HostId host, const Work& work) {
  const Kind kind = work.kind == Work::Kind::compute ? Kind::compute
                    : work.kind == Work::Kind::read  ? Kind::read
                                                     : Kind::write;
  const auto cores = static_cast<float>(work.cores > 0 ? work.cores : 1);
  starts_.add(sharing_.now(), Activity{token, work.amount, host, host, cores, kind, 0});
}

Nanoseconds Network::next_time() {
  const Nanoseconds next = std::min(sharing_.next_time(), starts_.next_time());
  if (sharing_.is_idle()) return next;
  if (std::min(next, capacity_changes_.next_time()) >= longest_time) fail_as_endless();
  return std::min(next, capacity_changes_.next_time());
}

void Network::advance(Nanoseconds time, std::vector<Token>& ended) {
  if (time >= longest_time) fail_as_endless();
  const std::size_t first = ended.size();
  sharing_.advance(time, ended);
  for (std::size_t next = first; next < ended.size() && !on_varying_.empty(); ++next) {
    on_varying_.erase(ended[next]);
  }
  while (capacity_changes_.next_time() <= time) {
    const Index resource = capacity_changes_.take_next();
    varying_.at(resource).is_followed = false;
    if (sharing_.is_used(resource)) follow(resource);
  }
  if (starts_.next_time() <= time) start_batch();
}

/// In an order of their own, since the rounding of sums and the solver's shortcuts depend on it.
void Network::start_batch() {
  batch_.clear();
  while (starts_.next_time() <= sharing_.now()) {
    batch_.push_back(starts_.take_next());
    batch_.back().order = batch_.size() & 0x3fff'ffff;
  }
  const auto is_before = [](const Activity& first, const Activity& second) {
    if (first.from != second.from) return first.from < second.from;
    const auto key = [](const Activity& it) {
      return std::tuple(it.to, Kind{it.kind}, it.amount, it.cores,
                        it.kind == Kind::message ? Token{it.order} : it.token);
    };
    return key(first) < key(second);
  };
  if (!std::ranges::is_sorted(batch_, is_before)) std::ranges::sort(batch_, is_before);
  for (const Activity& activity : batch_) start(activity);
}

void Network::start(const Activity& activity) {
  const Sharing::Demand demand = demand_of(activity);
  bool varies = false;
  for (std::size_t next = 0; next < uses_.size() && !varying_.empty(); ++next) {
    const auto found = varying_.find(uses_[next].resource);
    if (found == varying_.end()) continue;
    varies = true;
    // No flow uses it yet, so none is asked for its demand.
    if (!found->second.is_followed) follow(found->first);
  }
  if (varies) {
    on_varying_.emplace(activity.token, activity);
  } else if (sharing_.now() + to_nanoseconds(demand.work / demand.bound) >= longest_time) {
    fail_as_endless();
  }
  sharing_.add_flow(demand);
}

void Network::follow(Index resource) {
  Varying& varying = varying_.at(resource);
  const double value = varying.profile->at(sharing_.now(), varying.initial);
  varying.is_followed = true;
  if (const std::optional<Nanoseconds> next = varying.profile->next_change(sharing_.now())) {
    capacity_changes_.add(*next, resource);
  }
  sharing_.set_capacity(resource, varying.scale > 0 ? value * varying.scale : unlimited,
                        [this](Token token) { return demand_of(on_varying_.at(token)).bound; });
}

Sharing::Demand Network::demand_of(const Activity& activity) {
  uses_.clear();
  if (activity.kind == Kind::message) return demand_of_message(activity);
  return activity.kind == Kind::compute ? demand_of_computing(activity)
                                        : demand_of_storage(activity);
}

Sharing::Demand Network::demand_of_message(const Activity& activity) {
  const Count sent = activity.amount;
  double latency = 0;
  double seconds_per_byte = 0;
  double bound = unlimited;
  for (const machine::LinkId id : route(activity.from, activity.to)) {
    LinkState& state = links_[id];
    const double bandwidth = use_link(state, 1);
    bound = std::min(bound, bandwidth);
    latency += latency_of(links_.figures(state));
    seconds_per_byte += 1 / (bandwidth > 0 ? bandwidth : links_.figures(state).bandwidth);
  }
  if (model_.reverse_load > 0 && sent > largest_unacknowledged) {
    const auto share = static_cast<float>(model_.reverse_load);
    for (const machine::LinkId id : route(activity.to, activity.from)) {
      bound = std::min(bound, use_link(links_[id], share) / share);
    }
  }
  if (latency > 0 && model_.window_bytes > 0) {
    bound = std::min(bound, model_.window_bytes / (2 * latency));
  }
  const bool leaves_host = activity.from != activity.to;
  const double slowness = latency + (leaves_host ? model_.end_latency : 0);
  return {.token = activity.token,
          .work = static_cast<double>(sent) / model_.bandwidth.at(sent),
          .weight = slowness > 0 ? 1 / (slowness + model_.weight_bytes * seconds_per_byte) : 1,
          .bound = bound,
          .uses = uses_,
          .latency = felt_latency(latency, leaves_host, sent)};
}

double Network::use_link(LinkState& state, float share) {
  const machine::Link& link = links_.figures(state);
  const machine::Profile* profile = link.bandwidth_profile;
  if (!link.shared && profile == nullptr) return link.bandwidth;
  if (state.resource == none) {
    state.resource = sharing_.add_resource(link.bandwidth);
    if (profile != nullptr) {
      varying_.emplace(state.resource, Varying{profile, link.bandwidth, link.shared ? 1.0 : 0.0});
    }
  }
  uses_.push_back({state.resource, share});
  return profile != nullptr ? profile->at(sharing_.now(), link.bandwidth) : link.bandwidth;
}

Sharing::Demand Network::demand_of_computing(const Activity& activity) {
  const machine::Host host = machine_.host(activity.from);
  const machine::Profile* profile = host.speed_profile;
  const auto [found, is_new] = processors_.try_emplace(activity.from);
  if (is_new) {
    found->second = sharing_.add_resource(host.cores);
    if (profile != nullptr) varying_.emplace(found->second, Varying{profile, 1, 1.0 * host.cores});
  }
  uses_.push_back({found->second, 1});
  const double pace = profile != nullptr ? profile->at(sharing_.now(), 1) : 1;
  const double cores = activity.cores;
  return {activity.token, to_seconds(activity.amount), cores,
          std::min<double>(cores, host.cores) * pace, uses_};
}

Sharing::Demand Network::demand_of_storage(const Activity& activity) {
  double bound = unlimited;
  if (const std::optional<machine::Disk> disk = machine_.host(activity.from).disk) {
    const auto [found, is_new] = disks_.try_emplace(activity.from);
    DiskResources& resources = found->second;
    if (is_new) {
      resources = {sharing_.add_resource(disk->read_bandwidth),
                   sharing_.add_resource(disk->write_bandwidth),
                   sharing_.add_resource(std::max(disk->read_bandwidth, disk->write_bandwidth))};
    }
    const bool reads = activity.kind == Kind::read;
    uses_.assign({{reads ? resources.read : resources.write, 1}, {resources.both, 1}});
    bound = reads ? disk->read_bandwidth : disk->write_bandwidth;
  } else if (model_.file_bandwidth) {
    uses_.push_back({file_system_, 1});
    bound = *model_.file_bandwidth;
  }
  return {activity.token, static_cast<double>(activity.amount), 1, bound, uses_};
}

std::vector<LinkLoad> Network::busiest_links(std::size_t most) const {
  // A heap with the least busy on top, since a large machine has millions.
  std::vector<std::tuple<double, machine::LinkId, Count>> busiest;
  links_.for_each([&](machine::LinkId link, const LinkState& state) {
    if (state.bytes == 0) return;
    const std::tuple entry(-static_cast<double>(state.bytes) / links_.figures(state).bandwidth,
                           link, state.bytes);
    if (busiest.size() == most && (most == 0 || busiest.front() < entry)) return;
    busiest.push_back(entry);
    std::ranges::push_heap(busiest);
    if (busiest.size() <= most) return;
    std::ranges::pop_heap(busiest);
    busiest.pop_back();
  });
  std::ranges::sort(busiest);
  std::vector<LinkLoad> loads;
  loads.reserve(busiest.size());
  for (const auto& [negated_seconds, link, bytes] : busiest) {
    loads.push_back({machine_.link_name(link), bytes, -negated_seconds});
  }
  return loads;
}

const std::vector<machine::LinkId>& Network::route(machine::HostId from, machine::HostId to) {
  route_.clear();
  machine_.route(from, to, route_);
  return route_;
}

double Network::latency_of(const machine::Link& link) const {
  const machine::Profile* profile = link.latency_profile;
  return profile != nullptr ? profile->at(sharing_.now(), link.latency) : link.latency;
}

double Network::felt_latency(double route_latency, bool leaves_host, Count bytes) const {
  return (route_latency + (leaves_host ? model_.end_latency : 0)) * model_.latency.at(bytes);
}

// A heavy tail: half of all delays are below the median, and one in n is over n medians. So a run
// stays close to the model, and yet now and then a message is overtaken by a chain of others.
double Network::draw_noise(double latency) {
  if (noise_.seed == 0) return 0;
  const double uniform = static_cast<double>((random_() >> 11) + 1) * 0x1p-53;
  return noise_.jitter * std::max(latency, least_noise_scale) *
         std::min(1 / uniform - 1, most_noise);
}

}  // namespace tutti::sim
