add_subdirectory(bootstrap)
add_subdirectory(files)
add_subdirectory(heap)
add_subdirectory(jobs)
add_subdirectory(recording)
add_subdirectory(regions)
add_subdirectory(sites)
tutti_layer(host
            SOURCES judge.cpp mutex.cpp offspring.cpp other_jobs.cpp partitioner.cpp platform.cpp
                    process_memory.cpp stillness.cpp thread.cpp waiting.cpp
            USES diagnosis host_bootstrap host_files host_heap host_jobs host_regions host_sites)
add_subdirectory(scotch)
add_subdirectory(network)
