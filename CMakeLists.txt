cmake_minimum_required(VERSION 3.25)
project(Tutti VERSION 0.1.0 DESCRIPTION "An MPI 5.0 library" LANGUAGES C CXX)

option(TUTTI_TESTS "Build the tests" OFF)
option(TUTTI_WERROR "Treat warnings as errors" OFF)
option(TUTTI_BATCHES "Compile several files of a layer as one" ON)
set(TUTTI_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them; turns assertions on")

include(cmake/Compiler.cmake)
include(cmake/Layers.cmake)

include(CheckIncludeFile)
check_include_file(valgrind/memcheck.h TUTTI_HAS_VALGRIND)
if(NOT TUTTI_HAS_VALGRIND)
  message(WARNING "Valgrind's headers are missing, so it will report false errors in MPI programs")
endif()

enable_testing()

foreach(layer base replay platform diagnosis shm datatype op group machine placement transport
              message collective comm rma io check runtime front abi os host profile launch sim
              library fortran team cli)
  add_subdirectory(src/${layer})
endforeach()

add_subdirectory(java)
add_subdirectory(examples)
add_subdirectory(bench)
add_subdirectory(packaging)

if(TUTTI_TESTS)
  add_subdirectory(tests)
endif()
