# The Team interface. `ctest -L teams` runs these, and those of java/ and examples/.

add_executable(team_tests costs.cpp exchanges.cpp futures.cpp harness.cpp misuse.cpp reductions.cpp
                          teams.cpp)
target_link_libraries(team_tests PRIVATE tutti_team)
# The tests instantiate several hundred templates, which take three times as long to optimise.
target_compile_options(team_tests PRIVATE -O0 -Wno-psabi)
compile_in_batches(team_tests)

function(team_test name)
  add_test(NAME teams.${name} COMMAND ${ARGN})
  set_tests_properties(teams.${name} PROPERTIES LABELS teams TIMEOUT 180)
endfunction()

set(run ${TUTTI_BIN_DIR}/tutti run -n)
set(simulate ${TUTTI_BIN_DIR}/tutti sim --platform torus:3 --seed 1 --compute off -n)
set(program $<TARGET_FILE:team_tests>)

team_test(cpp.1 ${program})
team_test(cpp.2 ${run} 2 ${program})
team_test(cpp.5 ${run} 5 ${program})
team_test(cpp.simulated ${simulate} 3 ${program})
team_test(cpp.without_threads ${run} 3 ${program} single)

foreach(ending exit trust drop)
  team_test(cpp.${ending} ${run} 2 ${program} ${ending})
endforeach()
set_property(TEST teams.cpp.exit PROPERTY PASS_REGULAR_EXPRESSION "rank 1 exited with status 3")
set_property(TEST teams.cpp.trust PROPERTY PASS_REGULAR_EXPRESSION "bcast: role 1: the root is 9")
set_property(TEST teams.cpp.drop PROPERTY PASS_REGULAR_EXPRESSION "dropped with an error: bcast")

function(absent_role_test ending message)
  team_test(cpp.${ending} ${program} ${ending})
  set_property(TEST teams.cpp.${ending} PROPERTY PASS_REGULAR_EXPRESSION "${message}")
endfunction()
absent_role_test(late_finish "finish waits for barrier, which role 1 .* threw: bad input")
absent_role_test(late_call "a thread has waited 10 s for barrier, which role 1 ")
# These end only if the process has one thread, and a sanitizer may start its own.
if(NOT TUTTI_SANITIZE)
  absent_role_test(stuck_call "the only thread waits for barrier, which role 1 ")
  absent_role_test(stuck_future "destructor waits for bcast, which role 1 ")
  absent_role_test(stuck_finish "finish waits for barrier, which role 1 .* threw: bad input")
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
# Optimised, so that the templates are inlined.
add_executable(team_disagreements disagreements.cpp)
target_compile_options(team_disagreements PRIVATE -O1 -g)
target_link_libraries(team_disagreements PRIVATE tutti_team)
team_test(checked ${CMAKE_COMMAND} -E env TUTTI_BIN=${TUTTI_BIN_DIR}
          PROGRAM=$<TARGET_FILE:team_disagreements> ${Python3_EXECUTABLE} -B
          ${CMAKE_CURRENT_SOURCE_DIR}/test_checking.py)
team_test(cpp.checked ${run} 3 --check ${program} checked)

if(NOT TUTTI_SANITIZE)
  team_test(compiling ${CMAKE_COMMAND} -E env TUTTI_BIN=${TUTTI_BIN_DIR} ${Python3_EXECUTABLE} -B
            ${CMAKE_CURRENT_SOURCE_DIR}/test_compiling.py)
endif()
