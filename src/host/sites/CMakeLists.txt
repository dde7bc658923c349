tutti_layer(host_sites SOURCES call_sites.cpp source_lines.cpp USES diagnosis host_bootstrap)

# libdw is linked into a module of its own, which is loaded when a line is first asked for.
find_path(LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(LIBDW_LIBRARY dw)
if(NOT LIBDW_INCLUDE_DIR OR NOT LIBDW_LIBRARY)
  message(WARNING "libdw is missing, so reports will give offsets in place of files and lines")
  return()
endif()

add_library(tutti_lines MODULE module.cpp)
target_include_directories(tutti_lines PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tutti_lines SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})
target_compile_options(tutti_lines PRIVATE -fno-exceptions)
target_link_libraries(tutti_lines PRIVATE ${LIBDW_LIBRARY})
target_link_options(tutti_lines PRIVATE LINKER:--as-needed)
set_target_properties(tutti_lines PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)
add_dependencies(tutti_host_sites tutti_lines)
