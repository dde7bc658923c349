/* The MPI program that `tutti replay` simulates. */
#include <mpi.h>

/* It finalises MPI too, as computing may follow that. */
void tutti_play_trace(int count, char** words);

int main(int count, char** words) {
  MPI_Init(&count, &words);
  tutti_play_trace(count, words);
  return 0;
}
