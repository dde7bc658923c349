find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

foreach(subject generator library)
  add_test(NAME bindings.${subject}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${subject}.py)
endforeach()
set_property(TEST bindings.generator PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
set_property(TEST bindings.library PROPERTY ENVIRONMENT
             LIBRARY=${TUTTI_LIB_DIR}/libmpi_abi.so.1 HEADER=${TUTTI_INCLUDE_DIR}/mpi.h
             CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} SANITIZED=${TUTTI_SANITIZE})
