# What a user is told about a program that is wrong, and that nothing is said of a legal one.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# Without optimisation every call keeps its own line.
add_executable(faults_scenes buffers.c collectives.c forms.c leftovers.c messages.c scenes.c
                             threads.c topologies.c windows.c)
target_compile_definitions(faults_scenes PRIVATE _GNU_SOURCE)
target_compile_options(faults_scenes PRIVATE -O0 -g)
target_link_libraries(faults_scenes PRIVATE mpi_abi pthread)

add_executable(faults_behind_tool behind_tool.c)
target_compile_options(faults_behind_tool PRIVATE -O0 -g)
target_link_libraries(faults_behind_tool PRIVATE mpi_abi)
# Optimised, so that the team's templates are inlined.
add_executable(faults_behind_team behind_team.cpp)
target_compile_options(faults_behind_team PRIVATE -O2 -g)
target_link_libraries(faults_behind_team PRIVATE tutti_team)

set(environment BIN_DIR=${TUTTI_BIN_DIR} PROBE=$<TARGET_FILE:faults_scenes>
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)
if(TUTTI_GFORTRAN)
  list(APPEND environment HAS_FORTRAN=1)
endif()
if(TARGET java_programs)
  list(APPEND environment JAVA=${Java_JAVA_EXECUTABLE})
endif()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM module)
  string(REPLACE "test_" "faults." name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B side_by_side.py ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS faults TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()
