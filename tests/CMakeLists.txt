find_package(GTest REQUIRED)

# tutti_unit_test(NAME SOURCES file... USES target...) makes the program unit_NAME and its test.
add_custom_target(unit_tests)
function(tutti_unit_test name)
  cmake_parse_arguments(test "" "" "SOURCES;USES" ${ARGN})
  add_executable(unit_${name} ${test_SOURCES})
  target_include_directories(unit_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(unit_${name} PRIVATE ${test_USES} GTest::gtest_main)
  # Test bodies gain little from optimisation, and take twice as long to compile with it.
  target_compile_options(unit_${name} PRIVATE -O1)
  compile_in_batches(unit_${name})
  add_dependencies(unit_tests unit_${name})
  add_test(NAME unit.${name} COMMAND unit_${name} --gtest_brief=1)
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 600)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# What the tests of these five folders need.
if(TUTTI_SANITIZE)
  add_custom_target(address_tests)
  add_dependencies(address_tests tutti unit_tests mpi_tests rma_tests io_tests abi_tests)
endif()

# What the tests with the label `threads` need.
add_custom_target(thread_tests)
add_dependencies(thread_tests tutti unit_threads io_access io_threads jobs_child jobs_threads
                 mpi_generalized_requests mpi_partitioned mpi_session_life mpi_sessions mpi_threads
                 mpi_endpoints mpi_tools rma_threads)
