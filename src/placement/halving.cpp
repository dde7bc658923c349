#include "placement/halving.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace tutti::placement {
namespace {

constexpr int most_passes = 4;
/// How many moves a pass makes beyond its best state before it gives up.
constexpr std::size_t patience = 48;

/// A pass of Fiduccia and Mattheyses: moves each vertex at most once, the most gainful first and
/// even at a loss, and goes back to the best state in which the sizes were right.
class Pass {
 public:
  Pass(const Halving& halving, Halves& halves)
      : halving_(halving),
        halves_(halves),
        gains_(halves.size()),
        moved_(halves.size()),
        surplus_(std::ranges::count(halves, 0) - halving.first_size) {
    for (int vertex = 0; vertex < halving.graph.size(); ++vertex) {
      Weight& gain = gains_[vertex];
      gain = halves[vertex] == 0 ? halving.pull[vertex] : -halving.pull[vertex];
      for (const Graph::Arc& arc : halving.graph.arcs(vertex)) {
        gain += halving.cut_cost * (halves[arc.to] == halves[vertex] ? -arc.weight : arc.weight);
      }
      heaps_[halves[vertex]].emplace_back(gain, vertex);
    }
    for (Heap& heap : heaps_) std::ranges::make_heap(heap);
  }

  /// Whether it changed anything.
  bool run() {
    Weight gained = 0;
    Weight best = surplus_ == 0 ? 0 : nothing;
    std::vector<int> trial;
    bool changed = false;
    while (best == nothing || trial.size() < patience) {
      const std::array tops{top_gain(0), top_gain(1)};
      const int half = (surplus_ == 0 ? tops[1] > tops[0] : surplus_ < 0) ? 1 : 0;
      if (tops[half] == nothing) break;
      gained += tops[half];
      trial.push_back(heaps_[half].front().second);
      move(trial.back());
      if (surplus_ != 0 || gained <= best) continue;
      best = gained;
      changed = true;
      trial.clear();
    }
    for (const int vertex : trial) halves_[vertex] ^= 1;
    return changed;
  }

 private:
  /// Of gains and vertices. An entry that is out of date stays until it comes to the top.
  using Heap = std::vector<std::pair<Weight, int>>;
  static constexpr Weight nothing = std::numeric_limits<Weight>::min();

  Weight top_gain(int half) {
    for (Heap& heap = heaps_[half]; !heap.empty(); heap.pop_back()) {
      const auto [gain, vertex] = heap.front();
      if (moved_[vertex] == 0 && gain == gains_[vertex]) return gain;
      std::ranges::pop_heap(heap);
    }
    return nothing;
  }

  void move(int vertex) {
    moved_[vertex] = 1;
    surplus_ += halves_[vertex] == 0 ? -1 : 1;
    halves_[vertex] ^= 1;
    for (const Graph::Arc& arc : halving_.graph.arcs(vertex)) {
      if (moved_[arc.to] != 0) continue;
      const Weight change = 2 * halving_.cut_cost * arc.weight;
      gains_[arc.to] += halves_[arc.to] == halves_[vertex] ? -change : change;
      Heap& heap = heaps_[halves_[arc.to]];
      heap.emplace_back(gains_[arc.to], arc.to);
      std::ranges::push_heap(heap);
    }
  }

  const Halving& halving_;
  Halves& halves_;
  std::vector<Weight> gains_;
  std::vector<std::uint8_t> moved_;
  std::array<Heap, 2> heaps_;
  std::ptrdiff_t surplus_;  ///< Of the first half.
};

}  // namespace

Weight Halving::cost(const Halves& halves) const {
  Weight total = 0;
  graph.for_each_edge(
      [&](int from, int to, Weight weight) { total += (halves[from] ^ halves[to]) * weight; });
  total *= cut_cost;
  for (int vertex = 0; vertex < graph.size(); ++vertex) total -= halves[vertex] * pull[vertex];
  return total;
}

void Halving::improve(Halves& halves) const {
  for (int pass = 0; pass < most_passes; ++pass) {
    if (!Pass(*this, halves).run()) return;
  }
}

}  // namespace tutti::placement
