find_package(Threads REQUIRED)

# Not plain "benchmark", which Google Benchmark's target is called.
add_executable(mpi_benchmark collectives.c datatypes.c main.c measure.c messages.c one_sided.c
                             patterns.c spells.c threads.c)
set_target_properties(mpi_benchmark PROPERTIES OUTPUT_NAME benchmark)
target_link_libraries(mpi_benchmark PRIVATE mpi_abi Threads::Threads)
# GCC vectorises the loops that write and pack data only at this level. `compare` uses it too.
target_compile_options(mpi_benchmark PRIVATE -O3)

add_executable(algorithms algorithms.c)
target_link_libraries(algorithms PRIVATE mpi_abi)

add_executable(array_file array_file.c)
target_link_libraries(array_file PRIVATE mpi_abi)

add_executable(large_node large_node.c)
target_link_libraries(large_node PRIVATE mpi_abi)

add_executable(small_calls small_calls.c)
target_link_libraries(small_calls PRIVATE mpi_abi)

add_executable(teams_benchmark teams.cpp)
set_target_properties(teams_benchmark PROPERTIES OUTPUT_NAME teams)
target_link_libraries(teams_benchmark PRIVATE tutti_team)

if(TUTTI_TESTS)
  add_test(NAME benchmark.teams COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:teams_benchmark> 1)
  set_tests_properties(benchmark.teams PROPERTIES LABELS teams TIMEOUT 120)
  # The cases check what they receive, so a quick run of them all is a test.
  add_test(NAME benchmark.cases COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 3 $<TARGET_FILE:mpi_benchmark>
                                        --sizes 0,1000,300000 --queues 10,300,4000 --milliseconds 1)
  add_test(NAME benchmark.patterns COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:mpi_benchmark>
                                           patterns --milliseconds 1)
  add_test(NAME benchmark.variants
           COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:mpi_benchmark> --alloc-mem --spells
                   ${CMAKE_CURRENT_BINARY_DIR}/spells --milliseconds 1 shift get-flush)
  add_test(NAME benchmark.threads COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 1 $<TARGET_FILE:mpi_benchmark>
                                          --milliseconds 1 threads-own-comm threads-one-comm)
  add_test(NAME benchmark.spawn COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:mpi_benchmark> spawn)
  add_test(NAME benchmark.idle_memory
           COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 64 $<TARGET_FILE:mpi_benchmark> idle-memory)
  set_tests_properties(benchmark.cases benchmark.patterns benchmark.spawn benchmark.idle_memory
                       benchmark.variants benchmark.threads PROPERTIES LABELS mpi TIMEOUT 120)
  add_test(NAME benchmark.array_file
           COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 4 $<TARGET_FILE:array_file> 19)
  set_tests_properties(benchmark.array_file PROPERTIES LABELS mpi TIMEOUT 120)
  add_test(NAME benchmark.large_node COMMAND ${TUTTI_BIN_DIR}/mpiexec -n 4 $<TARGET_FILE:large_node>)
  set_tests_properties(benchmark.large_node PROPERTIES LABELS mpi TIMEOUT 120)
  # Simulated times repeat exactly, however busy this machine is.
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  add_test(NAME benchmark.algorithms
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/algorithms.py
                   --build ${PROJECT_BINARY_DIR} --no-cache --ranks 16 48 --sizes 8 2048 131072
                   --mebibytes 8)
  set_tests_properties(benchmark.algorithms PROPERTIES LABELS simulation TIMEOUT 300)
  if(NOT TUTTI_SANITIZE)
    # Under 4,000 KiB.
    set_tests_properties(benchmark.idle_memory
                         PROPERTIES PASS_REGULAR_EXPRESSION "\t[1-3]?[0-9][0-9][0-9]\tKiB")
  endif()
endif()
