if(NOT TUTTI_GFORTRAN OR TUTTI_SANITIZE)
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

foreach(subject Own Mpich Openmpi)
  string(TOLOWER fortran.${subject} name)
  add_test(NAME ${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_fortran.py ${subject})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} LABELS fortran
                                          TIMEOUT 300)
endforeach()
