#include "placement/slots.hpp"

#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "placement/search.hpp"

namespace tutti::placement {
namespace {

using Indices = std::vector<int>;

/// Vertices, and the slots that are left for them.
struct Task {
  Indices vertices;
  Indices slots;
};

/// Shares a task out among the nodes of `shape`, on which `hosts` has the task's slots.
std::vector<Task> share_out(const Task& task, const machine::Shape& shape, const Indices& hosts,
                            Search& search) {
  std::vector<Share> shares;
  for (const int host : hosts) shares.push_back({host, 1});
  const Target target(shape, std::move(shares));
  if (target.size() == 1 || task.vertices.empty()) return {task};
  std::vector<Task> parts(target.size());
  for (auto slot = task.slots.begin(); const int node : target.identity(std::ssize(hosts))) {
    parts[node].slots.push_back(*slot++);
  }
  const Placement placement = search.place_part(task.vertices, target);
  for (auto vertex = task.vertices.begin(); const int node : placement.nodes) {
    parts[node].vertices.push_back(*vertex++);
  }
  return parts;
}

std::vector<Task> share_among_hosts(int vertices, const machine::Shape& network,
                                    std::span<const Slot> slots, Search& search) {
  Task whole{Indices(vertices), Indices(slots.size())};
  std::iota(whole.vertices.begin(), whole.vertices.end(), 0);
  std::iota(whole.slots.begin(), whole.slots.end(), 0);
  Indices hosts;
  for (const Slot& slot : slots) hosts.push_back(slot.host);
  return share_out(whole, network, hosts, search);
}

std::vector<Task> share_among_caches(const Task& task, std::span<const Slot> slots,
                                     Search& search) {
  // Numbered anew in each socket, so that equal sockets make a tree with no holes.
  std::map<int, std::set<int>> caches_by_socket;
  for (const int slot : task.slots) caches_by_socket[slots[slot].socket].insert(slots[slot].cache);
  const int sockets = caches_by_socket.rbegin()->first + 1;
  int caches = 1;
  for (const auto& [socket, own] : caches_by_socket) {
    caches = std::max(caches, static_cast<int>(own.size()));
  }
  Indices leaves;
  for (const int slot : task.slots) {
    const std::set<int>& own = caches_by_socket[slots[slot].socket];
    const auto cache = static_cast<int>(std::distance(own.begin(), own.find(slots[slot].cache)));
    leaves.push_back(slots[slot].socket * caches + cache);
  }
  return share_out(task, {machine::Shape::Kind::fat_tree, {sockets, caches}}, leaves, search);
}

Indices choose(int vertices, const machine::Shape& network, std::span<const Slot> slots,
               Search& search) {
  Indices chosen(vertices);
  for (const Task& on_host : share_among_hosts(vertices, network, slots, search)) {
    for (const Task& task : share_among_caches(on_host, slots, search)) {
      for (auto slot = task.slots.begin(); const int vertex : task.vertices) {
        chosen[vertex] = *slot++;
      }
    }
  }
  return chosen;
}

}  // namespace

machine::Shape network_for(std::string_view shorthand, std::span<const Slot> slots) {
  const int hosts = std::ranges::max(slots, {}, &Slot::host).host + 1;
  if (!shorthand.empty()) {
    machine::Shape shape = machine::Shape::restore(shorthand);
    if (shape.host_count() >= hosts) return shape;
  }
  return {machine::Shape::Kind::flat, {hosts}};
}

std::vector<int> choose_slots(const Grid& grid, const machine::Shape& network,
                              std::span<const Slot> slots) {
  const Grid squeezed = grid.squeezed();
  const Graph graph = squeezed.graph();
  Search search(graph, squeezed, Objective::hops, Effort::full);
  return choose(graph.size(), network, slots, search);
}

std::vector<int> choose_slots(const Graph& graph, const machine::Shape& network,
                              std::span<const Slot> slots, const Partitioner& partitioner) {
  Search search(graph, cuts_of_graph(partitioner), Objective::hops, Effort::full);
  return choose(graph.size(), network, slots, search);
}

}  // namespace tutti::placement
