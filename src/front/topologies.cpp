#include "front/topologies.hpp"

#include <algorithm>

#include "comm/distributed_graph.hpp"
#include "comm/graph.hpp"

namespace tutti::front {
namespace {

void copy_what_fits(Ints from, std::span<int> to) {
  std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
}

comm::GraphShape shape_of(Ints index, Named<const int*> edges) {
  return {index, array_of(edges, comm::count_graph_edges(index))};
}

comm::Weights weights_for(Ints edges, WeightsArgument<const int> weights) {
  if (weights.unweighted) return std::nullopt;
  return array_of(weights.values, std::ssize(edges));
}

/// Where the weights go: nowhere if the graph has none, or the user wants none.
std::span<int> room_for(const comm::DistributedGraph::Ends& ends, std::span<int> ranks,
                        WeightsArgument<int> weights) {
  if (weights.unweighted) return {};
  return array_of(weights.values, std::min(std::ssize(ends.weights), std::ssize(ranks)));
}

/// Both ways, so that a rank that is wrong in the ABI's terms is wrong in the core's too.
std::vector<int> with_swapped(Ints ranks, int one, int other) {
  std::vector<int> swapped(ranks.begin(), ranks.end());
  for (int& rank : swapped) rank = rank == one ? other : rank == other ? one : rank;
  return swapped;
}

void check_room_for_axes(const Call& call, Habit habit, const comm::Cartesian& grid, Ints array) {
  if (std::ssize(array) >= grid.dimensions()) return;
  call.leniency().tolerate(habit, ErrorClass::arg, "maxdims is {}, but the grid has {} dimensions",
                           array.size(), grid.dimensions());
}

/// Whether the lengths are all given, and make a part of `nodes` that divides it.
bool is_smaller_grid(int nodes, Ints lengths) {
  for (const int length : lengths) {
    if (length <= 0 || nodes % length != 0) return false;
    nodes /= length;
  }
  return nodes > 1;
}

}  // namespace

void dims_create(Call& call, int nodes, std::span<int> lengths) {
  if (!is_smaller_grid(nodes, lengths)) return comm::balance_dimensions(nodes, lengths);
  call.leniency().tolerate(Habit::grid_with_fewer_ranks, ErrorClass::dims,
                           "nnodes is {}, but dims makes fewer and has no zero to fill in", nodes);
}

bool is_empty_grid(const Call& call, Ints lengths) {
  const auto least = std::ranges::min_element(lengths);
  if (least == lengths.end() || *least != 0) return false;
  call.leniency().tolerate(Habit::empty_grid, ErrorClass::dims,
                           "dims[{}] is 0, but must be at least 1", least - lengths.begin());
  return true;
}

void cart_get(Call& call, const Communicator& comm, std::span<int> lengths, std::span<int> periods,
              std::span<int> coordinates) {
  const comm::Cartesian& grid = comm::cartesian_of(comm);
  check_room_for_axes(call, Habit::short_grid_arrays, grid, lengths);
  grid.get(lengths, periods, coordinates);
}

void cart_coords(Call& call, const Communicator& comm, int rank, std::span<int> coordinates) {
  const comm::Cartesian& grid = comm::cartesian_of(comm);
  check_room_for_axes(call, Habit::short_coordinates, grid, coordinates);
  grid.coordinates_of(rank, coordinates);
}

Ref<Communicator> graph_create(Call& call, Communicator& comm, Ints index, Named<const int*> edges,
                               bool reorder) {
  call.begin_collective(collective::Kind::graph_create, comm);
  const comm::GraphShape shape = shape_of(index, edges);
  return constructed(call, comm,
                     {.verb = Verb::graph_create,
                      .first = shape.index,
                      .second = shape.edges,
                      .may_reorder = reorder},
                     comm::create_graph(comm, shape, reorder));
}

int graph_map(Call& /*call*/, const Communicator& comm, Ints index, Named<const int*> edges) {
  return comm::map_graph(comm, shape_of(index, edges));
}

std::pair<Count, Count> graphdims_get(Call& /*call*/, const Communicator& comm) {
  const comm::Graph& graph = comm::graph_of(comm);
  return {std::ssize(graph.index()), std::ssize(graph.edges())};
}

void graph_get(Call& /*call*/, const Communicator& comm, std::span<int> index,
               std::span<int> edges) {
  const comm::Graph& graph = comm::graph_of(comm);
  copy_what_fits(graph.index(), index);
  copy_what_fits(graph.edges(), edges);
}

Count graph_neighbors_count(Call& /*call*/, const Communicator& comm, int rank) {
  return std::ssize(comm::graph_of(comm).neighbours_of(rank));
}

void graph_neighbors(Call& /*call*/, const Communicator& comm, int rank,
                     std::span<int> neighbours) {
  copy_what_fits(comm::graph_of(comm).neighbours_of(rank), neighbours);
}

Ref<Communicator> dist_graph_create(Call& call, Communicator& comm, Ints sources, Ints degrees,
                                    Named<const int*> destinations,
                                    WeightsArgument<const int> weights, const comm::Info* info,
                                    bool reorder) {
  call.begin_collective(collective::Kind::dist_graph_create, comm);
  const Ints ends = array_of(destinations, comm::count_contributed_edges(degrees));
  const comm::ContributedEdges edges{sources, degrees, ends, weights_for(ends, weights)};
  return constructed(call, comm,
                     {.verb = Verb::dist_graph_create, .may_reorder = reorder, .is_stand_in = true},
                     comm::create_distributed_graph(comm, edges, info, reorder));
}

Ref<Communicator> create_adjacent(Communicator& comm, EdgesArgument<const int> in,
                                  EdgesArgument<const int> out, const comm::Info* info,
                                  bool reorder) {
  const std::vector<int> sources = with_swapped(in.ranks, in.no_process, no_process);
  const std::vector<int> destinations = with_swapped(out.ranks, out.no_process, no_process);
  const comm::AdjacentEdges edges{sources, weights_for(sources, in.weights), destinations,
                                  weights_for(destinations, out.weights)};
  return comm::create_distributed_graph(comm, edges, info, reorder);
}

std::tuple<Count, Count, bool> dist_graph_neighbors_count(Call& /*call*/,
                                                          const Communicator& comm) {
  const comm::DistributedGraph& graph = comm::distributed_graph_of(comm);
  return {std::ssize(graph.sources().ranks), std::ssize(graph.destinations().ranks),
          graph.weighted()};
}

void list_adjacent(const Communicator& comm, EdgesArgument<int> in, EdgesArgument<int> out) {
  const comm::DistributedGraph& graph = comm::distributed_graph_of(comm);
  const std::span<int> incoming = room_for(graph.sources(), in.ranks, in.weights);
  const std::span<int> outgoing = room_for(graph.destinations(), out.ranks, out.weights);
  copy_what_fits(with_swapped(graph.sources().ranks, no_process, in.no_process), in.ranks);
  copy_what_fits(graph.sources().weights, incoming);
  copy_what_fits(with_swapped(graph.destinations().ranks, no_process, out.no_process), out.ranks);
  copy_what_fits(graph.destinations().weights, outgoing);
}

}  // namespace tutti::front
