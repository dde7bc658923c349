#include "sim/network/sharing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace tutti::sim {
namespace {

constexpr std::size_t all_flows = std::numeric_limits<std::size_t>::max();
/// Flows with longer routes than this make a crowd sooner.
constexpr std::size_t uses_per_flow = 8;
constexpr int local_tries = 4;
constexpr std::size_t sampled_flows = 128;

/// Waits are cut to a power of two, and end at a multiple of it. So many of them end together.
std::int8_t bits_of_wait(double seconds) {
  const auto wait = static_cast<std::uint64_t>(to_nanoseconds(seconds));
  return static_cast<std::int8_t>(std::bit_width(wait | 1) - 1);
}

Nanoseconds end_of_wait(Nanoseconds now, int bits) {
  return (now + (Nanoseconds{1} << bits) - 1) >> bits << bits;
}

/// In max-min fairness, a resource that holds a flow is full, and no flow on it has a higher level.
float deficit_of(const FlowGraph::Resource& resource) {
  if (resource.held_flows == 0) return 0;
  const double unused = resource.capacity - resource.load;
  const double by_waste = unused > 0 ? unused / (unused + std::max(resource.held_load, 0.0F)) : 0;
  const float by_level =
      resource.top_level > resource.held_level ? 1 - resource.held_level / resource.top_level : 0;
  return std::min(static_cast<float>(by_waste) + by_level, 1.0F);
}

}  // namespace

void Sharing::set_capacity(Index resource, double capacity,
                           const std::function<double(Token)>& bound_of) {
  graph_.resource(resource).capacity = capacity;
  graph_.for_flows_of(resource, [&](Index index) {
    Flow& flow = graph_.flow(index);
    graph_.set_bound(flow, bound_of(flow.token));
    flow.lone_seconds = 0;
  });
  subproblem_.take_in_flows_of(resource);
  grow_subproblem(0, all_flows);
  subproblem_.solve();
  adopt_solution();
}

void Sharing::add_flow(const Demand& demand) {
  if (is_idle()) busy_since_ = now_;
  const Flow flow{.token = demand.token,
                  .rest = demand.work,
                  .weight = demand.weight,
                  .bound = demand.bound,
                  .start = now_,
                  .updated = now_,
                  .latency = static_cast<float>(demand.latency),
                  .lone_seconds = static_cast<float>(demand.work / demand.bound)};
  started_.push_back(graph_.add_flow(flow, demand.uses));
}

Nanoseconds Sharing::next_time() {
  settle_changes();
  if (is_idle()) return never;
  const auto is_void = [this](const End& end) {
    return static_cast<std::uint32_t>(graph_.flow(end.flow).end) != end.time;
  };
  if (ends_.size() > 4 * graph_.flow_count() + 1024) ends_.remove_if(is_void);
  for (;; widen_horizon()) {
    while (ends_.size() > 0 && graph_.flow(ends_.next().flow).end != ends_.next_time()) {
      ends_.take_next();
    }
    const Nanoseconds next =
        std::min({ends_.next_time(), reviews_.next_time(), newcomers_.next_time()});
    if (next < horizon_ || horizon_ == never) return next;
  }
}

void Sharing::widen_horizon() {
  const Nanoseconds span = horizon_ - now_ + 1;
  move_horizon(span < (longest_time - horizon_) / 4 ? horizon_ + 4 * span : never);
}

void Sharing::move_horizon(Nanoseconds time) {
  const Nanoseconds old = std::exchange(horizon_, time);
  if (time <= old) return;
  graph_.for_flows([&](Index index) {
    const Nanoseconds end = graph_.flow(index).end;
    if (end >= old && end < horizon_) ends_.add(end, {index, static_cast<std::uint32_t>(end)});
  });
}

void Sharing::advance(Nanoseconds time, std::vector<Token>& ended) {
  settle_changes();
  while (horizon_ <= time && horizon_ != never) widen_horizon();
  now_ = time;
  while (!is_idle() && ends_.next_time() <= now_) {
    const Index index = ends_.take_next().flow;
    if (graph_.flow(index).end != now_) continue;
    ended.push_back(graph_.flow(index).token);
    finish(index);
  }
}

