#include "sim/network/flow_graph.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace tutti::sim {
namespace {

FlowGraph::Index checked_index(std::size_t first, std::size_t count) {
  if (first + count >= FlowGraph::none) {
    fail(ErrorClass::no_mem, "the messages under way cross too many links in all");
  }
  return static_cast<FlowGraph::Index>(first);
}

}  // namespace

FlowGraph::Index FlowGraph::add_resource(double capacity) {
  resources_.push_back({capacity});
  return static_cast<Index>(resources_.size() - 1);
}

FlowGraph::Index FlowGraph::take_edges(Index count) {
  if (count < spare_edges_.size() && spare_edges_[count] != none) {
    return std::exchange(spare_edges_[count], positions_[spare_edges_[count]]);
  }
  const Index first = checked_index(edges_.size(), count);
  edges_.resize(first + count);
  positions_.resize(first + count);
  return first;
}

inline void FlowGraph::widen_row(Resource& resource) {
  const std::size_t bits = resource.room_bits + 1;
  if (bits >= spare_members_.size()) spare_members_.resize(bits + 1, none);
  Index first = spare_members_[bits];
  if (first == none) {
    first = checked_index(members_.size(), std::size_t{1} << bits);
    members_.resize(first + (std::size_t{1} << bits));
  } else {
    spare_members_[bits] = members_[first].flow;
  }
  if (resource.edge_count > 0) {
    std::copy_n(&members_[resource.first_member], resource.edge_count, &members_[first]);
    give_back_row(resource);
  }
  resource.first_member = first;
  ++resource.room_bits;
}

void FlowGraph::give_back_row(const Resource& resource) {
  members_[resource.first_member].flow =
      std::exchange(spare_members_[resource.room_bits], resource.first_member);
}

FlowGraph::Index FlowGraph::add_flow(const Flow& flow, std::span<const Use> uses) {
  auto index = static_cast<Index>(flows_.size());
  if (spare_flows_.empty()) {
    flows_.push_back(flow);
    if (index % 64 == 0) live_.push_back(0);
  } else {
    index = spare_flows_.back();
    spare_flows_.pop_back();
    flows_[index] = flow;
  }
  live_[index / 64] |= std::uint64_t{1} << index % 64;
  const auto count = static_cast<Index>(uses.size());
  Index edge = take_edges(count);
  flows_[index].first_edge = edge;
  flows_[index].edge_count = count;
  for (const Use& use : uses) {
    Resource& resource = resources_[use.resource];
    if (resource.edge_count == 0 || resource.edge_count >> resource.room_bits != 0) {
      widen_row(resource);
    }
    edges_[edge] = use;
    positions_[edge] = resource.edge_count;
    members_[resource.first_member + resource.edge_count++] = {index, edge++};
    resource.pull += use.share * flow.weight;
    resource.wanted += use.share * flow.bound;
  }
  return index;
}

void FlowGraph::remove_flow(Index index) {
  Flow& flow = flows_[index];
  release(flow);
  for (Index edge = flow.first_edge; edge < flow.first_edge + flow.edge_count; ++edge) {
    const Use use = edges_[edge];
    Resource& resource = resources_[use.resource];
    if (--resource.edge_count == 0) {
      give_back_row(resource);
      resource = {resource.capacity};  // Rounding errors end here.
      continue;
    }
    const Member last = members_[resource.first_member + resource.edge_count];
    members_[resource.first_member + positions_[edge]] = last;
    positions_[last.edge] = positions_[edge];
    resource.pull -= use.share * flow.weight;
    // What is left of a far greater sum would be mostly its rounding errors.
    if (resource.pull < 1e-4 * use.share * flow.weight) add_up_pull(use.resource);
    resource.wanted -= use.share * flow.bound;
    resource.load -= use.share * flow.rate;
  }
  flow.end = never;
  live_[index / 64] &= ~(std::uint64_t{1} << index % 64);
  spare_flows_.push_back(index);
  if (flow_count() == 0) {
    // The next flows then lie in order, and reuse the edges whatever the length of their routes.
    spare_flows_.clear();
    flows_.clear();
    live_.clear();
    spare_edges_.clear();
    edges_.clear();
    positions_.clear();
    spare_members_.clear();
    members_.clear();
  } else if (flow.edge_count > 0) {
    if (flow.edge_count >= spare_edges_.size()) spare_edges_.resize(flow.edge_count + 1, none);
    positions_[flow.first_edge] = std::exchange(spare_edges_[flow.edge_count], flow.first_edge);
    flow.edge_count = 0;
  }
}

void FlowGraph::add_up_pull(Index index) {
  double pull = 0;
  for (const Member& member : members_of(index)) {
    pull += edges_[member.edge].share * flows_[member.flow].weight;
  }
  resources_[index].pull = pull;
}

void FlowGraph::set_bound(Flow& flow, double bound) {
  for (const Use& edge : edges_of(flow)) {
    resources_[edge.resource].wanted += edge.share * (bound - flow.bound);
  }
  flow.bound = bound;
}

void FlowGraph::hold(Flow& flow, Use bottleneck, double seconds) {
  flow.bottleneck = bottleneck;
  Resource& resource = resources_[bottleneck.resource];
  ++resource.held_flows;
  resource.held_load += static_cast<float>(bottleneck.share * flow.rate);
  resource.held_level = std::min(resource.held_level, static_cast<float>(flow.rate / flow.weight));
  resource.held_seconds = std::min(resource.held_seconds, static_cast<float>(seconds));
  resource.held_latency = std::min(resource.held_latency, flow.latency);
}

void FlowGraph::release(Flow& flow) {
  if (flow.bottleneck.resource == none) return;
  Resource& resource = resources_[std::exchange(flow.bottleneck.resource, none)];
  resource.held_load -= static_cast<float>(flow.bottleneck.share * flow.rate);
  if (--resource.held_flows == 0) forget_held(resource);
}

}  // namespace tutti::sim
