// C's side of received.f90.

#include <mpi.h>

void c_start_(const MPI_Fint* handle) {
  MPI_Request request = MPI_Request_f2c(*handle);
  MPI_Start(&request);
}

void c_wait_(MPI_Fint* handle) {
  MPI_Request request = MPI_Request_f2c(*handle);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  *handle = MPI_Request_c2f(request);
}
