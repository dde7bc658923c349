// What programs for MPICH's family bind to, besides the standard's functions.

#include <mpi.h>

static int unweighted;
static int no_weights;
static int all_handles;
int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &no_weights;
struct MPI_T_pvar_handle_t* const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)&all_handles;

int MPIR_Dup_fn(MPI_Comm owner, int keyval, void* extra_state, void* value, void* copy, int* flag) {
  (void)owner, (void)keyval, (void)extra_state;
  *(void**)copy = value;
  *flag = 1;
  return MPI_SUCCESS;
}

// No buffer may be in a GPU's memory.

static int deny_support(void) { return 0; }
static int deny_support_of(int kind, int* is_supported) {
  (void)kind;
  *is_supported = 0;
  return MPI_SUCCESS;
}

#define WITH_TWIN(name, function)                                 \
  __typeof__(function) P##name __attribute__((alias(#function))); \
  __typeof__(function) name __attribute__((weak, alias(#function)))

WITH_TWIN(MPIX_Query_cuda_support, deny_support);
WITH_TWIN(MPIX_Query_hip_support, deny_support);
WITH_TWIN(MPIX_Query_ze_support, deny_support);
WITH_TWIN(MPIX_GPU_query_support, deny_support_of);
