#include "machine/listed_zones.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>

namespace tutti::machine {
namespace {

/// 64 MiB, which holds every tree of a zone with 4,096 members.
constexpr std::size_t most_cached_entries = 1 << 24;

std::int64_t leg_key(int from, int to) { return std::int64_t{from} << 32 | to; }

/// Floyd's algorithm admits members as stops in order, and keeps the first shortest route that it
/// finds. So of two routes it takes the one without the highest member that they do not share.
/// Asking that at each tie gives its routes without its cubic cost.
bool floyd_prefers(int last_stop, int rival, const std::vector<int>& previous,
                   const std::vector<std::int64_t>& distance) {
  int highest = -1;
  int rival_highest = -1;
  while (last_stop != rival) {
    if (distance[last_stop] >= distance[rival]) {
      highest = std::max(highest, std::exchange(last_stop, previous[last_stop]));
    } else {
      rival_highest = std::max(rival_highest, std::exchange(rival, previous[rival]));
    }
  }
  return highest < rival_highest;
}

}  // namespace

bool TableZone::add_leg(int from, int to, Leg leg) {
  return legs_.emplace(leg_key(from, to), std::move(leg)).second;
}

const Leg* TableZone::find_leg(int from, int to) const {
  const auto found = legs_.find(leg_key(from, to));
  return found == legs_.end() ? nullptr : &found->second;
}

bool TableZone::connect(int from, int to, Journey& journey) const {
  const Leg* leg = find_leg(from, to);
  if (leg != nullptr) journey.follow(*leg);
  return leg != nullptr;
}

bool StarZone::connect(int from, int to, Journey& journey) const {
  if (from == to && TableZone::connect(from, to, journey)) return true;
  std::vector<LinkId>& links = journey.links();
  const auto start = std::ssize(links);
  const auto use_once = [&](LinkId link) {
    if (std::find(links.begin() + start, links.end(), link) == links.end()) links.push_back(link);
  };
  const auto source = uplinks_.find(from);
  const auto target = uplinks_.find(to);
  if (source == uplinks_.end() && target == uplinks_.end()) return true;
  if (source != uplinks_.end()) use_once(source->second.up);
  if (backbone_) use_once(*backbone_);
  if (target != uplinks_.end()) use_once(target->second.down);
  return true;
}

bool GraphZone::add_leg(int from, int to, Leg leg) {
  vertices_.resize(std::max<std::size_t>(vertices_.size(), std::max(from, to) + 1));
  for (const int member : {from, to}) {
    if (vertices_[member].mention < 0) vertices_[member].mention = mentioned_++;
  }
  vertices_[from].edges.push_back({to, std::ssize(leg.links)});
  return TableZone::add_leg(from, to, std::move(leg));
}

bool GraphZone::connect(int from, int to, Journey& journey) const {
  if (from == to) return TableZone::connect(from, to, journey);
  if (std::max(from, to) >= std::ssize(vertices_)) return false;
  const Tree& tree = tree_from(from);
  if (tree.previous[to] < 0) return false;
  path_.clear();
  for (int member = to; member >= 0; member = tree.previous[member]) path_.push_back(member);
  for (std::size_t stop = path_.size() - 1; stop > 0; --stop) {
    journey.follow(*find_leg(path_[stop], path_[stop - 1]));
  }
  return true;
}

const GraphZone::Tree& GraphZone::tree_from(int root) const {
  if (cache_.empty()) {
    const std::size_t members = vertices_.size();
    cache_.resize(std::clamp<std::size_t>(most_cached_entries / members, 1, members));
  }
  Tree& tree = cache_[root % cache_.size()];
  if (tree.root != root) tree = grow_tree(root);
  return tree;
}

/// Dijkstra's algorithm. SimGrid's settles equally distant members in order of mention.
GraphZone::Tree GraphZone::grow_tree(int root) const {
  Tree tree{root, std::vector<int>(vertices_.size(), -1)};
  std::vector<std::int64_t> distance(vertices_.size(), std::numeric_limits<std::int64_t>::max());
  using Candidate = std::tuple<std::int64_t, int, int>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  distance[root] = 0;
  queue.emplace(0, 0, root);
  while (!queue.empty()) {
    const auto [reached, mention, member] = queue.top();
    queue.pop();
    if (reached > distance[member]) continue;
    for (const Edge& edge : vertices_[member].edges) {
      int& previous = tree.previous[edge.to];
      if (reached + edge.length < distance[edge.to]) {
        distance[edge.to] = reached + edge.length;
        previous = member;
        queue.emplace(distance[edge.to], vertices_[edge.to].mention, edge.to);
      } else if (reached + edge.length == distance[edge.to] && ties_ == Ties::floyd &&
                 floyd_prefers(member, previous, tree.previous, distance)) {
        previous = member;
      }
    }
  }
  return tree;
}

}  // namespace tutti::machine
