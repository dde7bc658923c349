# mpi.h and the entry points, generated from the tables in api/.

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB generator_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/bindings/*.py
     ${PROJECT_SOURCE_DIR}/api/*.* ${PROJECT_SOURCE_DIR}/api/*/*)

# generate_bindings(OUTPUT chapter...): the output's extension says what it is to hold.
function(generate_bindings output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND Python3::Interpreter -B -m bindings --api ${PROJECT_SOURCE_DIR}/api --abi standard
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

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
foreach(part ${parts})
  generate_bindings(${generated}/${part}.cpp ${${part}})
  list(APPEND entry_points ${generated}/${part}.cpp)
  list(APPEND chapters ${${part}})
endforeach()
generate_bindings(${generated}/standard_handles.hpp)
generate_bindings(${TUTTI_INCLUDE_DIR}/mpi.h ${chapters})
add_custom_target(mpi_header DEPENDS ${TUTTI_INCLUDE_DIR}/mpi.h)

# Objects and not an archive, from which a linker would take only what something refers to.
add_library(tutti_abi OBJECT ${entry_points} ${generated}/standard_handles.hpp)
add_dependencies(tutti_abi mpi_header)
target_include_directories(tutti_abi PUBLIC ${TUTTI_INCLUDE_DIR} PRIVATE ${generated})
target_link_libraries(tutti_abi PUBLIC tutti_front)
