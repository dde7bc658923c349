#pragma once

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include <array>
#include <utility>

#include "abi/process.hpp"
#include "datatype/constructors.hpp"

namespace tutti::abi {

/// The traits of front::Entry that follow from an ABI's mpi.h alone. standard.hpp shows the rest.
struct Constants {
  using Aint = MPI_Aint;
  using Count = MPI_Count;
  using Offset = MPI_Offset;
  using Comm = MPI_Comm;
  using Datatype = MPI_Datatype;
  using Errhandler = MPI_Errhandler;
  using File = MPI_File;
  using Group = MPI_Group;
  using Info = MPI_Info;
  using Message = MPI_Message;
  using Op = MPI_Op;
  using Request = MPI_Request;
  using Session = MPI_Session;
  using Status = MPI_Status;
  using Win = MPI_Win;

  /// The constants of a chapter that has an entry of its own, in CHAPTER.hpp.
  struct Files;
  struct Processes;
  struct Sessions;
  struct Tools;
  struct Windows;

  static constexpr std::pair standard_version{MPI_VERSION, MPI_SUBVERSION};

  static constexpr std::size_t max_error_string = MPI_MAX_ERROR_STRING;
  static constexpr std::size_t max_info_key = MPI_MAX_INFO_KEY;
  static constexpr std::size_t max_info_value = MPI_MAX_INFO_VAL;

  /// For the trampolines, which are called with no Call at hand.
  static runtime::Rank& rank() { return this_rank(); }

  // Sentinels

  static constexpr int any_source = MPI_ANY_SOURCE;
  static constexpr int any_tag = MPI_ANY_TAG;
  static constexpr int no_process = MPI_PROC_NULL;
  static constexpr int root_is_here = MPI_ROOT;
  static constexpr int undefined = MPI_UNDEFINED;

  static_assert(undefined == tutti::undefined);
  /// From the core's value.
  [[gnu::always_inline]] static int to_rank(int rank) {
    if (rank >= 0) return rank;
    return rank == tutti::any_source ? any_source : rank == tutti::no_process ? no_process : rank;
  }

  // Named constants, each in the order of the core's enumeration

  static constexpr std::array comparisons{MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR, MPI_UNEQUAL};
  static constexpr std::array topologies{MPI_CART, MPI_GRAPH, MPI_DIST_GRAPH};
  static constexpr std::array thread_levels{MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED,
                                            MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
  static constexpr std::array split_types{MPI_UNDEFINED, MPI_COMM_TYPE_SHARED,
                                          MPI_COMM_TYPE_HW_GUIDED, MPI_COMM_TYPE_HW_UNGUIDED,
                                          MPI_COMM_TYPE_RESOURCE_GUIDED};
  static constexpr std::array type_classes{MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL,
                                           MPI_TYPECLASS_COMPLEX};
  static constexpr std::array combiners{
      MPI_COMBINER_NAMED,    MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,
      MPI_COMBINER_VECTOR,   MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,
      MPI_COMBINER_HINDEXED, MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
      MPI_COMBINER_STRUCT,   MPI_COMBINER_SUBARRAY,      MPI_COMBINER_DARRAY,
      MPI_COMBINER_F90_REAL, MPI_COMBINER_F90_COMPLEX,   MPI_COMBINER_F90_INTEGER,
      MPI_COMBINER_RESIZED};
  static constexpr datatype::ArrayConstants array_constants{
      MPI_ORDER_C,          MPI_ORDER_FORTRAN,     MPI_DISTRIBUTE_NONE,
      MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG};

  static Datatype lower_marker() { return MPI_LB; }
  static Datatype upper_marker() { return MPI_UB; }

  // Special addresses

  // NOLINTBEGIN(performance-no-int-to-ptr): in some ABIs they are negative numbers.
  static bool is_in_place(const void* address) { return address == MPI_IN_PLACE; }
  static void* automatic_buffer() { return MPI_BUFFER_AUTOMATIC; }
  // NOLINTEND(performance-no-int-to-ptr)
  static bool is_unweighted(const int* weights) { return weights == MPI_UNWEIGHTED; }
  static bool is_empty_weights(const int* weights) { return weights == MPI_WEIGHTS_EMPTY; }
  static bool is_ignored(const Status* status) { return status == MPI_STATUS_IGNORE; }
};

}  // namespace tutti::abi
