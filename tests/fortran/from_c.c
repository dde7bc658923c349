// C's side of use_mpi_f08.f90.

#include <mpi.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int c_barriers_(void) { return barriers; }

static void* attribute(const MPI_Fint* comm, const MPI_Fint* keyval) {
  void* value = 0;
  int found = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *keyval, &value, &found);
  return value;
}

MPI_Aint c_wide_attribute_(const MPI_Fint* comm, const MPI_Fint* keyval) {
  return *(MPI_Aint*)attribute(comm, keyval);
}

int c_narrow_attribute_(const MPI_Fint* comm, const MPI_Fint* keyval) {
  return *(int*)attribute(comm, keyval);
}

MPI_Aint c_set_attribute_(const MPI_Fint* comm, const MPI_Fint* keyval) {
  static int value = 33;
  MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *keyval, &value);
  return (MPI_Aint)&value;
}
