// Preloaded, this makes the library go wrong as TAMPERING says, to show that the soak would notice.

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool tampers_by(const char* way) { return strcmp(getenv("TAMPERING"), way) == 0; }

int MPI_Recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
  const int error = PMPI_Recv(buf, count, datatype, source, tag, comm, status);
  if (tampers_by("flipping") && count > 0) *(char*)buf ^= 1;
  return error;
}

int MPI_Barrier(MPI_Comm comm) {
  static void* volatile lost;
  if (tampers_by("leaking")) lost = malloc(8192);
  if (tampers_by("talking")) fputs("a false report\n", stderr);
  (void)lost;
  return PMPI_Barrier(comm);
}
