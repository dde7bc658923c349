tutti_unit_test(fabric
                SOURCES choice_test.cpp host_map_test.cpp remote_memory_test.cpp liveness_test.cpp
                        transport_test.cpp
                USES tutti_host)
