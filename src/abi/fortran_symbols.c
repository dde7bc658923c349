// The addresses of Fortran's sentinels, which its library stores when it is loaded.

#include <mpi.h>

MPI_Fint* MPI_F_STATUS_IGNORE;
MPI_Fint* MPI_F_STATUSES_IGNORE;
MPI_F08_status* MPI_F08_STATUS_IGNORE;
MPI_F08_status* MPI_F08_STATUSES_IGNORE;