void Sharing::visit_flows(Index resource, const std::function<void(Token, double)>& visit) {
  graph_.for_flows_of(
      resource, [&](Index index) { visit(graph_.flow(index).token, graph_.flow(index).rate); });
}

void Sharing::finish(Index index) {
  Flow& flow = graph_.flow(index);
  flow.is_provisional = false;
  for (const Use& use : graph_.edges_of(flow)) {
    Resource& resource = graph_.resource(use.resource);
    if (resource.held_flows > 0 && !std::exchange(resource.is_changed, true)) {
      changed_.push_back(use.resource);
    }
  }
  graph_.remove_flow(index);
  if (!is_idle()) return;
  horizon_ = never;
  calm_.end();
  // What is left in the queues is void, and would name flows that no longer exist.
  while (ends_.size() > 0) ends_.take_next();
  while (reviews_.size() > 0) reviews_.take_next();
  while (newcomers_.size() > 0) newcomers_.take_next();
}

void Sharing::settle_changes() {
  for (const Index index : started_) {
    if (graph_.flow(index).is_new) start(index);
  }
  started_.clear();
  for (const Index index : changed_) {
    Resource& resource = graph_.resource(index);
    if (!std::exchange(resource.is_changed, false)) continue;
    if (resource.crowd == 0 && resource.held_flows > 0) {
      subproblem_.take_in_flows_of(index);
      if (solve_unless_crowded()) continue;
    }
    review(index);
  }
  changed_.clear();
  while (reviews_.next_time() <= now_) {
    const Index index = reviews_.take_next();
    std::int8_t& bits = graph_.resource(index).due_bits;
    if (bits < 0 || end_of_wait(now_, bits) != now_) continue;
    bits = -1;
    review(index);
  }
  if (!due_.empty() || newcomers_.next_time() <= now_) solve_due();
}

void Sharing::start(Index index) {
  const Flow& flow = graph_.flow(index);
  bool competes = false;
  for (const Use& use : graph_.edges_of(flow)) {
    const Resource& resource = graph_.resource(use.resource);
    if (!resource.may_be_full()) continue;
    if (resource.crowd > 0) return take_what_is_unused(index);
    competes = true;
  }
  if (competes) {
    subproblem_.take_in_flow(index);
    if (!solve_unless_crowded()) take_what_is_unused(index);
  } else {
    add_load(flow, flow.bound);
    set_rate(index, flow.bound);
  }
}

void Sharing::take_what_is_unused(Index index) {
  Flow& flow = graph_.flow(index);
  double rate = flow.bound;
  double hoped_rate = flow.bound;
  Use bottleneck{none, 0};
  // A route may cross a resource twice, so each use claims its share before any is judged.
  claims_.resize(graph_.resource_count());
  for (const Use& use : graph_.edges_of(flow)) claims_[use.resource] += use.share;
  for (const Use& use : graph_.edges_of(flow)) {
    const Resource& resource = graph_.resource(use.resource);
    const double claim = std::exchange(claims_[use.resource], 0);
    if (!resource.may_be_full() || claim == 0) continue;
    const double unused = std::max(resource.capacity - resource.load, 0.0) / (claim * (1 + 1e-6));
    const double allowed = std::min(unused, resource.held_level * flow.weight);
    hoped_rate = std::min(hoped_rate, std::max(unused, resource.top_level * flow.weight));
    if (allowed >= rate) continue;
    rate = allowed;
    bottleneck = use;
  }
  add_load(flow, rate);
  set_rate(index, rate);
  if (bottleneck.resource != none && !is_content(flow)) {
    const double top_rate = graph_.resource(bottleneck.resource).top_level * flow.weight;
    if (rate > 0 && rate >= (1 - tolerance_.rate) * top_rate) {
      hold(flow, bottleneck);
    } else {
      flow.is_provisional = true;
      // A newcomer may have no rate at all, and so has less patience.
      const Resource& resource = graph_.resource(bottleneck.resource);
      const double patience = std::max(patience_at(resource) / 3, tolerance_.least_wait);
      const double duration = duration_at(flow, hoped_rate);
      const double wait = std::max({patience * duration, tolerance_.latency_wait * flow.latency,
                                    calm_at(resource, duration)});
      newcomers_.add(end_of_wait(now_, bits_of_wait(wait)), index);
    }
  }
  if (rate == 0) return;
  for (const Use& use : graph_.edges_of(flow)) review(use.resource);
}

