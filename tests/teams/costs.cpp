// What a blocking call costs besides its MPI call, counted through the profiling interface.

#include <cstdlib>

#include "harness.hpp"

namespace {

thread_local int allocations = 0;
thread_local int allreduces = 0;

template <class Body>
void expect_cost(int wanted_allreduces, const Body& body,
                 std::source_location where = std::source_location::current()) {
  body();
  allocations = allreduces = 0;
  body();
  expect(allocations == 0 && allreduces == wanted_allreduces, where);
}

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* block = std::malloc(size == 0 ? 1 : size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  return MPI_Allreduce_c(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Allreduce_c(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Op op, MPI_Comm comm) {
  ++allreduces;
  return PMPI_Allreduce_c(sendbuf, recvbuf, count, datatype, op, comm);
}

void test_costs() {
  const Team team = Team::from_comm(MPI_COMM_WORLD);
  Ints own(4);
  Ints all(4 * team.size());
  expect_cost(0, [&] { team.barrier(); });
  expect_cost(0, [&] { team.exscan(1, tutti::sum); });
  expect_cost(1, [&] { team.allreduce(1, tutti::sum); });
  expect_cost(1, [&] { team.allreduce(std::pair{1.5, team.role()}, tutti::min); });
  expect_cost(1, [&] { team.index_of_min(own, 0); });
  for (const int comparisons : {1, 0}) {
    team.trust_arguments(comparisons == 0);
    expect_cost(comparisons + 1, [&] { team.allreduce(own, own, tutti::sum); });
    expect_cost(comparisons, [&] { team.bcast(std::span(own), 0); });
    expect_cost(comparisons, [&] { team.gather(own, all, 0); });
  }
}
