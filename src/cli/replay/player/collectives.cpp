// The collectives that move data. All but the reductions move bytes.

#include <algorithm>

#include "cli/replay/player/player.hpp"

namespace tutti::player {
namespace {

/// How many blocks a rank receives, and how many it sends.
struct Degrees {
  int in = 0, out = 0;
};

Degrees count_neighbours(MPI_Comm comm) {
  int kind = MPI_UNDEFINED;
  MPI_Topo_test(comm, &kind);
  Degrees degrees;
  int number = 0;
  if (kind == MPI_CART) {
    MPI_Cartdim_get(comm, &number);
    degrees = {2 * number, 2 * number};
  } else if (kind == MPI_GRAPH) {
    MPI_Comm_rank(comm, &number);
    MPI_Graph_neighbors_count(comm, number, &degrees.in);
    degrees.out = degrees.in;
  } else {
    MPI_Dist_graph_neighbors_count(comm, &degrees.in, &degrees.out, &number);
  }
  return degrees;
}

Degrees count_blocks(const Event& event, MPI_Comm comm) {
  if (event.verb >= Verb::neighbor_allgather) return count_neighbours(comm);
  int is_inter = 0;
  int peers = 0;
  MPI_Comm_test_inter(comm, &is_inter);
  (is_inter != 0 ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);
  return {peers, peers};
}

Count only_size(const std::vector<Count>& sizes) { return sizes.empty() ? 0 : sizes.front(); }

void* unless_in_place(const Event& event, void* buffer) {
  return (event.flags & flag::in_place) != 0 ? MPI_IN_PLACE : buffer;
}

/// A type of that size, and a predefined operation on it. Null if there is none.
std::pair<MPI_Datatype, MPI_Op> number_of(Count bytes) {
  switch (bytes) {
    case 1: return {MPI_UINT8_T, MPI_SUM};
    case 2: return {MPI_UINT16_T, MPI_SUM};
    case 4: return {MPI_UINT32_T, MPI_SUM};
    case 8: return {MPI_UINT64_T, MPI_SUM};
    case 16: return {MPI_C_DOUBLE_COMPLEX, MPI_SUM};
    case 6: return {MPI_SHORT_INT, MPI_MAXLOC};
    case 12: return {MPI_DOUBLE_INT, MPI_MAXLOC};
    case 20: return {MPI_LONG_DOUBLE_INT, MPI_MAXLOC};
    default: return {MPI_DATATYPE_NULL, MPI_SUM};
  }
}

void combine_nothing(void* /*in*/, void* /*inout*/, MPI_Count* /*count*/, MPI_Datatype* /*type*/) {}

}  // namespace

template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
void Player::run(const Event& event, Blocking blocking, Nonblocking nonblocking,
                 Persistent persistent, Arguments... arguments) {
  switch (event.form) {
    case Form::blocking: blocking(arguments...); break;
    case Form::nonblocking: nonblocking(arguments..., &request(event).handle); break;
    case Form::persistent: persistent(arguments..., MPI_INFO_NULL, &request(event).handle); break;
  }
}

// The three forms of a collective.
#define TUTTI_FORMS(name, immediate) MPI_##name##_c, MPI_##immediate##_c, MPI_##name##_init_c

void Player::play_collective(const Event& event) {
  MPI_Comm comm = handle<MPI_Comm>(event.object);
  switch (event.verb) {
    case Verb::barrier: return run(event, MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init, comm);
    case Verb::bcast:
      return run(event, TUTTI_FORMS(Bcast, Ibcast), shared_.received,
                 checked_bytes(only_size(event.first)), MPI_BYTE, to_rank(event.peer), comm);
    case Verb::gather:
    case Verb::scatter:
    case Verb::allgather:
    case Verb::alltoall:
    case Verb::neighbor_allgather:
    case Verb::neighbor_alltoall: return play_uniform(event, comm);
    case Verb::reduce:
    case Verb::allreduce:
    case Verb::reduce_scatter:
    case Verb::reduce_scatter_block:
    case Verb::scan:
    case Verb::exscan: return play_reduction(event, comm);
    default: return play_varying(event, comm);
  }
}

void Player::play_uniform(const Event& event, MPI_Comm comm) {
  const auto [sources, destinations] = count_blocks(event, comm);
  const bool scatters = event.verb == Verb::scatter;
  const Count out = checked_bytes(only_size(event.first), destinations);
  const Count in = checked_bytes(only_size(event.second), sources);
  const auto exchange = [&](auto blocking, auto nonblocking, auto persistent, auto... root) {
    run(event, blocking, nonblocking, persistent,
        scatters ? shared_.sent : unless_in_place(event, shared_.sent), out, MPI_BYTE,
        scatters ? unless_in_place(event, shared_.received) : shared_.received, in, MPI_BYTE,
        root..., comm);
  };
  switch (event.verb) {
    case Verb::gather: return exchange(TUTTI_FORMS(Gather, Igather), to_rank(event.peer));
    case Verb::scatter: return exchange(TUTTI_FORMS(Scatter, Iscatter), to_rank(event.peer));
    case Verb::allgather: return exchange(TUTTI_FORMS(Allgather, Iallgather));
    case Verb::alltoall: return exchange(TUTTI_FORMS(Alltoall, Ialltoall));
    case Verb::neighbor_allgather:
      return exchange(TUTTI_FORMS(Neighbor_allgather, Ineighbor_allgather));
    default: return exchange(TUTTI_FORMS(Neighbor_alltoall, Ineighbor_alltoall));
  }
}

Blocks Player::lay_out(const std::vector<Count>& sizes, int length, bool is_typed) const {
  if (!sizes.empty() && std::ssize(sizes) != length) {
    replay::refuse_damage("a collective has the wrong number of blocks");
  }
  Blocks blocks{.counts = {sizes.begin(), sizes.end()}};
  for (Count end = 0; const Count size : sizes) {
    blocks.displacements.push_back(end);
    end = checked_bytes(end + checked_bytes(size));
  }
  if (is_typed) blocks.types.assign(sizes.size(), MPI_BYTE);
  return blocks;
}

void Player::play_varying(const Event& event, MPI_Comm comm) {
  const Degrees degrees = count_blocks(event, comm);
  const bool gathers = event.verb == Verb::gatherv || event.verb == Verb::allgatherv ||
                       event.verb == Verb::neighbor_allgatherv;
  const bool scatters = event.verb == Verb::scatterv;
  const bool is_typed = event.verb == Verb::alltoallw || event.verb == Verb::neighbor_alltoallw;
  auto arrays = std::make_unique<std::pair<Blocks, Blocks>>(
      gathers ? Blocks() : lay_out(event.first, degrees.out, is_typed),
      scatters ? Blocks() : lay_out(event.second, degrees.in, is_typed));
  const Blocks& out = arrays->first;
  const Blocks& in = arrays->second;
  void* const sent = unless_in_place(event, shared_.sent);

  const auto gather = [&](auto blocking, auto nonblocking, auto persistent, auto... root) {
    run(event, blocking, nonblocking, persistent, sent, checked_bytes(only_size(event.first)),
        MPI_BYTE, shared_.received, in.counts.data(), in.displacements.data(), MPI_BYTE, root...,
        comm);
  };
  const auto exchange = [&](auto blocking, auto nonblocking, auto persistent, auto out_types,
                            auto in_types) {
    run(event, blocking, nonblocking, persistent, sent, out.counts.data(), out.displacements.data(),
        out_types, shared_.received, in.counts.data(), in.displacements.data(), in_types, comm);
  };
  switch (event.verb) {
    case Verb::gatherv: gather(TUTTI_FORMS(Gatherv, Igatherv), to_rank(event.peer)); break;
    case Verb::allgatherv: gather(TUTTI_FORMS(Allgatherv, Iallgatherv)); break;
    case Verb::neighbor_allgatherv:
      gather(TUTTI_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv));
      break;
    case Verb::scatterv:
      run(event, TUTTI_FORMS(Scatterv, Iscatterv), shared_.sent, out.counts.data(),
          out.displacements.data(), MPI_BYTE, unless_in_place(event, shared_.received),
          checked_bytes(only_size(event.second)), MPI_BYTE, to_rank(event.peer), comm);
      break;
    case Verb::alltoallv: exchange(TUTTI_FORMS(Alltoallv, Ialltoallv), MPI_BYTE, MPI_BYTE); break;
    case Verb::neighbor_alltoallv:
      exchange(TUTTI_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv), MPI_BYTE, MPI_BYTE);
      break;
    case Verb::alltoallw:
      exchange(TUTTI_FORMS(Alltoallw, Ialltoallw), out.types.data(), in.types.data());
      break;
    default:
      exchange(TUTTI_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw), out.types.data(),
               in.types.data());
  }
  if (event.form != Form::blocking) request(event).arrays = std::move(arrays);
}

