// For the standard ABI and Open MPI's: a common block for each sentinel.

#include "fortran/abi.hpp"
#include "fortran/abi/common_block.hpp"

namespace tutti::fortran {

TUTTI_COMMON_BLOCK(int, mpi_fortran_bottom, "MPI_FORTRAN_BOTTOM");
TUTTI_COMMON_BLOCK(int, mpi_fortran_in_place, "MPI_FORTRAN_IN_PLACE");
TUTTI_COMMON_BLOCK(int, mpi_fortran_buffer_automatic, "MPI_FORTRAN_BUFFER_AUTOMATIC");
TUTTI_COMMON_BLOCK(int, mpi_fortran_unweighted, "MPI_FORTRAN_UNWEIGHTED");
TUTTI_COMMON_BLOCK(int, mpi_fortran_weights_empty, "MPI_FORTRAN_WEIGHTS_EMPTY");
TUTTI_COMMON_BLOCK(int, mpi_fortran_errcodes_ignore, "MPI_FORTRAN_ERRCODES_IGNORE");
TUTTI_COMMON_BLOCK(char, mpi_fortran_argv_null, "MPI_FORTRAN_ARGV_NULL");
TUTTI_COMMON_BLOCK(char, mpi_fortran_argvs_null, "MPI_FORTRAN_ARGVS_NULL");
TUTTI_COMMON_BLOCK(MPI_Status, mpi_fortran_status_ignore, "MPI_FORTRAN_STATUS_IGNORE");
TUTTI_COMMON_BLOCK(MPI_Status, mpi_fortran_statuses_ignore, "MPI_FORTRAN_STATUSES_IGNORE");

constinit Sentinels sentinels{.bottom = TUTTI_WHOLE(mpi_fortran_bottom),
                              .in_place = TUTTI_WHOLE(mpi_fortran_in_place),
                              .buffer_automatic = TUTTI_WHOLE(mpi_fortran_buffer_automatic),
                              .unweighted = TUTTI_WHOLE(mpi_fortran_unweighted),
                              .weights_empty = TUTTI_WHOLE(mpi_fortran_weights_empty),
                              .errcodes_ignore = TUTTI_WHOLE(mpi_fortran_errcodes_ignore),
                              .argv_null = TUTTI_WHOLE(mpi_fortran_argv_null),
                              .argvs_null = TUTTI_WHOLE(mpi_fortran_argvs_null),
                              .status_ignore = TUTTI_WHOLE(mpi_fortran_status_ignore),
                              .statuses_ignore = TUTTI_WHOLE(mpi_fortran_statuses_ignore)};

const int predefined_key_shift = 0;

}  // namespace tutti::fortran
