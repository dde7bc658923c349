# The Fortran bindings: libraries over the public C calls, one for each ABI. They are C++ apart from
# the modules, so CMake's own support for Fortran is not needed.

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB generator_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/bindings/*.py
     ${PROJECT_SOURCE_DIR}/tools/bindings/fortran/*.py ${PROJECT_SOURCE_DIR}/api/*.*
     ${PROJECT_SOURCE_DIR}/api/*/*)

# generate_fortran(ABI OUTPUT): the output's extension says what it is to hold.
function(generate_fortran abi output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND Python3::Interpreter -B -m bindings.fortran --api ${PROJECT_SOURCE_DIR}/api --abi ${abi}
            --output ${output}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
    DEPENDS ${generator_inputs}
    VERBATIM)
endfunction()

# add_fortran_library(TARGET ABI C_LIBRARY source...)
function(add_fortran_library target abi c_library)
  set(entry_points ${CMAKE_CURRENT_BINARY_DIR}/${abi}/entry_points.cpp)
  generate_fortran(${abi} ${entry_points})
  add_library(${target} SHARED ${entry_points} arguments.cpp attributes.cpp callbacks.cpp calls.cpp
                               program_symbols.cpp sentinels.cpp ${ARGN})
  compile_in_batches(${target})
  # They only pass arguments on, and compile faster so.
  set_source_files_properties(${entry_points} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "-Og;-Wno-unused-parameter")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-exceptions)
  target_link_libraries(${target} PUBLIC ${c_library} PRIVATE ${CMAKE_DL_LIBS})

  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  get_target_property(folder ${c_library} LIBRARY_OUTPUT_DIRECTORY)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} LINK_DEPENDS_NO_SHARED ON
                        LIBRARY_OUTPUT_DIRECTORY ${folder}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  # The C library keeps the addresses of callbacks that are in here.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                      LINKER:--as-needed LINKER:-z,nodelete)
  if(NOT TUTTI_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
  endif()
endfunction()

# add_other_names(TARGET name...) makes links to a library.
function(add_other_names target)
  foreach(name ${ARGN})
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:${target}>
                               $<TARGET_FILE_DIR:${target}>/${name})
  endforeach()
endfunction()

# Programs for the other ABIs are compiled already, so these need no Fortran compiler.
add_fortran_library(fortran_mpich mpich mpi_mpich abi/plain_callbacks.cpp abi/mpich.cpp)
set_target_properties(fortran_mpich PROPERTIES OUTPUT_NAME mpifort SOVERSION 12)
add_other_names(fortran_mpich libmpichfort.so.12)
add_fortran_library(fortran_openmpi openmpi mpi_openmpi abi/separate_blocks.cpp abi/openmpi.cpp)
set_target_properties(fortran_openmpi PROPERTIES OUTPUT_NAME mpi_mpifh SOVERSION 40)
add_other_names(fortran_openmpi libmpi_usempi_ignore_tkr.so.40 libmpi_usempif08.so.40)

find_program(TUTTI_GFORTRAN gfortran DOC "GNU Fortran, for mpif.h and the modules")
if(NOT TUTTI_GFORTRAN)
  message(STATUS "There is no gfortran, so mpifort will not work")
  return()
endif()

set(modules ${CMAKE_CURRENT_BINARY_DIR}/standard/modules)
generate_fortran(standard ${TUTTI_INCLUDE_DIR}/mpif.h)
generate_fortran(standard ${modules}.f90)
add_custom_command(
  OUTPUT ${modules}.o
  BYPRODUCTS ${TUTTI_INCLUDE_DIR}/mpi.mod ${TUTTI_INCLUDE_DIR}/mpi_f08.mod
             ${TUTTI_INCLUDE_DIR}/tutti_mpi_types.mod
  COMMAND ${TUTTI_GFORTRAN} -O1 -fPIC -J ${TUTTI_INCLUDE_DIR} -c ${modules}.f90 -o ${modules}.o
  DEPENDS ${modules}.f90 ${TUTTI_INCLUDE_DIR}/mpif.h
  VERBATIM)

add_fortran_library(tutti_fortran standard mpi_abi blocks.cpp copies.cpp descriptor.cpp
                    section_type.cpp sections.cpp type_map.cpp abi/plain_callbacks.cpp
                    abi/separate_blocks.cpp ${modules}.o)
execute_process(COMMAND ${TUTTI_GFORTRAN} -dumpversion OUTPUT_VARIABLE gfortran_version)
string(REGEX MATCH "^[0-9]+" gfortran_version "${gfortran_version}")
target_compile_definitions(tutti_fortran PRIVATE TUTTI_GFORTRAN_VERSION=${gfortran_version})
set_target_properties(tutti_fortran PROPERTIES SOVERSION 1)
