#include "placement/annealing.hpp"

#include <bit>
#include <utility>

namespace tutti::placement {
namespace {

constexpr Count moves_per_vertex = 1000;
/// Bounds the time, to about 0.1 s. A move looks at the arcs of two vertices.
constexpr Count most_arcs_seen = 6'000'000;
/// Temperatures are in these parts of an average edge's hop.
constexpr Weight degrees_per_hop = 256;
/// A loss of this size is taken half of the time at the start. More would melt the placement.
constexpr Weight first_temperature = degrees_per_hop * 5 / 8;

/// SplitMix64. The standard's distributions may differ between libraries; this may not.
class Random {
 public:
  std::uint32_t bits() {
    std::uint64_t value = state_ += 0x9e37'79b9'7f4a'7c15;
    value = (value ^ value >> 30) * 0xbf58'476d'1ce4'e5b9;
    return static_cast<std::uint32_t>((value ^ value >> 27) * 0x94d0'49bb'1331'11eb >> 32);
  }
  int below(std::size_t bound) { return static_cast<int>(std::uint64_t{bits()} * bound >> 32); }
  /// From 0 to `scale`, or with half the chance to twice that, and so on.
  Weight exponential(Weight scale) {
    const std::uint32_t value = bits();
    return scale * std::countl_zero(value) + scale * (value & 0xff) / 0x100;
  }

 private:
  std::uint64_t state_ = 0;
};

class Annealer {
 public:
  Annealer(const Graph& graph, const Target& target, Objective objective, const Placement& start)
      : graph_(graph),
        target_(target),
        objective_(objective),
        longest_(start.score.longest),
        nodes_(start.nodes),
        occupants_(target.size()) {
    for (int vertex = 0; vertex < graph.size(); ++vertex) {
      occupants_[nodes_[vertex]].push_back(vertex);
    }
  }

  /// Tries to bring the vertex to one of its neighbours, or next to it.
  void try_move(int vertex, Weight temperature) {
    const std::span<const Graph::Arc> arcs = graph_.arcs(vertex);
    if (arcs.empty()) return;
    const int from = nodes_[vertex];
    const int to = node_near(nodes_[arcs[random_.below(arcs.size())].to]);
    if (to == undefined || to == from) return;
    std::vector<int>& there = occupants_[to];
    const int slot = random_.below(target_.capacity(to));
    const int other = slot < std::ssize(there) ? there[slot] : undefined;
    Weight loss = loss_of_moving(vertex, to, other);
    if (other != undefined) loss += loss_of_moving(other, from, vertex);
    if (loss > 0 && loss > random_.exponential(temperature) / degrees_per_hop) return;

    std::vector<int>& here = occupants_[from];
    const auto vacated = std::ranges::find(here, vertex);
    nodes_[vertex] = to;
    if (other == undefined) {
      here.erase(vacated);
      there.push_back(vertex);
    } else {
      std::swap(*vacated, there[slot]);
      nodes_[other] = from;
    }
  }

  Assignment finish() { return std::move(nodes_); }

 private:
  int node_near(int node) {
    const int choice = random_.below(4);
    if (choice < (target_.capacity(node) > 1 ? 3 : 1)) return node;
    Target::Point point = target_.point(node);
    const int axis = target_.is_lattice() ? random_.below(target_.axes()) : target_.axes() - 1;
    const int side = target_.shape().sides[axis];
    const int step = target_.is_lattice() ? 2 * random_.below(2) - 1 : random_.below(side);
    point[axis] = (point[axis] + side + step) % side;
    return target_.node_at(point);
  }

  /// A sum over the edges that stands in for the objective.
  Weight price(int from, int to) const {
    const Weight hops = target_.hops(from, to);
    switch (objective_) {
      case Objective::hops: break;
      case Objective::cut: return hops > 0 ? 1 : 0;
      case Objective::longest: return hops + 4 * std::max<Weight>(hops - longest_ + 1, 0);
      case Objective::load: return hops + std::max<Weight>(hops - 1, 0);
    }
    return hops;
  }

  /// The edge to `partner` keeps its length, as the two change places.
  Weight loss_of_moving(int vertex, int to, int partner) const {
    Weight loss = 0;
    for (const Graph::Arc& arc : graph_.arcs(vertex)) {
      if (arc.to == partner) continue;
      loss += arc.weight * (price(to, nodes_[arc.to]) - price(nodes_[vertex], nodes_[arc.to]));
    }
    return loss;
  }

  const Graph& graph_;
  const Target& target_;
  Objective objective_;
  Weight longest_;
  Assignment nodes_;
  std::vector<std::vector<int>> occupants_;
  Random random_;
};

}  // namespace

Assignment anneal(const Graph& graph, const Target& target, Objective objective,
                  const Placement& start) {
  if (graph.edge_count() == 0) return start.nodes;
  const Count sweeps = std::min(moves_per_vertex, most_arcs_seen / (4 * graph.edge_count()));
  // With few sweeps there is no time to repair what heat undoes.
  const Weight hottest = first_temperature * graph.total_weight() / graph.edge_count() *
                         std::min<Count>(sweeps, 200) / 200;
  Annealer annealer(graph, target, objective, start);
  for (Count left = sweeps - 1; left >= 0; --left) {
    for (int vertex = 0; vertex < graph.size(); ++vertex) {
      annealer.try_move(vertex, hottest * left / sweeps);
    }
  }
  return annealer.finish();
}

}  // namespace tutti::placement
