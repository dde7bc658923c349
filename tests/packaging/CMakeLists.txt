find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME packaging COMMAND Python3::Interpreter -B -m unittest test_packaging
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment BIN_DIR=${TUTTI_BIN_DIR} PROBE=unused PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
set_tests_properties(packaging PROPERTIES LABELS launcher TIMEOUT 300 ENVIRONMENT "${environment}")