void Sharing::add_load(const Flow& flow, double rate) {
  const auto level = static_cast<float>(rate / flow.weight);
  for (const Use& use : graph_.edges_of(flow)) {
    Resource& resource = graph_.resource(use.resource);
    resource.load += use.share * rate;
    resource.top_level = std::max(resource.top_level, level);
  }
}

/// No resource holds the flow.
inline void Sharing::set_rate(Index index, double rate) {
  Flow& flow = graph_.flow(index);
  flow.rest = std::max(flow.rest - flow.rate * to_seconds(now_ - flow.updated), 0.0);
  flow.updated = now_;
  flow.rate = rate;
  flow.is_new = flow.is_provisional = false;
  const double seconds = flow.rest > 0 ? flow.rest / rate : 0;
  // Rounded up on a resource, which a stream of tiny flows could otherwise overfill.
  const double rounding = flow.edge_count > 0 ? 0.499e-9 : 0;
  Nanoseconds end = now_ + to_nanoseconds(seconds + rounding);
  if (end >= longest_time) end = never;
  if (std::exchange(flow.end, end) != end && end < horizon_) {
    ends_.add(end, {index, static_cast<std::uint32_t>(end)});
  }
}

/// With its latency.
double Sharing::duration_at(const Flow& flow, double rate) const {
  return flow.latency + to_seconds(now_ - flow.start) + (flow.rest > 0 ? flow.rest / rate : 0);
}

/// A tiny message is all latency, and has nothing to gain from another solve.
bool Sharing::is_content(const Flow& flow) const {
  const double slack = tolerance_.latency * flow.latency;
  return slack > 0 && to_seconds(flow.end - flow.start) < flow.lone_seconds + slack;
}

inline void Sharing::hold(Flow& flow, Use bottleneck) {
  const double top_rate = graph_.resource(bottleneck.resource).top_level * flow.weight;
  graph_.hold(flow, bottleneck, duration_at(flow, std::max(flow.rate, top_rate)));
}

double Sharing::patience_at(const Resource& resource) const {
  const double fraction = resource.crowd / tolerance_.large_crowd;
  return std::clamp(tolerance_.most_wait * fraction * fraction, tolerance_.least_wait,
                    tolerance_.most_wait);
}

double Sharing::calm_at(const Resource& resource, double duration) const {
  return resource.crowd > tolerance_.exact_flows ? calm_.wait_for(duration) : 0;
}

/// Brings the resource's account up to date, and sees that it is solved before its debt is too
/// high.
void Sharing::review(Index index) {
  Resource& resource = graph_.resource(index);
  if (resource.held_flows == 0 && resource.unfairness.is_clear() && resource.waste.is_clear())
    return;
  const double elapsed = to_seconds(now_ - std::exchange(resource.reviewed, now_));
  const double unused =
      resource.held_flows > 0 ? std::max(1 - resource.load / resource.capacity, 0.0) : 0;
  resource.unfairness.update(elapsed, deficit_of(resource) - tolerance_.rate);
  resource.waste.update(elapsed, unused - tolerance_.rate);
  if (resource.unfairness.growth <= 0) return;
  // In a large crowd some resource is always in debt, so only wasted capacity cuts the wait short.
  const double seconds = resource.held_seconds;
  const double grace = tolerance_.latency_wait * resource.held_latency;
  const double wait_of_crowd =
      std::min(std::max((patience_at(resource) - tolerance_.least_wait) * seconds, grace),
               resource.waste.time_until(tolerance_.waste * seconds + grace));
  const std::int8_t bits =
      bits_of_wait(std::max({resource.unfairness.time_until(tolerance_.debt * seconds),
                             wait_of_crowd, calm_at(resource, seconds)}));
  if (resource.due_bits >= 0 && resource.due_bits <= bits) return;
  resource.due_bits = bits;
  if (end_of_wait(now_, bits) == now_) {
    due_.push_back(index);
  } else {
    reviews_.add(end_of_wait(now_, bits), index);
  }
}

