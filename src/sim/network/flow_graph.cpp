#include "sim/network/flow_graph.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace tutti::sim {

FlowGraph::Index FlowGraph::add_resource(double capacity) {
  resources_.push_back({capacity});
  return static_cast<Index>(resources_.size() - 1);
}

FlowGraph::Index FlowGraph::take_edges(Index count) {
  if (count < spare_edges_.size() && spare_edges_[count] != none) {
    return std::exchange(spare_edges_[count], edges_[spare_edges_[count]].next);
  }
  const std::size_t first = edges_.size();
  if (first + count >= none) {
    fail(ErrorClass::no_mem, "the messages under way cross more than {} links in all", none);
  }
  edges_.resize(first + count);
  return static_cast<Index>(first);
}

FlowGraph::Index FlowGraph::add_flow(const Flow& flow, std::span<const Use> uses) {
  auto index = static_cast<Index>(flows_.size());
  if (spare_flows_.empty()) {
    flows_.push_back(flow);
  } else {
    index = spare_flows_.back();
    spare_flows_.pop_back();
    flows_[index] = flow;
  }
  const auto count = static_cast<Index>(uses.size());
  Index edge = take_edges(count);
  flows_[index].first_edge = edge;
  flows_[index].edge_count = count;
  for (const Use& use : uses) {
    Resource& resource = resources_[use.resource];
    edges_[edge] = {use, index, resource.first_edge, none};
    if (resource.first_edge != none) edges_[resource.first_edge].previous = edge;
    resource.first_edge = edge++;
    ++resource.edge_count;
    resource.wanted += use.share * flow.bound;
  }
  return index;
}

void FlowGraph::remove_flow(Index index) {
  Flow& flow = flows_[index];
  release(flow);
  for (const Edge& edge : edges_of(flow)) {
    Resource& resource = resources_[edge.resource];
    if (--resource.edge_count == 0) {
      resource = {resource.capacity};  // Rounding errors end here.
      continue;
    }
    (edge.previous == none ? resource.first_edge : edges_[edge.previous].next) = edge.next;
    if (edge.next != none) edges_[edge.next].previous = edge.previous;
    resource.wanted -= edge.share * flow.bound;
    resource.load -= edge.share * flow.rate;
  }
  flow.end = never;
  spare_flows_.push_back(index);
  if (flow_count() == 0) {
    // The next flows then lie in order, and reuse the edges whatever the length of their routes.
    spare_flows_.clear();
    flows_.clear();
    spare_edges_.clear();
    edges_.clear();
  } else if (flow.edge_count > 0) {
    if (flow.edge_count >= spare_edges_.size()) spare_edges_.resize(flow.edge_count + 1, none);
    edges_[flow.first_edge].next = std::exchange(spare_edges_[flow.edge_count], flow.first_edge);
    flow.edge_count = 0;
  }
}

void FlowGraph::set_bound(Flow& flow, double bound) {
  for (const Edge& edge : edges_of(flow)) {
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
  if (--resource.held_flows > 0) return;
  resource.held_load = 0;
  resource.held_level = resource.held_seconds = resource.held_latency = infinity;
}

}  // namespace tutti::sim
