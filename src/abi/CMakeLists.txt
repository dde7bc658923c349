# mpi.h and the entry points, generated from the tables in api/.

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB generator_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/bindings/*.py
     ${PROJECT_SOURCE_DIR}/api/*.* ${PROJECT_SOURCE_DIR}/api/*/*)

# generate_bindings(ABI OUTPUT chapter...): the output's extension says what it is to hold.
function(generate_bindings abi output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND Python3::Interpreter -B -m bindings --api ${PROJECT_SOURCE_DIR}/api --abi ${abi}
            --output ${output} ${ARGN}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
    DEPENDS ${generator_inputs}
    VERBATIM)
endfunction()

# The chapters of api/functions, in as many files as are worth parsing the headers for.
set(parts messages collectives objects surroundings one_sided input_output)
set(messages point_to_point partitioned requests statuses)
set(collectives collectives reductions neighbourhoods)
set(surroundings environment errors info processes sessions tools compatibility)
set(objects groups communicators topologies attributes datatypes packing)
set(one_sided windows)
set(input_output files)

set(timed_parts messages collectives one_sided)

# add_abi(ABI INCLUDE_FOLDER) makes the objects tutti_abi_ABI, and puts the ABI's mpi.h in the folder.
function(add_abi abi include_folder)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  foreach(part ${parts})
    generate_bindings(${abi} ${generated}/${part}.cpp ${${part}})
    list(APPEND sources ${generated}/${part}.cpp)
    list(APPEND chapters ${${part}})
    if(NOT part IN_LIST timed_parts AND CMAKE_BUILD_TYPE STREQUAL "Release")
      # They only pass arguments on, and compile faster so.
      set_property(SOURCE ${generated}/${part}.cpp PROPERTY COMPILE_OPTIONS -O1)
    endif()
  endforeach()
  if(abi STREQUAL "standard")
    list(APPEND sources private_calls.cpp)
  else()
    generate_bindings(${abi} ${generated}/symbols.c)
    list(APPEND sources ${generated}/symbols.c ${abi}_symbols.c)
  endif()
  generate_bindings(${abi} ${generated}/handles.hpp)
  generate_bindings(${abi} ${include_folder}/mpi.h ${chapters})
  add_custom_target(mpi_header_${abi} DEPENDS ${include_folder}/mpi.h)

  # Objects and not an archive, from which a linker would take only what something refers to.
  add_library(tutti_abi_${abi} OBJECT ${sources} family.cpp fortran_symbols.c
                                      ${generated}/handles.hpp)
  target_compile_definitions(tutti_abi_${abi} PRIVATE TUTTI_ABI=${abi})
  add_dependencies(tutti_abi_${abi} mpi_header_${abi})
  target_include_directories(tutti_abi_${abi} PUBLIC ${include_folder} PRIVATE ${generated})
  target_link_libraries(tutti_abi_${abi} PUBLIC tutti_front)
  # A waiting call is found by the name of its frame, which GCC's cold parts do not have.
  target_compile_options(tutti_abi_${abi} PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-fno-reorder-blocks-and-partition>)
  set_target_properties(tutti_abi_${abi} PROPERTIES MPI_INCLUDE_FOLDER ${include_folder})
endfunction()

add_abi(standard ${TUTTI_INCLUDE_DIR})
add_custom_target(mpi_header)
add_dependencies(mpi_header mpi_header_standard)
# Their headers are not installed: programs bring their own.
add_abi(mpich ${CMAKE_CURRENT_BINARY_DIR}/mpich/include)
add_abi(openmpi ${CMAKE_CURRENT_BINARY_DIR}/openmpi/include)
