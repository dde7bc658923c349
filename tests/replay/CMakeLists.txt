find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

tutti_unit_test(replay SOURCES format_test.cpp USES tutti_replay)

add_executable(replay_calls calls.c)
target_compile_definitions(replay_calls PRIVATE _GNU_SOURCE)
target_include_directories(replay_calls PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(replay_calls PRIVATE mpi_abi pthread ${CMAKE_DL_LIBS})

foreach(module round_trips files simgrid regions)
  add_test(NAME replay.${module} COMMAND Python3::Interpreter -B -m unittest test_${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment BIN_DIR=${TUTTI_BIN_DIR} PROBE=$<TARGET_FILE:replay_calls>
                  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
  set_tests_properties(replay.${module} PROPERTIES LABELS replay TIMEOUT 600
                       ENVIRONMENT "${environment}")
endforeach()
