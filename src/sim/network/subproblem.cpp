#include "sim/network/subproblem.hpp"

#include <algorithm>

namespace tutti::sim {
namespace {

constexpr double open_rate = -1;

double level_when_full(const Subproblem::Resource& resource) {
  const double level = std::max(resource.capacity - resource.load, 0.0) / resource.open_pull;
  // What is unused belongs to the flows outside too. One flow must not race ahead on all of it.
  return resource.outer_held > 0 ? std::min<double>(level, resource.outer_level) : level;
}

/// Mends a heap whose first level has risen, in half the steps of a pop and a push.
template <class Limit>
void sift_down(std::vector<Limit>& heap) {
  if (heap.empty()) return;
  const Limit risen = heap.front();
  std::size_t hole = 0;
  for (std::size_t child = 1; child < heap.size(); child = 2 * hole + 1) {
    const std::size_t other = std::min(child + 1, heap.size() - 1);
    child += static_cast<std::size_t>(heap[other].level < heap[child].level);
    if (heap[child].level >= risen.level) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = risen;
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
      resources_.push_back({edge.resource, whole.may_be_full(), whole.edge_count, whole.held_flows,
                            whole.top_level, whole.load, whole.capacity});
    }
    Resource& resource = resources_[whole.place];
    ++resource.uses;
    --resource.outer_uses;
    resource.outer_load -= edge.share * flow.rate;
    resource.pull += edge.share * flow.weight;
    needs_bound &= !resource.may_be_full || resource.capacity > edge.share * flow.bound;
    uses_.push_back({whole.place, edge.share});
  }
  if (flow.bottleneck.resource != none) {
    --resources_[graph_.resource(flow.bottleneck.resource).place].outer_held;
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
    Limit& limit = resource_limits_.front();
    Resource& resource = resources_[limit.place];
    // A level only rises as other limits stop flows, so it is brought up to date only here.
    if (resource.open_uses > 0 && resource.open_pull > 0 &&
        level_when_full(resource) > limit.level * (1 + 1e-12)) {
      limit.level = level_when_full(resource);
    } else {
      saturate(resource, limit.level);
      limit = resource_limits_.back();
      resource_limits_.pop_back();
    }
    sift_down(resource_limits_);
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
