add_subdirectory(bootstrap)
add_subdirectory(files)
add_subdirectory(jobs)
add_subdirectory(regions)
tutti_layer(host
            SOURCES mutex.cpp offspring.cpp other_jobs.cpp partitioner.cpp platform.cpp
                    process_memory.cpp waiting.cpp
            USES platform host_bootstrap host_files host_jobs host_regions)
add_subdirectory(scotch)
add_subdirectory(fabric)
