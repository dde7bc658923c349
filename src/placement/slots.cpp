#include "placement/slots.hpp"

#include <numeric>
#include <utility>

#include "placement/search.hpp"

namespace tutti::placement {
namespace {

using Indices = std::vector<int>;
/// Places some of the vertices, given in ascending order, as if there were no others.
using Search = std::function<Assignment(const Indices& vertices, const Target& target)>;

/// Vertices, and the slots that are left for them.
struct Task {
  Indices vertices;
  Indices slots;
};

/// Shares a task out among the nodes of `shape`, on which `hosts` has the task's slots.
std::vector<Task> share_out(const Task& task, const machine::Shape& shape, const Indices& hosts,
                            const Search& search) {
  std::vector<Share> shares;
  for (const int host : hosts) shares.push_back({host, 1});
  const Target target(shape, std::move(shares));
  if (target.size() == 1 || task.vertices.empty()) return {task};
  std::vector<Task> parts(target.size());
  for (auto slot = task.slots.begin(); const int node : target.identity(std::ssize(hosts))) {
    parts[node].slots.push_back(*slot++);
  }
  for (auto vertex = task.vertices.begin(); const int node : search(task.vertices, target)) {
    parts[node].vertices.push_back(*vertex++);
  }
  return parts;
}

std::vector<Task> share_among_hosts(int vertices, const machine::Shape& network,
                                    std::span<const Slot> slots, const Search& search) {
  Task whole{Indices(vertices), Indices(slots.size())};
  std::iota(whole.vertices.begin(), whole.vertices.end(), 0);
  std::iota(whole.slots.begin(), whole.slots.end(), 0);
  Indices hosts;
  for (const Slot& slot : slots) hosts.push_back(slot.host);
  return share_out(whole, network, hosts, search);
}

std::vector<Task> share_among_caches(const Task& task, std::span<const Slot> slots,
                                     const Search& search) {
  int sockets = 1;
  int caches = 1;
  for (const int slot : task.slots) {
    sockets = std::max(sockets, slots[slot].socket + 1);
    caches = std::max(caches, slots[slot].cache + 1);
  }
  Indices leaves;
  for (const int slot : task.slots) {
    leaves.push_back(slots[slot].socket * caches + slots[slot].cache);
  }
  return share_out(task, {machine::Shape::Kind::fat_tree, {sockets, caches}}, leaves, search);
}

Indices choose(int vertices, const machine::Shape& network, std::span<const Slot> slots,
               const Search& search) {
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

std::vector<int> choose_slots(const Grid& grid, const machine::Shape& network,
                              std::span<const Slot> slots) {
  Graph graph;  // Made only if a host's part of it has to be placed.
  Indices scratch(grid.cells());
  return choose(grid.cells(), network, slots, [&](const Indices& cells, const Target& target) {
    if (cells.size() == scratch.size()) return place(grid, target).nodes;
    if (graph.size() == 0) graph = grid.graph();
    return place(graph.among(cells, scratch), target, {}).nodes;
  });
}

std::vector<int> choose_slots(const Graph& graph, const machine::Shape& network,
                              std::span<const Slot> slots, const Partitioner& partitioner) {
  Indices scratch(graph.size());
  return choose(graph.size(), network, slots, [&](const Indices& vertices, const Target& target) {
    return place(graph.among(vertices, scratch), target, partitioner).nodes;
  });
}

}  // namespace tutti::placement
