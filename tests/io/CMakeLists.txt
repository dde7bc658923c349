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

foreach(program access coherence faults lenient real_time representations threads)
  add_executable(io_${program} ${program}.c)
  target_link_libraries(io_${program} PRIVATE io_fixtures)
  add_dependencies(io_tests io_${program})
endforeach()
add_executable(io_left_open left_open.c)
target_compile_definitions(io_left_open PRIVATE _GNU_SOURCE)
target_link_libraries(io_left_open PRIVATE mpi_abi)
add_dependencies(io_tests io_left_open)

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
io_test(coherence hosts ${spread} 3 --names-folder ${CMAKE_CURRENT_BINARY_DIR}/names
        ARGUMENTS --threads=multiple)
io_test(real_time 2 ${run} 2)
io_test(threads 2 ${run} 2 ARGUMENTS --threads=multiple)
io_test(threads hosts ${spread} 2 ARGUMENTS --threads=multiple)
set_property(TEST io.access.threads io.threads.2 io.threads.hosts APPEND PROPERTY LABELS threads)

foreach(model world session)
  io_test(left_open ${model}.kept ${run} 3 ARGUMENTS ${model} kept)
  io_test(left_open ${model}.lost ${run} 3 ARGUMENTS ${model} lost)
  set_tests_properties(io.left_open.${model}.lost PROPERTIES PASS_REGULAR_EXPRESSION
                       "inalize: a file is still open, .*'/dev/full'.*MPI_ERR_NO_SPACE")
endforeach()

# lenient_fault(CASE WORDS) has --check end that case with a report, which leaves its file behind.
function(lenient_fault case words)
  io_test(lenient ${case} ${run} 2 --check ARGUMENTS ${case})
  set_tests_properties(io.lenient.${case} PROPERTIES WORKING_DIRECTORY ${leftovers}
                       FIXTURES_REQUIRED io_leftovers
                       PASS_REGULAR_EXPRESSION "check: [^\n]*${words}[^\n]*\n +rank . +calls MPI_")
endfunction()

set(leftovers ${CMAKE_CURRENT_BINARY_DIR}/leftovers)
add_test(NAME io.leftovers.make COMMAND ${CMAKE_COMMAND} -E make_directory ${leftovers})
add_test(NAME io.leftovers.remove COMMAND ${CMAKE_COMMAND} -E rm -rf ${leftovers})
set_tests_properties(io.leftovers.make PROPERTIES FIXTURES_SETUP io_leftovers)
set_tests_properties(io.leftovers.remove PROPERTIES FIXTURES_CLEANUP io_leftovers)

io_test(lenient 3 ${run} 3)
io_test(lenient legal ${run} 2 --check ARGUMENTS far_offsets deleted_twice preallocate_on_device)
lenient_fault(undefined_mode_bit "no file mode")
lenient_fault(negative_etype "negative displacement")
lenient_fault(negative_extent "negative extent")
lenient_fault(empty_view "nowhere to go")
lenient_fault(preallocate_in_any_mode "space is allocated")
lenient_fault(position_of_sequential_file "only the shared pointer")
lenient_fault(split_ended_the_other_way "other direction")
lenient_fault(cancelled_collective "is cancelled")
