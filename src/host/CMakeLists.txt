add_subdirectory(bootstrap)
add_subdirectory(files)
tutti_layer(host SOURCES mutex.cpp partitioner.cpp platform.cpp process_memory.cpp waiting.cpp
            USES platform host_bootstrap host_files)
add_subdirectory(scotch)
add_subdirectory(fabric)
