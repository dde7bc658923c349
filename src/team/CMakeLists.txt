# The compiled part of <tutti/team.hpp>. It is an archive, so that mpicxx can name it for every
# program, and a program that uses it still needs nothing at run time but the standard ABI.

find_package(Threads REQUIRED)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/tutti/*.hpp)
foreach(header ${headers})
  configure_file(${PROJECT_SOURCE_DIR}/include/${header} ${TUTTI_INCLUDE_DIR}/${header} COPYONLY)
endforeach()

tutti_layer(team SOURCES agreement.cpp calls.cpp checker.cpp comparison.cpp division.cpp engine.cpp
                         environment.cpp faults.cpp membership.cpp movement.cpp operation.cpp
                         queue.cpp reduction.cpp roster.cpp team.cpp)
target_include_directories(tutti_team PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tutti_team PUBLIC mpi_abi Threads::Threads)
add_dependencies(tutti_team mpi_header)
# Visible, so that a program and its shared libraries come to have one engine.
set_target_properties(tutti_team PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}
                      CXX_VISIBILITY_PRESET default UNITY_BUILD_BATCH_SIZE 0)
# Or no visible function could be inlined into another.
target_compile_options(tutti_team PRIVATE -fno-semantic-interposition)
