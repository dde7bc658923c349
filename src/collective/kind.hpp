#pragma once

#include <cstdint>
#include <string_view>

// clang-format off
#define TUTTI_COLLECTIVE_KINDS(KIND)                                                               \
  KIND(barrier, "MPI_Barrier") KIND(bcast, "MPI_Bcast") KIND(gather, "MPI_Gather")                 \
  KIND(gatherv, "MPI_Gatherv") KIND(scatter, "MPI_Scatter") KIND(scatterv, "MPI_Scatterv")         \
  KIND(allgather, "MPI_Allgather") KIND(allgatherv, "MPI_Allgatherv")                              \
  KIND(alltoall, "MPI_Alltoall") KIND(alltoallv, "MPI_Alltoallv") KIND(alltoallw, "MPI_Alltoallw") \
  KIND(reduce, "MPI_Reduce") KIND(allreduce, "MPI_Allreduce")                                      \
  KIND(reduce_scatter, "MPI_Reduce_scatter")                                                       \
  KIND(reduce_scatter_block, "MPI_Reduce_scatter_block")                                           \
  KIND(scan, "MPI_Scan") KIND(exscan, "MPI_Exscan")                                                \
  KIND(neighbor_allgather, "MPI_Neighbor_allgather")                                               \
  KIND(neighbor_allgatherv, "MPI_Neighbor_allgatherv")                                             \
  KIND(neighbor_alltoall, "MPI_Neighbor_alltoall")                                                 \
  KIND(neighbor_alltoallv, "MPI_Neighbor_alltoallv")                                               \
  KIND(neighbor_alltoallw, "MPI_Neighbor_alltoallw")                                               \
  KIND(comm_dup, "MPI_Comm_dup") KIND(comm_split, "MPI_Comm_split")                                \
  KIND(comm_create, "MPI_Comm_create") KIND(comm_create_group, "MPI_Comm_create_group")            \
  KIND(intercomm_create, "MPI_Intercomm_create") KIND(intercomm_merge, "MPI_Intercomm_merge")      \
  KIND(cart_create, "MPI_Cart_create") KIND(cart_sub, "MPI_Cart_sub")                              \
  KIND(graph_create, "MPI_Graph_create") KIND(dist_graph_create, "MPI_Dist_graph_create")          \
  KIND(file_open, "MPI_File_open") KIND(file_close, "MPI_File_close")                              \
  KIND(file_read, "MPI_File_read_all") KIND(file_write, "MPI_File_write_all")                      \
  KIND(file_ordered, "MPI_File_read_ordered or MPI_File_write_ordered")                            \
  KIND(file_set_view, "MPI_File_set_view") KIND(file_set_info, "MPI_File_set_info")                \
  KIND(file_set_size, "MPI_File_set_size") KIND(file_preallocate, "MPI_File_preallocate")          \
  KIND(file_set_atomicity, "MPI_File_set_atomicity") KIND(file_sync, "MPI_File_sync")              \
  KIND(file_seek_shared, "MPI_File_seek_shared")                                                   \
  KIND(win_create, "the creation of a window") KIND(win_fence, "MPI_Win_fence")                    \
  KIND(win_free, "MPI_Win_free") KIND(comm_spawn, "MPI_Comm_spawn")                                \
  KIND(comm_connect, "MPI_Comm_connect or MPI_Comm_accept")                                        \
  KIND(comm_disconnect, "MPI_Comm_disconnect")                                                     \
  KIND(finalize, "MPI_Finalize") KIND(check, "the check of a collective")
// clang-format on

namespace tutti::collective {

/// The call that a collective operation serves. Every message carries it, so ranks that are in
/// different calls find out.
enum class Kind : std::uint8_t {
#define TUTTI_KIND_ENUMERATOR(kind, name) kind,
  TUTTI_COLLECTIVE_KINDS(TUTTI_KIND_ENUMERATOR)
#undef TUTTI_KIND_ENUMERATOR
};

/// Whether the call is one operation of operations.hpp, where the others may combine several.
constexpr bool is_single_operation(Kind kind) { return kind < Kind::comm_dup; }

/// Whether every rank needs something from every other, and so waits for it anyway.
constexpr bool waits_for_all(Kind kind) {
  return kind == Kind::barrier || kind == Kind::allgather || kind == Kind::alltoall ||
         kind == Kind::allreduce || kind == Kind::reduce_scatter_block;
}

constexpr std::string_view name_of(Kind kind) {
  switch (kind) {
#define TUTTI_KIND_NAME(enumerator, name) \
  case Kind::enumerator: return name;
    TUTTI_COLLECTIVE_KINDS(TUTTI_KIND_NAME)
#undef TUTTI_KIND_NAME
  }
  return "another collective";
}

}  // namespace tutti::collective
