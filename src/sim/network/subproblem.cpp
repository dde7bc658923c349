#include "sim/network/subproblem.hpp"

#include <algorithm>

namespace tutti::sim {

void Subproblem::make_room() {
  if (fills_.size() < graph_.resource_count()) fills_.resize(graph_.resource_count());
  if (open_places_.size() < graph_.flow_bound()) open_places_.resize(graph_.flow_bound(), none);
}

void Subproblem::take_in_flow(Index index) {
  if (flows_.empty()) make_room();
  if (open_places_[index] != none) return;
  const FlowGraph::Flow& flow = graph_.flow(index);
  for (const FlowGraph::Use& use : graph_.edges_of(flow)) {
    Fill& fill = fills_[use.resource];
    if (fill.place == none) {
      const FlowGraph::Resource& whole = graph_.resource(use.resource);
      fill = {.load = whole.load, .place = static_cast<Index>(resources_.size())};
      resources_.push_back({use.resource, whole.may_be_full(), whole.edge_count, whole.held_flows,
                            whole.top_level, whole.capacity});
    }
    fill.load -= use.share * flow.rate;
    fill.open_pull += use.share * flow.weight;
    ++fill.open_uses;
    --resources_[fill.place].outer_uses;
  }
  if (flow.bottleneck.resource != none) {
    --resources_[fills_[flow.bottleneck.resource].place].outer_held;
  }
  list_flow(index, flow);
}

inline void Subproblem::list_flow(Index index, const FlowGraph::Flow& flow) {
  const auto place = static_cast<Index>(flows_.size());
  open_places_[index] = place;
  use_count_ += flow.edge_count;
  flows_.push_back({index, flow.first_edge, flow.edge_count, flow.weight});
  const auto implies_bound = [&](FlowGraph::Use use) {
    const FlowGraph::Resource& resource = graph_.resource(use.resource);
    return resource.may_be_full() && resource.capacity <= use.share * flow.bound;
  };
  if (!graph_.any_use(flow, implies_bound))
    flow_limits_.push_back({flow.bound / flow.weight, place});
}

void Subproblem::take_in_flows_of(Index resource) {
  const Index place = resource < fills_.size() ? fills_[resource].place : none;
  if (place != none && resources_[place].outer_uses == 0) return;
  graph_.for_flows_of(resource, [this](Index flow) { take_in_flow(flow); });
}

/// It starts from the graph's sums over all flows, and so need not follow the routes of the many.
void Subproblem::take_in_crowds() {
  const auto is_wanted = [this](const FlowGraph::Flow& flow) {
    const auto is_crowded = [this](FlowGraph::Use use) {
      return graph_.resource(use.resource).crowd > 0;
    };
    return graph_.any_use(flow, is_crowded) || flow.is_provisional;
  };
  make_room();
  if (graph_.resource_count() > 16 * graph_.flow_count()) {
    // Most of the machine is idle, and would take longer to go through.
    graph_.for_flows([&](Index index) {
      if (is_wanted(graph_.flow(index))) take_in_flow(index);
    });
    return;
  }
  list_used_resources();
  graph_.for_flows([&](Index index) {
    if (open_places_[index] != none) return;
    const FlowGraph::Flow& flow = graph_.flow(index);
    if (is_wanted(flow)) return list_flow(index, flow);
    leave_out(flow);
  });
  if (flows_.size() < graph_.flow_count()) drop_unused_resources();
}

/// As if all flows were in the subproblem.
void Subproblem::list_used_resources() {
  resources_.resize(graph_.resource_count());
  Index count = 0;
  for (Index index = 0; index < graph_.resource_count(); ++index) {
    const FlowGraph::Resource& whole = graph_.resource(index);
    const bool is_used = whole.edge_count > 0;
    fills_[index] = {0, whole.pull, whole.edge_count, 0, is_used ? count : none};
    resources_[count] = {index, whole.may_be_full(), 0, 0, whole.top_level, whole.capacity};
    count += static_cast<Index>(is_used);
  }
  resources_.resize(count);
}

void Subproblem::drop_unused_resources() {
  Index count = 0;
  for (const Resource& resource : resources_) {
    Fill& fill = fills_[resource.index];
    fill.place = fill.open_uses > 0 ? count : none;
    if (fill.open_uses > 0) resources_[count++] = resource;
  }
  resources_.resize(count);
}

void Subproblem::leave_out(const FlowGraph::Flow& flow) {
  for (const FlowGraph::Use& use : graph_.edges_of(flow)) {
    Fill& fill = fills_[use.resource];
    fill.load += use.share * flow.rate;
    fill.open_pull -= use.share * flow.weight;
    --fill.open_uses;
    ++resources_[fill.place].outer_uses;
  }
  if (flow.bottleneck.resource != none) {
    ++resources_[fills_[flow.bottleneck.resource].place].outer_held;
  }
}

void Subproblem::clear() {
  for (const Flow& flow : flows_) open_places_[flow.index] = none;
  for (const Resource& resource : resources_) fills_[resource.index].place = none;
  flows_.clear();
  resources_.clear();
  flow_limits_.clear();
  use_count_ = 0;
}

/// Negative if it has no open flow.
inline double Subproblem::level_when_full(const Resource& resource) const {
  const Fill& fill = fills_[resource.index];
  if (fill.open_uses == 0) return -1;
  if (fill.open_pull <= 0) return 0;  // By rounding. Then it keeps the level that it had.
  const double level = std::max(resource.capacity - fill.load, 0.0) / fill.open_pull;
  // What is unused belongs to the flows outside too. One flow must not race ahead on all of it.
  return resource.outer_held > 0 ? std::min<double>(level, resource.outer_level) : level;
}

/// Progressive filling: all rates rise in proportion to the weights, and each stops at its bound or
/// when one of its resources is full.
void Subproblem::solve() {
  const auto fix_at_bound = [this](const Limit& limit) {
    Flow& flow = flows_[limit.place];
    if (open_places_[flow.index] == none) return false;
    fix(flow, graph_.flow(flow.index).bound, limit.level);
    return true;
  };
  solved_flows_ += std::ssize(flows_);
  for (Index place = 0; place < resources_.size(); ++place) {
    const Resource& resource = resources_[place];
    if (resource.outer_uses == 0) fills_[resource.index].load = 0;
    if (resource.may_be_full) resource_limits_.add({level_when_full(resource), place});
  }
  std::ranges::make_heap(flow_limits_, is_higher);
  const auto reach = [&](const Limit& limit) {
    bool may_have_risen = false;
    while (!flow_limits_.empty() && flow_limits_.front().level <= limit.level) {
      may_have_risen |= fix_at_bound(flow_limits_.front());
      std::ranges::pop_heap(flow_limits_, is_higher);
      flow_limits_.pop_back();
    }
    if (!may_have_risen) saturate(resources_[limit.place].index, limit.level);
    return !may_have_risen;
  };
  resource_limits_.drain([this](Index place) { return level_when_full(resources_[place]); }, reach);
  std::ranges::for_each(flow_limits_, fix_at_bound);
}

void Subproblem::saturate(Index resource, double level) {
  const std::span<const FlowGraph::Member> members = graph_.members_of(resource);
  if (stopped_.size() < members.size()) stopped_.resize(members.size());
  // With no branch, since the processor cannot guess which are open.
  std::size_t count = 0;
  for (const FlowGraph::Member& member : members) {
    stopped_[count] = member;
    count += static_cast<std::size_t>(open_places_[member.flow] != none);
  }
  for (const FlowGraph::Member& member : std::span(stopped_).first(count)) {
    __builtin_prefetch(&flows_[open_places_[member.flow]]);
    __builtin_prefetch(&graph_.edge(member.edge));
  }
  for (const FlowGraph::Member& member : std::span(stopped_).first(count)) {
    const Flow& flow = flows_[open_places_[member.flow]];
    __builtin_prefetch(&graph_.edge(flow.first_edge));
    __builtin_prefetch(&graph_.edge(flow.first_edge + flow.edge_count - 1));
  }
  for (const FlowGraph::Member& member : std::span(stopped_).first(count)) {
    if (open_places_[member.flow] == none) continue;  // Its route crosses the resource twice.
    Flow& flow = flows_[open_places_[member.flow]];
    flow.bottleneck = graph_.edge(member.edge);
    fix(flow, level * flow.weight, level);
  }
}

inline void Subproblem::fix(Flow& flow, double rate, double level) {
  open_places_[flow.index] = none;
  flow.rate = rate;
  const double less_weight = -flow.weight;  // Two like sums are one instruction.
  const auto top_level = static_cast<float>(level);
  for (const FlowGraph::Use use : graph_.edges(flow.first_edge, flow.edge_count)) {
    Fill& fill = fills_[use.resource];
    fill.load += use.share * rate;
    fill.open_pull += use.share * less_weight;
    fill.top_level = std::max(fill.top_level, top_level);
    --fill.open_uses;
  }
}

}  // namespace tutti::sim
