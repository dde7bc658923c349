// What Fortran programs for MPICH's family bind to, besides the standard's procedures.

#include "fortran/abi.hpp"
#include "fortran/abi/common_block.hpp"
#include "fortran/abi/module_procedures.hpp"

namespace tutti::fortran {

struct FirstBlock {
  int bottom;
  int in_place;
  MPI_Status status_ignore;
};
struct SecondBlock {
  MPI_Status statuses_ignore;
  int errcodes_ignore;
};
struct CharacterBlock {
  char argvs_null;
  char argv_null;
};

TUTTI_COMMON_BLOCK(FirstBlock first_block, "mpipriv1_");
TUTTI_COMMON_BLOCK(SecondBlock second_block, "mpipriv2_");
TUTTI_COMMON_BLOCK(CharacterBlock character_block, "mpiprivc_");
TUTTI_COMMON_BLOCK(int unweighted, "mpifcmb5_");
TUTTI_COMMON_BLOCK(int weights_empty, "mpifcmb9_");
TUTTI_COMMON_BLOCK(int buffer_automatic, "mpifcmba_");

constinit Sentinels sentinels{.bottom = &first_block.bottom,
                              .in_place = &first_block.in_place,
                              .buffer_automatic = &buffer_automatic,
                              .unweighted = &unweighted,
                              .weights_empty = &weights_empty,
                              .errcodes_ignore = &second_block.errcodes_ignore,
                              .argv_null = &character_block.argv_null,
                              .argvs_null = &character_block.argvs_null,
                              .status_ignore = &first_block.status_ignore,
                              .statuses_ignore = &second_block.statuses_ignore};

const int predefined_key_shift = 1;

// For a scalar and for a vector. MPICH 4 names the default kinds without their sizes.
#define SIZEOF_NAMES(type, bytes)                                       \
  TUTTI_ALIAS("size_is_" #bytes, "__mpi_sizeofs_MOD_mpi_sizeof_" type); \
  TUTTI_ALIAS("size_is_" #bytes, "__mpi_sizeofs_MOD_mpi_sizeof_" type "v")
SIZEOF_NAMES("ch", 1);
SIZEOF_NAMES("ch1", 1);
SIZEOF_NAMES("l", 4);
SIZEOF_NAMES("l4", 4);
SIZEOF_NAMES("i", 4);
SIZEOF_NAMES("i1", 1);
SIZEOF_NAMES("i2", 2);
SIZEOF_NAMES("i4", 4);
SIZEOF_NAMES("i8", 8);
SIZEOF_NAMES("r", 4);
SIZEOF_NAMES("r4", 4);
SIZEOF_NAMES("d", 8);
SIZEOF_NAMES("r8", 8);
SIZEOF_NAMES("cx", 8);
SIZEOF_NAMES("cx8", 8);
SIZEOF_NAMES("cx16", 16);

#define COMPARISON_NAMES(handle)                                    \
  TUTTI_ALIAS("handles_equal", "__mpi_constants_MOD_" handle "eq"); \
  TUTTI_ALIAS("handles_differ", "__mpi_constants_MOD_" handle "neq")
TUTTI_EACH_HANDLE(COMPARISON_NAMES);

}  // namespace tutti::fortran
