#pragma once

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "abi/process.hpp"
#include "abi/standard_rows.hpp"
#include "datatype/constructors.hpp"
#include "runtime/error_codes.hpp"

namespace tutti::abi {

/// Every handle of the standard ABI fits an `int`.
template <class Value>
int to_integer(Value handle) {
  return static_cast<int>(reinterpret_cast<std::intptr_t>(handle));
}

template <class Value>
Value from_integer(int integer) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number in a pointer's clothes.
  return reinterpret_cast<Value>(std::intptr_t{integer});
}

/// The MPI-5.0 standard ABI, as the traits of front::Entry.
struct Standard {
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

  /// The constants of a chapter that has an entry of its own, in standard_CHAPTER.hpp.
  struct Files;
  struct Processes;
  struct Sessions;
  struct Tools;
  struct Windows;

  static constexpr const char* name = "standard ABI";
  static constexpr std::pair standard_version{MPI_VERSION, MPI_SUBVERSION};
  static constexpr std::pair abi_version{MPI_ABI_VERSION, MPI_ABI_SUBVERSION};

  static constexpr std::size_t max_error_string = MPI_MAX_ERROR_STRING;
  static constexpr std::size_t max_info_key = MPI_MAX_INFO_KEY;
  static constexpr std::size_t max_info_value = MPI_MAX_INFO_VAL;

  /// For the trampolines, which are called with no Call at hand.
  static runtime::Rank& rank() { return this_rank(); }

  // Handles. `T` is the core's type of the object.

  template <class T, class Value>
  [[gnu::always_inline]] static runtime::Token decode(Value handle) {
    std::uintptr_t bits = 0;
    if constexpr (std::is_pointer_v<Value>) {
      bits = reinterpret_cast<std::uintptr_t>(handle);
    } else {
      bits = static_cast<unsigned>(handle);
    }
    return {bits, StandardRows<T>::row_of(bits)};
  }

  /// The opposite, from the runtime's name for an object.
  template <class T>
  [[gnu::always_inline]] static auto encode(Handle row_or_handle) {
    using Value = typename StandardRows<T>::Value;
    const bool predefined = row_or_handle < runtime::Registry<T>::rows;
    const int bits = predefined ? StandardRows<T>::values[row_or_handle] : row_or_handle;
    if constexpr (std::is_pointer_v<Value>) {
      return from_integer<Value>(bits);
    } else {
      return bits;
    }
  }

  // Sentinels and error codes, for which the core has borrowed this ABI's values

  static constexpr int any_source = MPI_ANY_SOURCE;
  static constexpr int any_tag = MPI_ANY_TAG;
  static constexpr int no_process = MPI_PROC_NULL;
  static constexpr int root_is_here = MPI_ROOT;
  static constexpr int undefined = MPI_UNDEFINED;

  static_assert(any_source == tutti::any_source && no_process == tutti::no_process &&
                undefined == tutti::undefined);
  static int to_rank(int rank) { return rank; }

  static_assert(MPI_ERR_ABI == runtime::code_of(ErrorClass::abi) &&
                MPI_ERR_LASTCODE == runtime::ErrorCodes::last_predefined);
  static int to_error(runtime::ErrorCode code) { return code; }
  static runtime::ErrorCode from_error(int code) { return code; }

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
      MPI_COMBINER_RESIZED,  MPI_COMBINER_VALUE_INDEX};
  static constexpr datatype::ArrayConstants array_constants{
      MPI_ORDER_C,          MPI_ORDER_FORTRAN,     MPI_DISTRIBUTE_NONE,
      MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG};

  static Datatype lower_marker() { return MPI_LB; }
  static Datatype upper_marker() { return MPI_UB; }

  // Special addresses

  static bool is_in_place(const void* address) { return address == MPI_IN_PLACE; }
  static void* automatic_buffer() { return MPI_BUFFER_AUTOMATIC; }
  static bool is_unweighted(const int* weights) { return weights == MPI_UNWEIGHTED; }
  static bool is_empty_weights(const int* weights) { return weights == MPI_WEIGHTS_EMPTY; }
  static bool is_ignored(const Status* status) { return status == MPI_STATUS_IGNORE; }
  /// Whether it is MPI_COMM_DUP_FN or its like for another kind of owner.
  static bool is_dup_function(comm::UserFunction function) {
    return function == reinterpret_cast<comm::UserFunction>(MPI_COMM_DUP_FN);
  }

  // The private part of a status: the size in two words, and then whether it was cancelled

  static Count bytes(const Status& status) {
    Count size = 0;
    std::memcpy(&size, status.MPI_internal, sizeof size);
    return size;
  }
  static void set_bytes(Status& status, Count size) {
    std::memcpy(status.MPI_internal, &size, sizeof size);
  }
  static bool cancelled(const Status& status) { return status.MPI_internal[2] != 0; }
  static void set_cancelled(Status& status, bool value) { status.MPI_internal[2] = value ? 1 : 0; }
};

}  // namespace tutti::abi
