# One-sided calls through mpi.h, on one host, on two, and on a simulated machine.

add_library(rma_fixture STATIC fixture.c)
target_include_directories(rma_fixture PUBLIC ${PROJECT_SOURCE_DIR}/tests/mpi)
target_link_libraries(rma_fixture PUBLIC mpi_harness)
add_custom_target(rma_tests)

# rma_test(PROGRAM VARIANT launcher... [ARGUMENTS argument...]) adds the test rma.PROGRAM.VARIANT.
function(rma_test program variant)
  cmake_parse_arguments(test "" "" ARGUMENTS ${ARGN})
  add_test(NAME rma.${program}.${variant}
           COMMAND ${test_UNPARSED_ARGUMENTS} $<TARGET_FILE:rma_${program}> ${test_ARGUMENTS})
  set_tests_properties(rma.${program}.${variant} PROPERTIES LABELS mpi TIMEOUT 120)
endfunction()

set(run ${TUTTI_BIN_DIR}/mpiexec -n)
set(simulate ${TUTTI_BIN_DIR}/tutti sim --platform torus:3 --per-node 2 --seed 1 --compute off -n)
# Ranks 0 and 2 share a host, so one target has an origin of each kind.
set(spread ${TUTTI_BIN_DIR}/tutti run --host a,b --map-by node --launcher fork --interface lo -n)
foreach(program operations synchronisation windows wrong_use threads one_host)
  add_executable(rma_${program} ${program}.c)
  target_link_libraries(rma_${program} PRIVATE rma_fixture)
  add_dependencies(rma_tests rma_${program})
endforeach()
foreach(program operations synchronisation windows wrong_use)
  rma_test(${program} 1 ${run} 1)
  rma_test(${program} 3 ${run} 3)
  rma_test(${program} simulated ${simulate} 3)
  rma_test(${program} hosts ${spread} 3)
endforeach()
rma_test(operations denied ${run} 3 ARGUMENTS --deny-single-copy)
rma_test(one_host 2 ${run} 2)
rma_test(one_host 3 ${run} 3)
rma_test(threads 2 ${run} 2 ARGUMENTS --threads=multiple)
rma_test(threads simulated ${simulate} 2 ARGUMENTS --threads=multiple)
rma_test(threads hosts ${spread} 3 ARGUMENTS --threads=multiple)
set_property(TEST rma.threads.2 rma.threads.hosts APPEND PROPERTY LABELS threads)
