# libfabric is linked into a module, which only a job on several hosts loads: that takes 0.2 s.
find_path(FABRIC_INCLUDE_DIR rdma/fabric.h REQUIRED)
find_library(FABRIC_LIBRARY fabric REQUIRED)

add_library(tutti_fabric MODULE module.cpp)
target_include_directories(tutti_fabric PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tutti_fabric SYSTEM PRIVATE ${FABRIC_INCLUDE_DIR})
target_link_libraries(tutti_fabric PRIVATE ${FABRIC_LIBRARY})
target_link_options(tutti_fabric PRIVATE LINKER:--as-needed)
set_target_properties(tutti_fabric PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)

target_sources(tutti_host PRIVATE choice.cpp deliveries.cpp link.cpp link_faults.cpp link_parting.cpp
                                  patrol.cpp port.cpp)
target_include_directories(tutti_host SYSTEM PUBLIC ${FABRIC_INCLUDE_DIR})
add_dependencies(tutti_host tutti_fabric)
