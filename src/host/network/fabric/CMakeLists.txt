# libfabric is linked into a module, which is loaded only for an RDMA card or on request: that takes 0.2 s.
find_path(FABRIC_INCLUDE_DIR rdma/fabric.h REQUIRED)
find_library(FABRIC_LIBRARY fabric REQUIRED)

add_library(tutti_fabric MODULE module.cpp)
target_include_directories(tutti_fabric PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tutti_fabric SYSTEM PRIVATE ${FABRIC_INCLUDE_DIR})
target_link_libraries(tutti_fabric PRIVATE ${FABRIC_LIBRARY})
target_link_options(tutti_fabric PRIVATE LINKER:--as-needed)
set_target_properties(tutti_fabric PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}/tutti)

target_sources(tutti_host PRIVATE accesses.cpp choice.cpp close_on_exec.cpp devices.cpp fabric.cpp
                                  faults.cpp parting.cpp port.cpp prober.cpp providers.cpp
                                  receiving.cpp sending.cpp thread.cpp transfers.cpp transport.cpp)
target_include_directories(tutti_host SYSTEM PUBLIC ${FABRIC_INCLUDE_DIR})
add_dependencies(tutti_host tutti_fabric)
