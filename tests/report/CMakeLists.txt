find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_executable(report_scenes scenes.c)
target_compile_definitions(report_scenes PRIVATE _GNU_SOURCE)
# The tests look for lines of this file, which the optimiser would merge.
target_compile_options(report_scenes PRIVATE -g -O0)
target_link_libraries(report_scenes PRIVATE mpi_abi pthread)

add_library(report_tool MODULE tool.c)
target_compile_options(report_tool PRIVATE -fvisibility=default)
target_link_libraries(report_tool PRIVATE mpi_abi)

foreach(module recording endings files page reordering)
  add_test(NAME report.${module} COMMAND Python3::Interpreter -B -m unittest test_${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment BIN_DIR=${TUTTI_BIN_DIR} PROBE=$<TARGET_FILE:report_scenes>
                  TOOL=$<TARGET_FILE:report_tool> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
  set_tests_properties(report.${module} PROPERTIES LABELS report TIMEOUT 600
                       ENVIRONMENT "${environment}")
endforeach()
