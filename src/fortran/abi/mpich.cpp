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

TUTTI_COMMON_BLOCK(FirstBlock, mpipriv1, "MPIPRIV1");
TUTTI_COMMON_BLOCK(SecondBlock, mpipriv2, "MPIPRIV2");
TUTTI_COMMON_BLOCK(CharacterBlock, mpiprivc, "MPIPRIVC");
TUTTI_COMMON_BLOCK(int, mpifcmb5, "MPIFCMB5");
TUTTI_COMMON_BLOCK(int, mpifcmb9, "MPIFCMB9");
TUTTI_COMMON_BLOCK(int, mpifcmba, "MPIFCMBA");

constinit Sentinels sentinels{.bottom = TUTTI_MEMBER(mpipriv1, bottom),
                              .in_place = TUTTI_MEMBER(mpipriv1, in_place),
                              .buffer_automatic = TUTTI_WHOLE(mpifcmba),
                              .unweighted = TUTTI_WHOLE(mpifcmb5),
                              .weights_empty = TUTTI_WHOLE(mpifcmb9),
                              .errcodes_ignore = TUTTI_MEMBER(mpipriv2, errcodes_ignore),
                              .argv_null = TUTTI_MEMBER(mpiprivc, argv_null),
                              .argvs_null = TUTTI_MEMBER(mpiprivc, argvs_null),
                              .status_ignore = TUTTI_MEMBER(mpipriv1, status_ignore),
                              .statuses_ignore = TUTTI_MEMBER(mpipriv2, statuses_ignore)};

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
