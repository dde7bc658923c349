# Scotch is linked into a module of its own, which is loaded when a graph is first placed. That copy
# is private: it shares no symbol, error handler or random state with one that the program uses.
find_path(SCOTCH_INCLUDE_DIR scotch.h PATH_SUFFIXES scotch)
find_library(SCOTCH_ARCHIVE libscotch.a)
if(NOT SCOTCH_INCLUDE_DIR OR NOT SCOTCH_ARCHIVE)
  message(WARNING "Scotch is missing, so irregular graphs will be placed less well")
  return()
endif()

add_library(tutti_scotch MODULE module.cpp)
target_include_directories(tutti_scotch PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tutti_scotch SYSTEM PRIVATE ${SCOTCH_INCLUDE_DIR})
target_compile_options(tutti_scotch PRIVATE -fno-exceptions)
target_link_libraries(tutti_scotch PRIVATE ${SCOTCH_ARCHIVE} m)
target_link_options(tutti_scotch PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections
                    LINKER:--as-needed)
set_target_properties(tutti_scotch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)
add_dependencies(tutti_host tutti_scotch)
