find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

tutti_unit_test(study SOURCES screening_test.cpp sweep_test.cpp USES tutti_calibrate tutti_sweep)

add_executable(study_probe probe.c)
target_link_libraries(study_probe PRIVATE mpi_abi)

foreach(module calibrate sweep)
  add_test(NAME study.${module} COMMAND Python3::Interpreter -B -m unittest test_${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(study.${module} PROPERTIES LABELS simulation TIMEOUT 300 ENVIRONMENT
    "BIN_DIR=${TUTTI_BIN_DIR};PROBE=$<TARGET_FILE:study_probe>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../launcher")
endforeach()
