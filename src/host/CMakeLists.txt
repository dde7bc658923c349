add_subdirectory(bootstrap)
tutti_layer(host SOURCES mutex.cpp partitioner.cpp platform.cpp process_memory.cpp waiting.cpp
            USES platform host_bootstrap)
target_link_libraries(tutti_host PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(scotch)
