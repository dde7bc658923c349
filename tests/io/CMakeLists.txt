# MPI-IO through mpi.h, on real files.

# io_test(PROGRAM VARIANT launcher... [ARGUMENTS argument...]) adds the test io.PROGRAM.VARIANT.
function(io_test program variant)
  cmake_parse_arguments(test "" "" ARGUMENTS ${ARGN})
  add_test(NAME io.${program}.${variant}
           COMMAND ${test_UNPARSED_ARGUMENTS} $<TARGET_FILE:io_${program}> ${test_ARGUMENTS})
  set_tests_properties(io.${program}.${variant} PROPERTIES LABELS mpi TIMEOUT 120)
endfunction()

add_library(io_fixtures STATIC fixtures.c)
target_include_directories(io_fixtures PUBLIC ${PROJECT_SOURCE_DIR}/tests/mpi)
target_link_libraries(io_fixtures PUBLIC mpi_harness)
add_custom_target(io_tests)

foreach(program access faults representations real_time threads)
  add_executable(io_${program} ${program}.c)
  target_link_libraries(io_${program} PRIVATE io_fixtures)
  add_dependencies(io_tests io_${program})
endforeach()

set(run ${TUTTI_BIN_DIR}/mpiexec -n)
set(spread ${TUTTI_BIN_DIR}/tutti run --host a,b --map-by node --launcher fork --interface lo -n)
foreach(program access faults representations)
  io_test(${program} 1 ${run} 1)
  io_test(${program} 3 ${run} 3)
  io_test(${program} hosts ${spread} 3)
  io_test(${program} simulated ${TUTTI_BIN_DIR}/tutti sim -n 5 --platform torus:3 --per-node 2
          --seed 1 --compute off)
endforeach()
io_test(access threads ${run} 2 ARGUMENTS --threads=multiple)
io_test(real_time 2 ${run} 2)
io_test(threads 2 ${run} 2 ARGUMENTS --threads=multiple)
io_test(threads hosts ${spread} 2 ARGUMENTS --threads=multiple)
set_property(TEST io.access.threads io.threads.2 io.threads.hosts APPEND PROPERTY LABELS threads)
