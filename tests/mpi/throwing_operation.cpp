// A user operation that throws ends the job, where the other ranks would otherwise wait for ever.

#include <mpi.h>

namespace {

struct Refusal {};

void refuse(void* /*in*/, void* /*inout*/, int* /*length*/, MPI_Datatype* /*type*/) {
  throw Refusal{};
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Op operation = MPI_OP_NULL;
  MPI_Op_create(refuse, 0, &operation);
  int value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operation, MPI_COMM_WORLD);
  return MPI_Finalize();
}