/// Solves all that the subproblem's flows affect. False if they turn out to be part of a crowd.
bool Sharing::solve_unless_crowded() {
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < subproblem_.resources().size(); ++next) {
    const Subproblem::Resource& reached = subproblem_.resources()[next];
    if (!reached.leads_out()) continue;
    if (const std::uint16_t crowd = graph_.resource(reached.index).crowd; crowd > 0) {
      for (const Subproblem::Resource& part : subproblem_.resources()) {
        if (part.may_be_full && graph_.resource(part.index).crowd == 0)
          graph_.resource(part.index).crowd = crowd;
      }
      subproblem_.clear();
      return false;
    }
    subproblem_.take_in_flows_of(reached.index);
  }
  subproblem_.solve();
  adopt_solution();
  return true;
}

void Sharing::solve_due() {
  if (is_much_due()) {
    for (const Index index : due_) {
      Resource& resource = graph_.resource(index);
      if (std::exchange(resource.due_bits, -1) >= 0 && resource.crowd == 0) {
        subproblem_.take_in_flows_of(index);
      }
    }
    due_.clear();
    solve_crowds();
  }
  while (newcomers_.next_time() <= now_) {
    const Index index = newcomers_.take_next();
    if (graph_.flow(index).is_provisional) take_in_with_rivals(index);
  }
  // A solution may make its neighbours due. Mostly that dies out. If not, each further try has the
  // flows of the last and as many more, which must come to an end.
  solved_.clear();
  for (int tries = 1; !due_.empty() || !subproblem_.flows().empty(); ++tries) {
    for (const Index index : solved_) subproblem_.take_in_flow(index);
    const std::size_t known = subproblem_.resources().size();
    for (const Index index : due_) take_in_due(index);
    due_.clear();
    grow_subproblem(known, 2 * solved_.size());
    solved_.clear();
    if (is_subproblem_large()) {
      solve_crowds();
      continue;
    }
    if (tries >= local_tries) {
      for (const Subproblem::Flow& flow : subproblem_.flows()) solved_.push_back(flow.index);
    }
    subproblem_.solve();
    adopt_solution();
  }
}

/// With all the flows that they affect, so nothing is due afterwards.
void Sharing::solve_crowds() {
  while (newcomers_.size() > 0) newcomers_.take_next();
  subproblem_.take_in_crowds();
  grow_subproblem(0, all_flows);
  subproblem_.solve();
  plan_calm();
  adopt_solution();
}

/// Tells early, from the sizes of the due resources, that the subproblem would be large.
bool Sharing::is_much_due() const {
  std::size_t uses = 0;
  for (const Index index : due_) {
    const Resource& resource = graph_.resource(index);
    if (resource.due_bits >= 0 && resource.crowd > 0) uses += resource.edge_count;
  }
  return 3 * uses > graph_.flow_count();
}

/// Then it would go on to upset most of the others.
bool Sharing::is_subproblem_large() const {
  return 12 * subproblem_.flows().size() > graph_.flow_count();
}

void Sharing::take_in_due(Index index) {
  Resource& resource = graph_.resource(index);
  if (std::exchange(resource.due_bits, -1) < 0) return;
  if (resource.crowd > 0 && is_subproblem_large()) return;
  subproblem_.take_in_flows_of(index);
  const double fair_level = (1 - tolerance_.rate) * resource.top_level;
  if (resource.held_level >= fair_level || is_subproblem_large()) return;
  graph_.for_flows_of(index, [&](Index member) {
    const Flow& flow = graph_.flow(member);
    if (flow.bottleneck.resource == index && flow.rate < fair_level * flow.weight) {
      take_in_with_rivals(member);
    }
  });
}

