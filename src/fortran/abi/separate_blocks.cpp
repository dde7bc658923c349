// For the standard ABI and Open MPI's: a common block for each sentinel.

#include "fortran/abi.hpp"
#include "fortran/abi/common_block.hpp"

namespace tutti::fortran {

TUTTI_COMMON_BLOCK(int bottom, "mpi_fortran_bottom_");
TUTTI_COMMON_BLOCK(int in_place, "mpi_fortran_in_place_");
TUTTI_COMMON_BLOCK(int buffer_automatic, "mpi_fortran_buffer_automatic_");
TUTTI_COMMON_BLOCK(int unweighted, "mpi_fortran_unweighted_");
TUTTI_COMMON_BLOCK(int weights_empty, "mpi_fortran_weights_empty_");
TUTTI_COMMON_BLOCK(int errcodes_ignore, "mpi_fortran_errcodes_ignore_");
TUTTI_COMMON_BLOCK(char argv_null, "mpi_fortran_argv_null_");
TUTTI_COMMON_BLOCK(char argvs_null, "mpi_fortran_argvs_null_");
TUTTI_COMMON_BLOCK(MPI_Status status_ignore, "mpi_fortran_status_ignore_");
TUTTI_COMMON_BLOCK(MPI_Status statuses_ignore, "mpi_fortran_statuses_ignore_");

constinit Sentinels sentinels{&bottom,        &in_place,        &buffer_automatic, &unweighted,
                              &weights_empty, &errcodes_ignore, &argv_null,        &argvs_null,
                              &status_ignore, &statuses_ignore};

const int predefined_key_shift = 0;

}  // namespace tutti::fortran
