#include "sim/network/network.hpp"

#include <algorithm>
#include <limits>

namespace tutti::sim {
namespace {

/// Routes with less latency are shaken as if they had this much.
constexpr double least_noise_scale = 100e-9;
constexpr double most_noise = 400;
/// The way back is half of what a message costs to simulate, and for these it is 3 bytes at most.
constexpr Count largest_unacknowledged = 64;

}  // namespace

Network::Network(const machine::Machine& machine, Model model, Noise noise)
    : machine_(machine), model_(std::move(model)), noise_(noise), random_(noise.seed) {}

void Network::transfer(Token token, machine::HostId from, machine::HostId to, Count bytes) {
  const Count sent = bytes + model_.envelope_bytes;
  double latency = 0;
  double sluggishness = 0;
  double bound = std::numeric_limits<float>::max();
  uses_.clear();
  for (const machine::LinkId link : route(from, to)) {
    LinkState& state = state_of(link);
    state.bytes += sent;
    latency += state.link.latency;
    sluggishness += model_.weight_bytes / state.link.bandwidth;
    use(state, 1, bound);
  }
  if (model_.reverse_load > 0 && sent > largest_unacknowledged) {
    for (const machine::LinkId link : route(to, from))
      use(state_of(link), model_.reverse_load, bound);
  }
  if (latency > 0 && model_.window_bytes > 0) {
    bound = std::min(bound, model_.window_bytes / (2 * latency));
  }
  const double felt_latency = latency * model_.latency.at(sent);
  const double delay = felt_latency + draw_noise(felt_latency);
  sharing_.add_flow(std::min(sharing_.now() + to_nanoseconds(delay), longest_time),
                    {.token = token,
                     .work = static_cast<double>(sent) / model_.bandwidth.at(sent),
                     .weight = latency > 0 ? 1 / (latency + sluggishness) : 1,
                     .bound = bound,
                     .uses = uses_});
}

Nanoseconds Network::draw_delay(machine::HostId from, machine::HostId to) {
  if (noise_.seed == 0) return 0;
  double latency = 0;
  for (const machine::LinkId link : route(from, to)) latency += state_of(link).link.latency;
  return to_nanoseconds(draw_noise(latency * model_.latency.at(model_.envelope_bytes)));
}

void Network::start_work(Token token, machine::HostId host, const Work& work) {
  const auto [found, is_new] = processors_.try_emplace(host);
  if (is_new) found->second = sharing_.add_resource(machine_.host(host).cores);
  const Sharing::Use cores{found->second, 1};
  sharing_.add_flow(sharing_.now(),
                    {token, to_seconds(work.amount), work.cores, work.cores, {&cores, 1}});
}

std::vector<LinkLoad> Network::busiest_links(std::size_t most) const {
  std::vector<std::pair<double, machine::LinkId>> order;
  for (const auto& [link, state] : links_) {
    if (state.bytes == 0) continue;
    order.emplace_back(-static_cast<double>(state.bytes) / state.link.bandwidth, link);
  }
  std::ranges::sort(order);
  order.resize(std::min(order.size(), most));
  std::vector<LinkLoad> loads;
  for (const auto& [negated_seconds, link] : order) {
    loads.push_back({machine_.link_name(link), links_.at(link).bytes, -negated_seconds});
  }
  return loads;
}

Network::LinkState& Network::state_of(machine::LinkId link) {
  const auto [found, is_new] = links_.try_emplace(link);
  LinkState& state = found.value();
  if (is_new) {
    state.link = machine_.link(link);
    state.resource = state.link.shared ? sharing_.add_resource(state.link.bandwidth) : -1;
  }
  return state;
}

const std::vector<machine::LinkId>& Network::route(machine::HostId from, machine::HostId to) {
  route_.clear();
  machine_.route(from, to, route_);
  return route_;
}

void Network::use(const LinkState& state, double share, double& bound) {
  bound = std::min(bound, state.link.bandwidth / share);
  if (state.resource >= 0) uses_.push_back({state.resource, share});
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
