# Random legal programs. scripts/soak runs them for as long as one likes.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_executable(soak_program buffers.c collectives.c communicators.c main.c messages.c movements.c
                            patterns.c reductions.c threads.c waiting.c windows.c)
target_compile_definitions(soak_program PRIVATE _GNU_SOURCE)
target_compile_options(soak_program PRIVATE -g)
target_link_libraries(soak_program PRIVATE mpi_abi pthread)

add_library(soak_tampering MODULE tampering.c)
target_link_libraries(soak_tampering PRIVATE mpi_abi)

set(python Python3::Interpreter -B)
add_test(NAME soak.brief COMMAND ${python} soak.py --build ${PROJECT_BINARY_DIR} --brief --first 0
                                 --jobs 6 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME soak.noticing COMMAND ${python} -m unittest test_soak
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(soak.brief soak.noticing PROPERTIES LABELS soak TIMEOUT 600 ENVIRONMENT
                     "BUILD=${PROJECT_BINARY_DIR};TAMPERER=$<TARGET_FILE:soak_tampering>")
