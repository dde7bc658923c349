#include "fortran/callbacks.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "fortran/handles.hpp"
#include "fortran/names.hpp"

namespace tutti::fortran {

// A program that is not position-independent has an address of its own for each of these names.
#pragma GCC visibility push(default)
void null_conversion_1() asm("mpi_conversion_fn_null_");
void null_conversion_2() asm("mpi_conversion_fn_null");
void null_conversion_3() asm("mpi_conversion_fn_null__");
void null_conversion_4() asm("MPI_CONVERSION_FN_NULL");
void null_conversion_5() asm("mpi_conversion_fn_null_c_");
void null_conversion_6() asm("mpi_conversion_fn_null_c");
void null_conversion_7() asm("mpi_conversion_fn_null_c__");
void null_conversion_8() asm("MPI_CONVERSION_FN_NULL_C");
#pragma GCC visibility pop

namespace {

/// Calls a procedure whose last argument is `ierror`.
template <class... Arguments>
int call_procedure(Procedure* procedure, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments*..., int*)>(procedure)(arguments..., &code);
  return code;
}

struct GeneralizedRequest {
  Procedure* query;
  Procedure* free;
  Procedure* cancel;
  MPI_Aint* extra_state;
};

int query_request(void* state, MPI_Status* status) {
  const auto& request = *static_cast<GeneralizedRequest*>(state);
  return call_procedure(request.query, request.extra_state, status);
}

int free_request(void* state) {
  const auto* request = static_cast<GeneralizedRequest*>(state);
  const int code = call_procedure(request->free, request->extra_state);
  delete request;
  return code;
}

int cancel_request(void* state, int complete) {
  const auto& request = *static_cast<GeneralizedRequest*>(state);
  return call_procedure(request.cancel, request.extra_state, &complete);
}

struct Representation {
  Procedure* read;
  Procedure* write;
  Procedure* extent;
  MPI_Aint extra_state;
};

template <Procedure* Representation::*direction, class Count>
int convert(void* user, MPI_Datatype type, Count count, void* file, MPI_Offset position,
            void* state) {
  auto& representation = *static_cast<Representation*>(state);
  int datatype = Datatype::to_fortran(type);
  return call_procedure(representation.*direction, user, &datatype, &count, file, &position,
                        &representation.extra_state);
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto& representation = *static_cast<Representation*>(state);
  int datatype = Datatype::to_fortran(type);
  return call_procedure(representation.extent, &datatype, extent, &representation.extra_state);
}

bool converts(Procedure* conversion) {
  const std::array nulls{null_conversion_1, null_conversion_2, null_conversion_3,
                         null_conversion_4, null_conversion_5, null_conversion_6,
                         null_conversion_7, null_conversion_8};
  return std::ranges::find(nulls, conversion) == nulls.end();
}

}  // namespace

int grequest_start(Procedure* query, Procedure* free, Procedure* cancel, MPI_Aint* extra_state,
                   MPI_Request* request) {
  auto* state = new GeneralizedRequest{query, free, cancel, extra_state};
  const int code = MPI_Grequest_start(query_request, free_request, cancel_request, state, request);
  if (code != MPI_SUCCESS) delete state;
  return code;
}

template <class Function>
int register_datarep(const char* name, Conversion<Function> read, Conversion<Function> write,
                     Procedure* extent, MPI_Aint extra_state) {
  // A representation is never removed.
  auto* state = new Representation{read.procedure, write.procedure, extent, extra_state};
  Function reader = nullptr;
  Function writer = nullptr;
  if (converts(read.procedure)) reader = convert<&Representation::read>;
  if (converts(write.procedure)) writer = convert<&Representation::write>;
  int code = MPI_SUCCESS;
  if constexpr (std::is_same_v<Function, MPI_Datarep_conversion_function*>) {
    code = MPI_Register_datarep(name, reader, writer, extent_in_file, state);
  } else {
    code = MPI_Register_datarep_c(name, reader, writer, extent_in_file, state);
  }
  if (code != MPI_SUCCESS) delete state;
  return code;
}

using SmallConversion = Conversion<MPI_Datarep_conversion_function*>;
using LargeConversion = Conversion<MPI_Datarep_conversion_function_c*>;
template int register_datarep(const char*, SmallConversion, SmallConversion, Procedure*, MPI_Aint);
template int register_datarep(const char*, LargeConversion, LargeConversion, Procedure*, MPI_Aint);

/// Only its address has a meaning.
extern "C" void refuse_conversion(void*, int*, void*, void*, void*, void*, int* ierror) {
  *ierror = MPI_ERR_CONVERSION;
}
TUTTI_FORTRAN_NAMES(refuse_conversion, mpi_conversion_fn_null, MPI_CONVERSION_FN_NULL);
TUTTI_FORTRAN_NAMES(refuse_conversion, mpi_conversion_fn_null_c, MPI_CONVERSION_FN_NULL_C);

}  // namespace tutti::fortran
