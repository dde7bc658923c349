// C's side of use_mpi_f08.f90.

#include <mpi.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int c_barriers_(void) { return barriers; }

/// Passes the status through every form, and returns whether `ignored` is MPI_STATUS_IGNORE.
int c_add_to_tag_(MPI_F08_status* status, const MPI_F08_status* ignored) {
  MPI_Status own;
  MPI_F08_status typed;
  MPI_Fint fields[MPI_F_STATUS_SIZE];
  MPI_Status_f082c(status, &own);
  own.MPI_TAG += 10;
  MPI_Status_c2f08(&own, &typed);
  MPI_Status_f082f(&typed, fields);
  fields[MPI_F_TAG] += 100;
  MPI_Status_f2f08(fields, status);
  return ignored == MPI_F08_STATUS_IGNORE && (const MPI_Fint*)ignored == MPI_F_STATUS_IGNORE;
}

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
