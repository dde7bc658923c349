# find_package(Tutti) gives Tutti::MPI for mpi.h, Tutti::Team for <tutti/team.hpp> as well, and
# Tutti_MPIEXEC.

file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" Tutti_PREFIX)
cmake_path(SET Tutti_PREFIX NORMALIZE "${Tutti_PREFIX}/../../..")
set(Tutti_MPIEXEC "${Tutti_PREFIX}bin/mpiexec")

if(TARGET Tutti::MPI)
  return()
endif()

add_library(Tutti::MPI SHARED IMPORTED)
set_target_properties(Tutti::MPI PROPERTIES IMPORTED_LOCATION "${Tutti_PREFIX}lib/libmpi_abi.so.1"
                      IMPORTED_SONAME libmpi_abi.so.1
                      INTERFACE_INCLUDE_DIRECTORIES "${Tutti_PREFIX}include")

add_library(Tutti::Team STATIC IMPORTED)
set_target_properties(Tutti::Team PROPERTIES IMPORTED_LOCATION "${Tutti_PREFIX}lib/libtutti_team.a"
                      INTERFACE_LINK_LIBRARIES "Tutti::MPI;-pthread"
                      INTERFACE_COMPILE_FEATURES cxx_std_20)
