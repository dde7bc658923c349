# Spawning, ports and names: through mpi.h on real and simulated hosts, and between separate jobs.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_library(jobs_common STATIC common.c)
target_include_directories(jobs_common PUBLIC ${PROJECT_SOURCE_DIR}/tests/mpi)
target_link_libraries(jobs_common PUBLIC mpi_harness)
add_custom_target(jobs_tests)
foreach(program child ports scenes spawning threads)
  add_executable(jobs_${program} ${program}.c)
  target_link_libraries(jobs_${program} PRIVATE jobs_common)
  add_dependencies(jobs_tests jobs_${program})
endforeach()

set(environment TUTTI_INTERFACE=lo CHILD=$<TARGET_FILE:jobs_child>)

# jobs_test(PROGRAM VARIANT launcher... [ARGUMENTS argument...]) adds the test jobs.PROGRAM.VARIANT.
function(jobs_test program variant)
  cmake_parse_arguments(test "" "" ARGUMENTS ${ARGN})
  set(name jobs.${program}.${variant})
  add_test(NAME ${name}
           COMMAND ${test_UNPARSED_ARGUMENTS} $<TARGET_FILE:jobs_${program}> ${test_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS jobs TIMEOUT 120 ENVIRONMENT
                       "${environment};TUTTI_NAMES_FOLDER=${CMAKE_CURRENT_BINARY_DIR}/${name}")
endfunction()

set(run ${TUTTI_BIN_DIR}/mpiexec -usize 9 -n)
set(simulate ${TUTTI_BIN_DIR}/tutti sim --platform torus:3 --per-node 2 --seed 1 --compute off
             --universe-size 9 -n)
set(spread ${TUTTI_BIN_DIR}/tutti run --host a,b --map-by node --launcher fork -n)
foreach(program ports spawning)
  jobs_test(${program} 3 ${run} 3)
  jobs_test(${program} simulated ${simulate} 3)
endforeach()
jobs_test(ports hosts ${spread} 3)
jobs_test(spawning hosts ${spread} 3 ARGUMENTS parents_and_children_work_together
          children_run_on_the_hosts_that_are_named)
jobs_test(spawning no_launcher ARGUMENTS parents_and_children_work_together)
jobs_test(threads 2 ${run} 2 ARGUMENTS --threads=multiple)
jobs_test(threads simulated ${simulate} 2 ARGUMENTS --threads=multiple)
set_property(TEST jobs.threads.2 APPEND PROPERTY LABELS threads)

add_test(NAME jobs.separate COMMAND Python3::Interpreter -B -m unittest test_separate_jobs
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(jobs.separate PROPERTIES LABELS jobs TIMEOUT 300 ENVIRONMENT
                     "${environment};BIN_DIR=${TUTTI_BIN_DIR};SCENES=$<TARGET_FILE:jobs_scenes>")
