add_library(mpi_abi SHARED process.cpp)
target_link_libraries(mpi_abi PRIVATE tutti_abi tutti_host tutti_sim_rank)
target_include_directories(mpi_abi INTERFACE ${TUTTI_INCLUDE_DIR})

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}
                                         LINK_DEPENDS ${exports})
# The rank outlives any dlclose, so the code must too.
target_link_options(mpi_abi PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                    LINKER:--as-needed LINKER:-z,nodelete)
# Binding on first use would be done again by each of a simulation's ranks.
target_link_options(mpi_abi PRIVATE LINKER:-z,now)
if(NOT TUTTI_SANITIZE)
  # A private C++ runtime: a C program does not pay to load it, and a C++ one may bring its own.
  target_link_options(mpi_abi PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
endif()