MPI_Datatype Player::element_type(Count numbers, MPI_Datatype number) {
  if (numbers == 1) return number;
  const auto known = std::ranges::find_if(element_types_, [&](const ElementType& element) {
    return element.numbers == numbers && element.number == number;
  });
  if (known != element_types_.end()) return known->type;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous_c(numbers, number, &type);
  MPI_Type_commit(&type);
  element_types_.push_back({numbers, number, type});
  return type;
}

MPI_Op Player::user_operation(bool is_commutative) {
  MPI_Op& operation = user_operations_[is_commutative ? 1 : 0];
  if (operation == MPI_OP_NULL)
    MPI_Op_create_c(combine_nothing, is_commutative ? 1 : 0, &operation);
  return operation;
}

// Algorithms split the data between elements, and heed whether the operation commutes.
void Player::play_reduction(const Event& event, MPI_Comm comm) {
  const Count element_bytes = std::max<Count>(Count{to_int(event.count)} * to_int(event.unit), 1);
  const bool is_own = (event.flags & flag::user_operation) != 0;
  const auto [number, predefined] = number_of(event.unit);
  MPI_Datatype type = is_own || number == MPI_DATATYPE_NULL
                          ? element_type(element_bytes, MPI_UINT8_T)
                          : element_type(event.count, number);
  MPI_Op operation =
      is_own ? user_operation((event.flags & flag::not_commutative) == 0) : predefined;
  int size = 0;
  MPI_Comm_size(comm, &size);
  const Count blocks = event.verb == Verb::reduce_scatter_block ? size : 1;
  const Count count = checked_bytes(only_size(event.first), blocks) / element_bytes;
  const auto reduce = [&](auto blocking, auto nonblocking, auto persistent, auto counts,
                          auto... root) {
    run(event, blocking, nonblocking, persistent, unless_in_place(event, shared_.sent),
        shared_.received, counts, type, operation, root..., comm);
  };
  switch (event.verb) {
    case Verb::reduce: return reduce(TUTTI_FORMS(Reduce, Ireduce), count, to_rank(event.peer));
    case Verb::allreduce: return reduce(TUTTI_FORMS(Allreduce, Iallreduce), count);
    case Verb::reduce_scatter_block:
      return reduce(TUTTI_FORMS(Reduce_scatter_block, Ireduce_scatter_block), count);
    case Verb::scan: return reduce(TUTTI_FORMS(Scan, Iscan), count);
    case Verb::exscan: return reduce(TUTTI_FORMS(Exscan, Iexscan), count);
    default: break;
  }
  auto arrays = std::make_unique<std::pair<Blocks, Blocks>>(lay_out(event.first, size), Blocks());
  for (MPI_Count& bytes : arrays->first.counts) bytes /= element_bytes;
  reduce(TUTTI_FORMS(Reduce_scatter, Ireduce_scatter), arrays->first.counts.data());
  if (event.form != Form::blocking) request(event).arrays = std::move(arrays);
}

#undef TUTTI_FORMS

}  // namespace tutti::player
