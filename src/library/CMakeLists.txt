add_library(tutti_process OBJECT process.cpp)
target_link_libraries(tutti_process PUBLIC tutti_front tutti_host tutti_host_recording tutti_sim_rank)

# add_mpi_library(TARGET ABI) links an ABI's entry points with all that lies below them.
function(add_mpi_library target abi)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE tutti_abi_${abi} tutti_process)
  target_include_directories(${target} INTERFACE
                             $<TARGET_PROPERTY:tutti_abi_${abi},MPI_INCLUDE_FOLDER>)

  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  # The rank outlives any dlclose, so the code must too.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                      LINKER:--as-needed LINKER:-z,nodelete)
  # Binding on first use would be done again by each of a simulation's ranks.
  target_link_options(${target} PRIVATE LINKER:-z,now)
  if(NOT TUTTI_SANITIZE)
    # A private C++ runtime: a C program does not pay to load it, and a C++ one may bring its own.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
  endif()
endfunction()

add_mpi_library(mpi_abi standard)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR})

# These have other libraries' names, so they lie where no linker or loader looks by itself.
add_mpi_library(mpi_mpich mpich)
set_target_properties(mpi_mpich PROPERTIES OUTPUT_NAME mpi SOVERSION 12
                      LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti/mpich)
add_mpi_library(mpi_openmpi openmpi)
set_target_properties(mpi_openmpi PROPERTIES OUTPUT_NAME mpi SOVERSION 40
                      LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti/openmpi)
add_custom_command(TARGET mpi_mpich POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E create_symlink
                   libmpi.so.12 ${TUTTI_LIB_DIR}/tutti/mpich/libmpich.so.12)

add_subdirectory(loader)
