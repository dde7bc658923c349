tutti_layer(host_heap SOURCES fork_copy.cpp free_ranges.cpp peer_heaps.cpp shared_heap.cpp
            USES platform host_bootstrap)
