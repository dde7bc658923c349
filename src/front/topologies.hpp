#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "comm/cartesian.hpp"
#include "comm/dimensions.hpp"
#include "front/actions.hpp"
#include "front/entry.hpp"

namespace tutti::front {

using Ints = std::span<const int>;

inline std::optional<comm::Topology::Kind> topo_test(Call& call, const Communicator& comm) {
  call.check_early_query(comm, "comm");
  if (comm.topology() == nullptr) return std::nullopt;
  return comm.topology()->kind();
}

void dims_create(Call& call, int nodes, std::span<int> lengths);

/// Whether the least length is 0. Fails unless that is tolerated.
bool is_empty_grid(const Call& call, Ints lengths);

inline Ref<Communicator> cart_create(Call& call, Communicator& comm, Ints lengths, Ints periods,
                                     bool reorder) {
  if (is_empty_grid(call, lengths)) return nullptr;
  call.begin_collective(collective::Kind::cart_create, comm);
  return constructed(
      call, comm,
      {.verb = Verb::cart_create, .first = lengths, .second = periods, .may_reorder = reorder},
      comm::create_cartesian(comm, {lengths, periods}, reorder));
}

inline int cart_map(Call& /*call*/, const Communicator& comm, Ints lengths, Ints periods) {
  return comm::map_cartesian(comm, {lengths, periods});
}

inline Ref<Communicator> cart_sub(Call& call, Communicator& comm, Named<const int*> remain) {
  call.begin_collective(collective::Kind::cart_sub, comm);
  const Ints kept = array_of(remain, comm::cartesian_of(comm).dimensions());
  return constructed(call, comm, {.verb = Verb::cart_sub, .first = kept},
                     comm::create_subgrid(comm, kept));
}

inline int cartdim_get(Call& /*call*/, const Communicator& comm) {
  return comm::cartesian_of(comm).dimensions();
}

void cart_get(Call& call, const Communicator& comm, std::span<int> lengths, std::span<int> periods,
              std::span<int> coordinates);

inline int cart_rank(Call& /*call*/, const Communicator& comm, Named<const int*> coordinates) {
  const comm::Cartesian& grid = comm::cartesian_of(comm);
  return grid.rank_at(array_of(coordinates, grid.dimensions()));
}

void cart_coords(Call& call, const Communicator& comm, int rank, std::span<int> coordinates);

inline comm::Cartesian::Shift cart_shift(Call& /*call*/, const Communicator& comm, int direction,
                                         int displacement) {
  return comm::cartesian_of(comm).shift(direction, displacement);
}

// The queries of graphs fill as much of an array as there is room for.

Ref<Communicator> graph_create(Call& call, Communicator& comm, Ints index, Named<const int*> edges,
                               bool reorder);
int graph_map(Call& call, const Communicator& comm, Ints index, Named<const int*> edges);
std::pair<Count, Count> graphdims_get(Call& call, const Communicator& comm);
void graph_get(Call& call, const Communicator& comm, std::span<int> index, std::span<int> edges);
Count graph_neighbors_count(Call& call, const Communicator& comm, int rank);
void graph_neighbors(Call& call, const Communicator& comm, int rank, std::span<int> neighbours);

Ref<Communicator> dist_graph_create(Call& call, Communicator& comm, Ints sources, Ints degrees,
                                    Named<const int*> destinations,
                                    WeightsArgument<const int> weights, const comm::Info* info,
                                    bool reorder);

/// One direction of a rank's edges. `Int` is constant for an input.
template <class Int>
struct EdgesArgument {
  std::span<Int> ranks;
  WeightsArgument<Int> weights;
  int no_process;  ///< What stands for MPI_PROC_NULL among the ranks.
};

Ref<Communicator> create_adjacent(Communicator& comm, EdgesArgument<const int> in,
                                  EdgesArgument<const int> out, const comm::Info* info,
                                  bool reorder);
void list_adjacent(const Communicator& comm, EdgesArgument<int> in, EdgesArgument<int> out);

template <class Abi>
Ref<Communicator> dist_graph_create_adjacent(Entry<Abi>& call, Communicator& comm, Ints sources,
                                             WeightsArgument<const int> source_weights,
                                             Ints destinations,
                                             WeightsArgument<const int> destination_weights,
                                             const comm::Info* info, bool reorder) {
  call.begin_collective(collective::Kind::dist_graph_create, comm);
  return constructed(
      call, comm, {.verb = Verb::dist_graph_create, .may_reorder = reorder},
      create_adjacent(comm, {sources, source_weights, Abi::no_process},
                      {destinations, destination_weights, Abi::no_process}, info, reorder));
}
std::tuple<Count, Count, bool> dist_graph_neighbors_count(Call& call, const Communicator& comm);
template <class Abi>
void dist_graph_neighbors(Entry<Abi>& /*call*/, const Communicator& comm, std::span<int> sources,
                          WeightsArgument<int> source_weights, std::span<int> destinations,
                          WeightsArgument<int> destination_weights) {
  list_adjacent(comm, {sources, source_weights, Abi::no_process},
                {destinations, destination_weights, Abi::no_process});
}

}  // namespace tutti::front
