// A program with a wildcard race, for `tutti sim --explore`.
//
// Rank 1 reports a count to rank 0, and tells rank 2 to go ahead, which reports another. Rank 0
// takes both from MPI_ANY_SOURCE, and trusts that rank 1's comes first, as it was sent first. It
// nearly always does, but MPI keeps the order of messages only between one pair of ranks.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { report_tag, go_tag };

static int receive_report(void) {
  int count = 0;
  MPI_Recv(&count, 1, MPI_INT, MPI_ANY_SOURCE, report_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return count;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int born = 100;
  const int died = 30;
  int status = EXIT_SUCCESS;
  if (ranks < 3) {
    if (rank == 0) fprintf(stderr, "race: needs 3 ranks\n");
    status = EXIT_FAILURE;
  } else if (rank == 0) {
    const int first = receive_report();
    const int alive = first - receive_report();
    status = alive == born - died ? EXIT_SUCCESS : EXIT_FAILURE;
    printf("race: %d alive: %s\n", alive, status == EXIT_SUCCESS ? "correct" : "WRONG");
  } else if (rank == 1) {
    MPI_Send(&born, 1, MPI_INT, 0, report_tag, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_INT, 2, go_tag, MPI_COMM_WORLD);
  } else if (rank == 2) {
    MPI_Recv(NULL, 0, MPI_INT, 1, go_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&died, 1, MPI_INT, 0, report_tag, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return status;
}
