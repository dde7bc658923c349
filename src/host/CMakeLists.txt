add_subdirectory(bootstrap)
tutti_layer(host SOURCES mutex.cpp partitioner.cpp platform.cpp process_memory.cpp waiting.cpp
            USES platform host_bootstrap)
add_subdirectory(scotch)
add_subdirectory(fabric)
