find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_library(simulation_scenes OBJECT clocks.c messages.c polling.c scenes.c threads.c work.c)
target_compile_definitions(simulation_scenes PUBLIC _GNU_SOURCE)
target_link_libraries(simulation_scenes PUBLIC mpi_abi pthread ${CMAKE_DL_LIBS})
# Not position-independent, which is the harder case.
add_executable(simulation_probe)
target_link_libraries(simulation_probe PRIVATE simulation_scenes)
target_link_options(simulation_probe PRIVATE -no-pie)

if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_executable(simulation_openmp openmp.c scenes.c)
  target_compile_definitions(simulation_openmp PRIVATE _GNU_SOURCE)
  target_compile_options(simulation_openmp PRIVATE -fopenmp)
  target_link_libraries(simulation_openmp PRIVATE mpi_abi -fopenmp ${CMAKE_DL_LIBS})
endif()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM module)
  string(REPLACE "test_" "simulation." name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS simulation TIMEOUT 300 ENVIRONMENT
    "BIN_DIR=${TUTTI_BIN_DIR};PROBE=$<TARGET_FILE:simulation_probe>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../launcher")
endforeach()
