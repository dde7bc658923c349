#include "placement/score.hpp"

#include <unordered_map>

namespace tutti::placement {
namespace {

/// Adds up what crosses each link. A few ranks on a huge machine get no table of all its links.
class Loads {
 public:
  Loads(Count links, const Graph& graph)
      : table_(links <= 4096 + 16 * graph.edge_count() ? links : 0) {}

  void add(Count link, Weight weight) {
    Weight& load = table_.empty() ? touched_[link] : table_[link];
    busiest_ = std::max(busiest_, load += weight);
  }
  Weight busiest() const { return busiest_; }

 private:
  std::vector<Weight> table_;
  std::unordered_map<Count, Weight> touched_;
  Weight busiest_ = 0;
};

/// Axis by axis from the fastest, and the short way round.
void route(const Target& target, int from, int to, Weight weight, Loads& loads) {
  Count host = target.position(from);
  Count stride = 1;
  for (int axis = target.axes() - 1; axis >= 0; stride *= target.shape().sides[axis--]) {
    const int side = target.shape().sides[axis];
    int at = target.point(from)[axis];
    const int difference = target.point(to)[axis] - at;
    const int steps = target.gap(axis, difference);
    const bool up = (steps == std::abs(difference)) == (difference > 0);
    for (int step = 0; step < steps; ++step) {
      loads.add((host * target.axes() + axis) * 2 + (up ? 1 : 0), weight);
      const int next = (at + (up ? 1 : side - 1)) % side;
      host += (next - at) * stride;
      at = next;
    }
  }
}

Weight lattice_load(const Graph& graph, const Target& target, const Assignment& nodes) {
  Loads loads(Count{2} * target.axes() * target.shape().host_count(), graph);
  graph.for_each_edge([&](int from, int to, Weight weight) {
    if (nodes[from] == nodes[to]) return;
    route(target, nodes[from], nodes[to], weight, loads);
    route(target, nodes[to], nodes[from], weight, loads);
  });
  return loads.busiest();
}

/// A full fat tree has as many links at each level as it has hosts, so a host's own is the busiest.
/// A dragonfly also has just one link between each two groups.
Weight hierarchy_load(const Graph& graph, const Target& target, const Assignment& nodes) {
  const bool dragonfly = target.shape().kind == machine::Shape::Kind::dragonfly;
  const Count groups = dragonfly ? target.shape().sides[0] : 0;
  Loads loads(target.size() + groups * groups, graph);
  graph.for_each_edge([&](int from, int to, Weight weight) {
    if (nodes[from] == nodes[to]) return;
    loads.add(nodes[from], weight);
    loads.add(nodes[to], weight);
    const auto [low, high] = std::minmax(target.point(nodes[from])[0], target.point(nodes[to])[0]);
    if (dragonfly && low != high) loads.add(target.size() + low * groups + high, weight);
  });
  return loads.busiest();
}

/// The edges that leave a zone are taken to share one link. Their way to it is not known.
Weight zones_load(const Graph& graph, const Target& target, const Assignment& nodes) {
  Loads exits(std::ssize(target.zones()), graph);
  graph.for_each_edge([&](int from, int to, Weight weight) {
    const std::array zones{target.zone_of(nodes[from]), target.zone_of(nodes[to])};
    if (zones[0] == zones[1]) return;
    for (const int zone : zones) exits.add(zone, weight);
  });
  std::vector<std::vector<int>> members(target.zones().size());
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    members[target.zone_of(nodes[vertex])].push_back(vertex);
  }
  Weight busiest = exits.busiest();
  std::vector<int> scratch(graph.size());
  for (int zone = 0; zone < std::ssize(members); ++zone) {
    Assignment inside;
    for (const int vertex : members[zone])
      inside.push_back(nodes[vertex] - target.first_node(zone));
    const Graph part = graph.among(members[zone], scratch);
    busiest = std::max(busiest, busiest_load(part, target.zones()[zone], inside));
  }
  return busiest;
}

}  // namespace

Score score_lengths(const Graph& graph, const Target& target, const Assignment& nodes) {
  Score result;
  graph.for_each_edge([&](int from, int to, Weight weight) {
    if (nodes[from] == nodes[to]) return;
    const Weight hops = target.hops(nodes[from], nodes[to]);
    result.hops += weight * hops;
    result.cut += weight;
    result.longest = std::max(result.longest, hops);
  });
  return result;
}

Weight busiest_load(const Graph& graph, const Target& target, const Assignment& nodes) {
  if (target.has_zones()) return zones_load(graph, target, nodes);
  return target.is_lattice() ? lattice_load(graph, target, nodes)
                             : hierarchy_load(graph, target, nodes);
}

Score score(const Graph& graph, const Target& target, const Assignment& nodes) {
  Score result = score_lengths(graph, target, nodes);
  result.load = busiest_load(graph, target, nodes);
  return result;
}

}  // namespace tutti::placement
