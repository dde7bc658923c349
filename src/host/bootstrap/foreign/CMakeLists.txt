target_sources(tutti_host_bootstrap PRIVATE foreign.cpp host_meeting.cpp layout.cpp membership.cpp
                                            pmi_client.cpp pmi_connection.cpp pmix_client.cpp)

# libpmix is linked into a module of its own, so that only a job under PMIx pays to load it.
find_path(PMIX_INCLUDE_DIR pmix.h PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include)
find_library(PMIX_LIBRARY pmix)
if(NOT PMIX_INCLUDE_DIR OR NOT PMIX_LIBRARY)
  message(WARNING "PMIx is missing, so jobs will not start under prterun or srun --mpi=pmix")
  return()
endif()

add_library(tutti_pmix MODULE pmix_module.cpp)
target_include_directories(tutti_pmix PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tutti_pmix SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
target_compile_options(tutti_pmix PRIVATE -fno-exceptions)
target_link_libraries(tutti_pmix PRIVATE ${PMIX_LIBRARY})
target_link_options(tutti_pmix PRIVATE LINKER:--gc-sections LINKER:--as-needed)
set_target_properties(tutti_pmix PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)
add_dependencies(tutti_host_bootstrap tutti_pmix)
