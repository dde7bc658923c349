tutti_layer(host_bootstrap
            SOURCES cpus.cpp foreign.cpp join.cpp line_buffering.cpp node_memory.cpp system.cpp wire.cpp
            USES base platform)
