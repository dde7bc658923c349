#include "fixture.h"

#include <stdlib.h>
#include <string.h>

MPI_Aint at(const Window* window, int rank, size_t offset) {
  return MPI_Aint_add(window->bases[rank], (MPI_Aint)offset);
}

MPI_Comm own_host(void) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  return host;
}

MPI_Group group_of(int rank) {
  MPI_Group world;
  MPI_Group one;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &rank, &one);
  MPI_Group_free(&world);
  return one;
}

static void run_on(int flavour, bool from_mpi, MPI_Aint bytes, void (*body)(const Window* window)) {
  Window window = {.flavour = flavour};
  void* own = NULL;
  MPI_Aint base = 0;
  if (from_mpi) {
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &own);
  } else if (flavour == MPI_WIN_FLAVOR_CREATE || flavour == MPI_WIN_FLAVOR_DYNAMIC) {
    own = malloc((size_t)bytes);
  }
  if (flavour == MPI_WIN_FLAVOR_ALLOCATE) {
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
  } else if (flavour == MPI_WIN_FLAVOR_SHARED) {
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
  } else if (flavour == MPI_WIN_FLAVOR_CREATE) {
    window.memory = own;
    MPI_Win_create(own, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
  } else {
    window.memory = own;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    MPI_Win_attach(window.win, own, bytes);
    MPI_Get_address(own, &base);
  }
  memset(window.memory, 0, (size_t)bytes);
  MPI_Allgather(&base, 1, MPI_AINT, window.bases, 1, MPI_AINT, MPI_COMM_WORLD);
  describe("flavour %d%s", flavour, from_mpi ? " on memory from MPI_Alloc_mem" : "");
  body(&window);
  CHECK_EQUAL(MPI_Win_free(&window.win), MPI_SUCCESS);
  CHECK(window.win == MPI_WIN_NULL);
  from_mpi ? (void)MPI_Free_mem(own) : free(own);
}

void on_each_flavour(MPI_Aint bytes, void (*body)(const Window* window)) {
  run_on(MPI_WIN_FLAVOR_CREATE, false, bytes, body);
  run_on(MPI_WIN_FLAVOR_CREATE, true, bytes, body);
  run_on(MPI_WIN_FLAVOR_ALLOCATE, false, bytes, body);
  run_on(MPI_WIN_FLAVOR_DYNAMIC, false, bytes, body);
  run_on(MPI_WIN_FLAVOR_DYNAMIC, true, bytes, body);
  MPI_Comm host = own_host();
  if (size_of(host) == world_size) run_on(MPI_WIN_FLAVOR_SHARED, false, bytes, body);
  MPI_Comm_free(&host);
}
