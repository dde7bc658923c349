if(TUTTI_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return() # The scenes use GCC's OpenMP.
endif()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(light_scenes OBJECT scenes.cpp)
target_link_libraries(light_scenes PUBLIC mpi_abi OpenMP::OpenMP_CXX pthread ${CMAKE_DL_LIBS})
# The linker moves libraries' variables into one that is not position-independent.
foreach(kind pie no-pie)
  add_executable(light_probe_${kind})
  target_link_libraries(light_probe_${kind} PRIVATE light_scenes)
  target_link_options(light_probe_${kind} PRIVATE -${kind})
endforeach()

add_test(NAME simulation.light COMMAND Python3::Interpreter -B -m unittest test_light
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(simulation.light PROPERTIES LABELS simulation TIMEOUT 300 ENVIRONMENT
  "BIN_DIR=${TUTTI_BIN_DIR};PROBE=$<TARGET_FILE:light_probe_pie>;FIXED_PROBE=$<TARGET_FILE:light_probe_no-pie>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../launcher")
