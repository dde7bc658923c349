// A PMPI tool, to be preloaded.

#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Send(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  const int result = PMPI_Send(buf, count, datatype, dest, tag, comm);
  ++sends;
  return result;
}

int MPI_Finalize(void) {
  printf("%d sends\n", sends);
  return PMPI_Finalize();
}
