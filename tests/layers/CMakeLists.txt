find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME layers.checker COMMAND Python3::Interpreter -B -m unittest test_check_layers
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(layers.checker PROPERTIES TIMEOUT 120 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
