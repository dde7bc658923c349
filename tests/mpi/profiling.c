// A program can replace MPI functions and reach the library through their PMPI twins.

#include "harness.h"

static int sends;
static int allreduces;

int MPI_Send(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  ++allreduces;
  return PMPI_Allreduce_c(sendbuf, recvbuf, count, datatype, op, comm);
}

TEST(wrappers_see_the_programs_calls_and_none_of_the_librarys) {
  int value;
  MPI_Request request;
  PMPI_Irecv(&value, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &request);
  MPI_Send(&world_rank, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD);
  PMPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, previous_rank);

  MPI_Comm comm = reversed_world();
  MPI_Sendrecv_replace(&value, 1, MPI_INT, next_rank, 0, previous_rank, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, comm);
  MPI_Comm_free(&comm);
  CHECK_EQUAL(value, world_size - 1);
  CHECK_EQUAL(MPI_Pcontrol(1), MPI_SUCCESS);
  CHECK(sends == 1 && allreduces == 1);
}
