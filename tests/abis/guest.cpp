// A program that uses the C++ bindings which MPI-3 removed.
//
//     guest [callback]

#include <mpi.h>

#include <cstdio>

int main(int argc, char** argv) {
  MPI::Init(argc, argv);
  const int rank = MPI::COMM_WORLD.Get_rank();
  int sum = 0;
  MPI::COMM_WORLD.Allreduce(&rank, &sum, 1, MPI::INT, MPI::SUM);
  if (rank == 0) std::printf("%d\n", sum);
  if (argc > 1) MPI::Op().Init([](const void*, void*, int, const MPI::Datatype&) {}, true);
  MPI::Finalize();
}