/// A flow that lacks its share has to be given room all along its route.
void Sharing::take_in_with_rivals(Index index) {
  const Flow& flow = graph_.flow(index);
  subproblem_.take_in_flow(index);
  if (is_subproblem_large()) return;
  for (const Use& use : graph_.edges_of(flow)) {
    const Resource& resource = graph_.resource(use.resource);
    const double lack = use.share * (flow.weight * resource.top_level - flow.rate);
    if (resource.may_be_full() && resource.capacity - resource.load < lack) {
      subproblem_.take_in_flows_of(use.resource);
    }
  }
}

/// Until it has so many flows, or all there are. It goes through the resources from `first` on.
void Sharing::grow_subproblem(std::size_t first, std::size_t flows) {
  for (std::size_t next = first;
       next < subproblem_.resources().size() && subproblem_.flows().size() < flows; ++next) {
    const Subproblem::Resource& reached = subproblem_.resources()[next];
    if (reached.leads_out()) subproblem_.take_in_flows_of(reached.index);
  }
}

/// From a sample of the solution, which has not been adopted yet.
void Sharing::plan_calm() {
  const std::span<const Subproblem::Flow> flows = subproblem_.flows();
  if (flows.empty()) return;
  const std::size_t step = 1 + flows.size() / sampled_flows;
  for (std::size_t place = 0; place < flows.size(); place += step) {
    const Flow& flow = graph_.flow(flows[place].index);
    const double work = flow.rest - flow.rate * to_seconds(now_ - flow.updated);
    const double rest = work > 0 ? work / flows[place].rate : 0;
    calm_.sample(rest, flow.latency + to_seconds(now_ - flow.start + 1) + rest);
  }
  const double size = std::min(1.0, static_cast<double>(flows.size()) / tolerance_.calm_crowd);
  const double span = calm_.plan(tolerance_.calm * size, to_seconds(now_ - busy_since_));
  move_horizon(later(now_, to_nanoseconds(1.5 * span) + 1));
}

void Sharing::adopt_solution() {
  const bool is_crowd =
      std::max(subproblem_.flows().size(), subproblem_.use_count() / uses_per_flow) >
          tolerance_.exact_flows ||
      std::ranges::any_of(subproblem_.resources(), &Subproblem::Resource::leads_out);
  const bool holds_no_others =
      std::ranges::all_of(subproblem_.resources(),
                          [](const Subproblem::Resource& part) { return part.outer_held == 0; });
  const auto size =
      static_cast<std::uint16_t>(std::min<std::size_t>(subproblem_.flows().size(), UINT16_MAX));
  for (const Subproblem::Resource& part : subproblem_.resources()) {
    Resource& resource = graph_.resource(part.index);
    const Subproblem::Fill& fill = subproblem_.fill_of(part);
    resource.load = fill.load;
    resource.crowd = is_crowd && part.may_be_full ? std::max<int>(size, resource.crowd / 2) : 0;
    if (holds_no_others) FlowGraph::forget_held(resource);
    if (part.outer_uses == 0) {
      resource.top_level = 0;
      resource.is_changed = false;
      resource.due_bits = -1;
    }
    if (!is_crowd) resource.unfairness = resource.waste = {};
    resource.top_level = std::max(resource.top_level, fill.top_level);
  }
  if (!holds_no_others) {
    for (const Subproblem::Flow& flow : subproblem_.flows()) {
      graph_.release(graph_.flow(flow.index));
    }
  }
  for (const Subproblem::Flow& flow : subproblem_.flows()) {
    Flow& whole = graph_.flow(flow.index);
    whole.bottleneck.resource = none;
    set_rate(flow.index, flow.rate);
    if (flow.bottleneck.resource != none && !is_content(whole)) hold(whole, flow.bottleneck);
  }
  for (const Subproblem::Resource& part : subproblem_.resources()) {
    if (is_crowd) review(part.index);
  }
  subproblem_.clear();
}

}  // namespace tutti::sim
