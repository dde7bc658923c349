#include "sim/network/subproblem.hpp"

#include <algorithm>

namespace tutti::sim {
namespace {

constexpr double open_rate = -1;

double level_when_full(const Subproblem::Resource& resource) {
  return std::max(resource.capacity - resource.load, 0.0) / resource.open_pull;
}

}  // namespace

void Subproblem::take_in_flow(Index index) {
  FlowGraph::Flow& flow = graph_.flow(index);
  if (flow.place != none) return;
  flow.place = static_cast<Index>(flows_.size());
  const auto first_use = static_cast<Index>(uses_.size());
  bool needs_bound = true;
  for (const FlowGraph::Edge& edge : graph_.edges_of(flow)) {
    FlowGraph::Resource& whole = graph_.resource(edge.resource);
    if (whole.place == none) {
      whole.place = static_cast<Index>(resources_.size());
      resources_.push_back(
          {edge.resource, whole.may_be_full(), whole.edge_count, whole.load, whole.capacity});
    }
    Resource& resource = resources_[whole.place];
    ++resource.uses;
    --resource.outer_uses;
    resource.outer_load -= edge.share * flow.rate;
    resource.pull += edge.share * flow.weight;
    needs_bound &= !resource.may_be_full || resource.capacity > edge.share * flow.bound;
    uses_.push_back({whole.place, edge.share});
  }
  flows_.push_back(
      {index, first_use, first_use + flow.edge_count, needs_bound, flow.weight, flow.bound});
}

void Subproblem::take_in_flows_of(Index resource) {
  const Index place = graph_.resource(resource).place;
  if (place != none && resources_[place].outer_uses == 0) return;
  graph_.for_flows_of(resource, [this](Index flow) { take_in_flow(flow); });
}

void Subproblem::clear() {
  for (const Flow& flow : flows_) graph_.flow(flow.index).place = none;
  for (const Resource& resource : resources_) graph_.resource(resource.index).place = none;
  flows_.clear();
  resources_.clear();
  uses_.clear();
}

void Subproblem::list_members_and_limits() {
  flow_limits_.clear();
  resource_limits_.clear();
  Index members = 0;
  for (Index place = 0; place < resources_.size(); ++place) {
    Resource& resource = resources_[place];
    resource.load = resource.outer_uses > 0 ? resource.outer_load : 0;
    resource.top_level = 0;
    resource.open_uses = resource.uses;
    resource.open_pull = resource.pull;
    resource.first_member = members += resource.uses;
    if (resource.may_be_full) resource_limits_.push_back({level_when_full(resource), place});
  }
  if (members_.size() < members) members_.resize(members);
  for (Index place = 0; place < flows_.size(); ++place) {
    Flow& flow = flows_[place];
    flow.rate = open_rate;
    flow.bottleneck.resource = none;
    if (flow.needs_bound) flow_limits_.push_back({flow.bound / flow.weight, place});
    for (Index use = flow.first_use; use < flow.end_use; ++use) {
      members_[--resources_[uses_[use].place].first_member] = {place, uses_[use].share};
    }
  }
}

/// Progressive filling: all rates rise in proportion to the weights, and each stops at its bound or
/// when one of its resources is full.
void Subproblem::solve() {
  const auto is_higher = [](const Limit& first, const Limit& second) {
    return first.level > second.level;
  };
  const auto fix_at_bound = [this](const Limit& limit) {
    Flow& flow = flows_[limit.place];
    if (flow.rate == open_rate) fix(flow, flow.bound, limit.level);
  };
  solved_flows_ += std::ssize(flows_);
  list_members_and_limits();
  std::ranges::make_heap(resource_limits_, is_higher);
  std::ranges::make_heap(flow_limits_, is_higher);
  while (!resource_limits_.empty()) {
    while (!flow_limits_.empty() && flow_limits_.front().level <= resource_limits_.front().level) {
      fix_at_bound(flow_limits_.front());
      std::ranges::pop_heap(flow_limits_, is_higher);
      flow_limits_.pop_back();
    }
    std::ranges::pop_heap(resource_limits_, is_higher);
    Limit& limit = resource_limits_.back();
    Resource& resource = resources_[limit.place];
    // A level only rises as other limits stop flows, so it is brought up to date only here.
    if (resource.open_uses > 0 && resource.open_pull > 0 &&
        level_when_full(resource) > limit.level * (1 + 1e-12)) {
      limit.level = level_when_full(resource);
      std::ranges::push_heap(resource_limits_, is_higher);
      continue;
    }
    saturate(resource, limit.level);
    resource_limits_.pop_back();
  }
  std::ranges::for_each(flow_limits_, fix_at_bound);
}

void Subproblem::saturate(Resource& resource, double level) {
  for (Index next = resource.first_member; resource.open_uses > 0; ++next) {
    const Use member = members_[next];
    Flow& flow = flows_[member.place];
    if (flow.rate != open_rate) continue;
    fix(flow, level * flow.weight, level);
    flow.bottleneck = {resource.index, member.share};
  }
}

void Subproblem::fix(Flow& flow, double rate, double level) {
  flow.rate = rate;
  const double weight = flow.weight;
  for (Index use = flow.first_use; use < flow.end_use; ++use) {
    Resource& resource = resources_[uses_[use].place];
    resource.load += uses_[use].share * rate;
    resource.open_pull -= uses_[use].share * weight;
    resource.top_level = std::max(resource.top_level, level);
    --resource.open_uses;
  }
}

}  // namespace tutti::sim
