// What programs for Open MPI bind to, besides the standard's functions and handles.

#include <mpi.h>

/// The predefined callbacks for the attributes of one kind of owner.
#define ATTRIBUTE_CALLBACKS(Owner, null_copy, dup, null_delete)                             \
  int null_copy(Owner owner, int keyval, void* state, void* value, void* copy, int* flag) { \
    (void)owner, (void)keyval, (void)state, (void)value, (void)copy;                        \
    *flag = 0;                                                                              \
    return MPI_SUCCESS;                                                                     \
  }                                                                                         \
  int dup(Owner owner, int keyval, void* state, void* value, void* copy, int* flag) {       \
    (void)owner, (void)keyval, (void)state;                                                 \
    *(void**)copy = value;                                                                  \
    *flag = 1;                                                                              \
    return MPI_SUCCESS;                                                                     \
  }                                                                                         \
  int null_delete(Owner owner, int keyval, void* value, void* state) {                      \
    (void)owner, (void)keyval, (void)value, (void)state;                                    \
    return MPI_SUCCESS;                                                                     \
  }

ATTRIBUTE_CALLBACKS(MPI_Comm, MPI_NULL_COPY_FN, MPI_DUP_FN, MPI_NULL_DELETE_FN)
ATTRIBUTE_CALLBACKS(MPI_Comm, MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN)
ATTRIBUTE_CALLBACKS(MPI_Datatype, MPI_TYPE_NULL_COPY_FN, MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN)
ATTRIBUTE_CALLBACKS(MPI_Win, MPI_WIN_NULL_COPY_FN, MPI_WIN_DUP_FN, MPI_WIN_NULL_DELETE_FN)

// Datatypes beyond the standard. They load, and no call takes them.
int ompi_mpi_2cplex[128];
int ompi_mpi_2dblcplex[128];
int ompi_mpi_ldblcplex[128];

// Open MPI's own libmpi_cxx binds to these, and reads them only on the way to a `cxx_hook`.
int ompi_mpi_errors_throw_exceptions[256];
int ompi_errcode_intern_lastused;
int ompi_errcodes_intern[64];
int ompi_registered_datareps[64];

// No buffer may be in a GPU's memory.
int MPIX_Query_cuda_support(void) { return 0; }
int MPIX_Query_rocm_support(void) { return 0; }
