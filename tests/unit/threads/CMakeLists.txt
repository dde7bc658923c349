find_package(Threads REQUIRED)
# The cluster is compiled in, as the rest of the rig and its fibers have no place under TSan.
tutti_unit_test(threads SOURCES mutex_test.cpp threads_test.cpp waiting_test.cpp
                                ../../rig/cluster.cpp
                USES tutti_collective tutti_host Threads::Threads)
set_property(TEST unit.threads APPEND PROPERTY LABELS threads)
