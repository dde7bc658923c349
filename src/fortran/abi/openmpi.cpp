// What Fortran programs for Open MPI need, besides the standard's procedures and the sentinels.

#include <array>
#include <cstdio>
#include <mutex>
#include <utility>

#include "fortran/abi.hpp"
#include "fortran/abi/module_procedures.hpp"
#include "fortran/handles.hpp"

namespace tutti::fortran {
namespace {

// A C handle is an address here, so a callback needs an adapter. Operations and error handlers
// have no state by which one adapter could tell them apart: each procedure takes one of a set.

struct Adapted {
  Procedure* procedure;
  int (*integer_at)(const void*);
};

constexpr std::size_t adapter_count = 256;
std::array<Adapted, adapter_count> adapted;

std::size_t adapter_for(Adapted wanted) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (std::size_t index = 0; index < adapter_count; ++index) {
    Adapted& slot = adapted[index];
    if (slot.procedure == nullptr) slot = wanted;
    if (slot.procedure == wanted.procedure && slot.integer_at == wanted.integer_at) return index;
  }
  std::fprintf(stderr,
               "tutti: a program for Open MPI may have %zu different Fortran procedures as "
               "operations and error handlers; build it with Tutti's mpifort\n",
               adapter_count);
  PMPI_Abort(MPI_COMM_WORLD, 1);
  __builtin_trap();
}

[[gnu::noinline]] void call_operation(void* in, void* inout, int* length, void* datatype,
                                      const Adapted& user) {
  int handle = user.integer_at(datatype);
  reinterpret_cast<void (*)(void*, void*, int*, int*)>(user.procedure)(in, inout, length, &handle);
}

[[gnu::noinline]] void call_handler(void* owner, int* code, const Adapted& user) {
  int handle = user.integer_at(owner);
  reinterpret_cast<void (*)(int*, int*)>(user.procedure)(&handle, code);
}

template <std::size_t index>
void operation_adapter(void* in, void* inout, int* length, void* datatype) {
  call_operation(in, inout, length, datatype, adapted[index]);
}

template <std::size_t index>
void handler_adapter(void* owner, int* code) {
  call_handler(owner, code, adapted[index]);
}

template <class Indices = std::make_index_sequence<adapter_count>>
struct Adapters;
template <std::size_t... indices>
struct Adapters<std::index_sequence<indices...>> {
  static constexpr decltype(&operation_adapter<0>) operations[] = {operation_adapter<indices>...};
  static constexpr decltype(&handler_adapter<0>) handlers[] = {handler_adapter<indices>...};
};

}  // namespace

Procedure* adapt_operation(Procedure* operation) {
  const std::size_t index = adapter_for({operation, Datatype::integer_at});
  return reinterpret_cast<Procedure*>(Adapters<>::operations[index]);
}

Procedure* adapt_handler(Procedure* handler, int (*integer_at)(const void*)) {
  return reinterpret_cast<Procedure*>(Adapters<>::handlers[adapter_for({handler, integer_at})]);
}

// For a scalar and for each rank. The number in a complex type's name is the bits of one part.
#define SIZEOF_NAME(stem, bytes) TUTTI_TWINS("size_is_" #bytes, "mpi_sizeof_" stem "_", "p")
#define SIZEOF_NAMES(type, bytes)     \
  SIZEOF_NAME(type "_scalar", bytes); \
  SIZEOF_NAME(type "_r1", bytes);     \
  SIZEOF_NAME(type "_r2", bytes);     \
  SIZEOF_NAME(type "_r3", bytes);     \
  SIZEOF_NAME(type "_r4", bytes);     \
  SIZEOF_NAME(type "_r5", bytes);     \
  SIZEOF_NAME(type "_r6", bytes);     \
  SIZEOF_NAME(type "_r7", bytes);     \
  SIZEOF_NAME(type "_r8", bytes);     \
  SIZEOF_NAME(type "_r9", bytes);     \
  SIZEOF_NAME(type "_r10", bytes);    \
  SIZEOF_NAME(type "_r11", bytes);    \
  SIZEOF_NAME(type "_r12", bytes);    \
  SIZEOF_NAME(type "_r13", bytes);    \
  SIZEOF_NAME(type "_r14", bytes);    \
  SIZEOF_NAME(type "_r15", bytes)
SIZEOF_NAMES("character", 1);
SIZEOF_NAMES("logical", 4);
SIZEOF_NAMES("int8", 1);
SIZEOF_NAMES("int16", 2);
SIZEOF_NAMES("int32", 4);
SIZEOF_NAMES("int64", 8);
SIZEOF_NAMES("real32", 4);
SIZEOF_NAMES("real64", 8);
SIZEOF_NAMES("real128", 16);
SIZEOF_NAMES("complex32", 8);
SIZEOF_NAMES("complex64", 16);
SIZEOF_NAMES("complex128", 32);

#define COMPARISON_NAMES(handle)                                         \
  TUTTI_ALIAS("handles_equal", "__mpi_types_MOD_ompi_" handle "_op_eq"); \
  TUTTI_ALIAS("handles_differ", "__mpi_types_MOD_ompi_" handle "_op_ne")
TUTTI_EACH_HANDLE(COMPARISON_NAMES);

}  // namespace tutti::fortran
