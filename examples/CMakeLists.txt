foreach(example halo heat matrix_product lineage poisson queens race spectral)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE mpi_abi m)
endforeach()
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(nbody nbody.c)
  target_link_libraries(nbody PRIVATE mpi_abi m OpenMP::OpenMP_C)
endif()
add_executable(kmeans kmeans.cpp)
target_link_libraries(kmeans PRIVATE tutti_team)

if(NOT TUTTI_TESTS)
  return()
endif()

# example_test(NAME PROGRAM RANKS [argument...]). Each example checks its own result.
function(example_test name program ranks)
  add_test(NAME example.${name}
           COMMAND ${TUTTI_BIN_DIR}/mpiexec -n ${ranks} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(example.${name} PROPERTIES LABELS mpi TIMEOUT 120)
endfunction()

example_test(heat heat 4)
example_test(heat.alone heat 1 100 50)
example_test(heat.uneven_blocks heat 6 101 200)
example_test(heat.more_ranks_than_rows heat 7 5 20)
example_test(heat.512_ranks heat 512 256 10)
example_test(heat.bad_size heat 2 12x)
set_tests_properties(example.heat.bad_size PROPERTIES PASS_REGULAR_EXPRESSION "usage: heat")
example_test(matrix_product matrix_product 10)
example_test(poisson poisson 3 40 2)
example_test(queens queens 3 10)
example_test(spectral spectral 4 64 5)
if(TARGET nbody)
  example_test(nbody nbody 3 100 50)
  set_tests_properties(example.nbody PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=2;OMP_WAIT_POLICY=passive")
endif()
example_test(kmeans kmeans 7)
set_tests_properties(example.kmeans PROPERTIES LABELS teams)
add_test(NAME example.heat.simulated COMMAND ${TUTTI_BIN_DIR}/tutti sim -n 512 --platform torus:8x8x8
                                             $<TARGET_FILE:heat> 256 10)
set_tests_properties(example.heat.simulated PROPERTIES LABELS simulation TIMEOUT 120)
foreach(ranks 1 2 5 8)
  example_test(lineage.${ranks} lineage ${ranks})
endforeach()

# Placement is to save at least a third of the time.
add_test(NAME example.halo COMMAND tutti sim -n 512 --platform torus:4x4x4 --per-node 8 --reorder
                                   --compute off $<TARGET_FILE:halo>)
set_tests_properties(example.halo PROPERTIES LABELS mpi TIMEOUT 120
                     PASS_REGULAR_EXPRESSION ": 0\\.([0-5].|6[0-6]) of the time")
